#!/usr/sbin/dtrace -s
/*
 * Copyright (c) 2026 the seekscope authors
 * SPDX-License-Identifier: BSD-2-Clause
 *
 * Every block of the pool $1 that is not in ZFS's cache, the ARC, with its owner and its places.
 *
 *	dtrace -s arc.d zroot
 *
 * probe: arc
 * backend: dtrace
 * filesystems: zfs
 * params: pool
 */

#pragma D option quiet
#pragma D option switchrate=20hz
#pragma D option bufsize=8m
#pragma D option dynvarsize=16m

BEGIN
{
	printf("ready\t%d\n", timestamp);
}

fbt::arc_read:entry
{
	self->traced = stringof(args[1]->spa_name) == $$1;
}

sdt:::arc-miss
/self->traced/
{
	this->bp = (blkptr_t *)arg1;
	this->owner = (zbookmark_phys_t *)arg3;
	printf("arc\t%d\t%d\t%S\tread\t%u\t%u\t\t%u\t%u\t%u\t%u\t%u\t%u\t%u\n", timestamp, pid,
	    execname, this->owner->zb_objset, this->owner->zb_object, this->bp->blk_prop,
	    this->bp->blk_dva[0].dva_word[0], this->bp->blk_dva[0].dva_word[1],
	    this->bp->blk_dva[1].dva_word[0], this->bp->blk_dva[1].dva_word[1],
	    this->bp->blk_dva[2].dva_word[0], this->bp->blk_dva[2].dva_word[1]);
}

fbt::arc_read:return
{
	self->traced = 0;
}
