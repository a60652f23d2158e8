#!/usr/sbin/dtrace -s
/*
 * Copyright (c) 2026 the seekscope authors
 * SPDX-License-Identifier: BSD-2-Clause
 *
 * The blocks that the ZFS pool $1 allocates and frees, and the files that its dataset with the
 * objsetid $2 makes, removes and overwrites.
 *
 *	dtrace -s alloc-zfs.d zroot $(zfs get -Hp -o value objsetid zroot/home)
 *
 * A block is seen once it has been written, when its transaction group syncs. Only then do ZFS's
 * own threads account for it, so there is no process.
 *
 * probe: alloc
 * backend: dtrace
 * filesystems: zfs
 * params: pool objset
 * lacks: alloc.goals ZFS's allocator has no goal for a block
 */

#pragma D option quiet
#pragma D option switchrate=20hz
#pragma D option bufsize=8m
#pragma D option dynvarsize=16m

inline int VREG = 1;
inline int VDIR = 2;
inline int VLNK = 5;

inline znode_t *znode[struct vnode *vp] = (znode_t *)vp->v_data;
inline int traced[objset_t *os] = stringof(os->os_spa->spa_name) == $$1 && os->os_dsl_dataset->ds_object == $2;
inline string kind[int type] = type == VREG ? "file" : type == VDIR ? "dir" : type == VLNK ? "symlink" : "other";

self dmu_buf_impl_t *db;	/* The buffer whose write has just ended. */
self blkptr_t *log;
self uint64_t made, parent;	/* A new object and its directory. */
self int type;
this blkptr_t *bp;
this string event;

BEGIN
{
	printf("ready\t%d\n", timestamp);
}

/* The arguments of these four begin alike. */
vfs:vop:vop_create:return, vfs:vop:vop_mkdir:return, vfs:vop:vop_symlink:return, vfs:vop:vop_mknod:return
/self->made/
{
	this->name = ((struct vop_create_args *)arg1)->a_cnp;
	printf("alloc\t%d\t%d\t%S\tinode\t%u\t%u\t%s\t\t\t\t\t%S\n", timestamp, pid, execname,
	    self->made, self->parent, kind[self->type],
	    substr(stringof(this->name->cn_nameptr), 0, this->name->cn_namelen));
	self->made = self->parent = self->type = 0;
}

fbt::zfs_mknode:entry
/traced[args[0]->z_zfsvfs->z_os]/
{
	self->parent = args[0]->z_id;
	self->type = args[1]->va_type & 0xff;
}

fbt::dmu_object_alloc_impl:return
/self->parent && !self->made/
{
	self->made = arg1;
}

fbt::zfs_rmnode:entry
/traced[args[0]->z_zfsvfs->z_os]/
{
	printf("alloc\t%d\t%d\t%S\tfree_inode\t%u\t\t%d\n", timestamp, pid, execname, args[0]->z_id,
	    args[0]->z_mode >> 12 & 15);
}

fbt::zfs_write:entry
/traced[args[0]->z_zfsvfs->z_os] && args[1]->uio->uio_resid < args[0]->z_blksz &&
    args[1]->uio->uio_offset + args[1]->uio->uio_resid <= args[0]->z_size && !(args[2] & 0x8)/
{
	@overwrites[args[0]->z_id] = count();
	@overwritten[args[0]->z_id] = sum(args[1]->uio->uio_resid);
}

fbt::dbuf_write_done:entry
{
	self->db = (dmu_buf_impl_t *)arg2;
}

fbt::dsl_dataset_block_kill:entry, fbt::dsl_dataset_block_born:entry
{
	/* The pool's own blocks have no dataset, and count as that with the ID 0. */
	self->dataset = args[0] ? args[0]->ds_object : 0;
	self->is_ours = stringof(args[2]->tx_pool->dp_spa->spa_name) == $$1;
}

fbt::zio_alloc_zil:entry
/stringof(args[0]->spa_name) == $$1/
{
	self->log = args[3];
}

fbt::dsl_dataset_block_born:entry
{
	this->bp = self->is_ours ? (blkptr_t *)arg1 : NULL;
	this->event = "born";
}

/* A block that a snapshot still has is not freed, and so does not come here. */
fbt::dsl_free:entry
{
	this->bp = self->is_ours ? (blkptr_t *)arg2 : NULL;
	this->event = "free";
}

fbt::zio_alloc_zil:return
{
	this->bp = (int)arg1 == 0 ? self->log : NULL;
	this->event = "born";
	self->log = NULL;
}

fbt::dsl_dataset_block_born:entry, fbt::dsl_free:entry, fbt::zio_alloc_zil:return
/this->bp/
{
	printf("bp\t%d\t\t\t%s\t%u\t%d\t%d\t%u\t%u\t%u\t%u\t%u\t%u\t%u\n", timestamp, this->event,
	    self->dataset, self->db ? (int64_t)self->db->db.db_object : -1,
	    self->db ? (int64_t)self->db->db.db_offset : -1, this->bp->blk_prop,
	    this->bp->blk_dva[0].dva_word[0], this->bp->blk_dva[0].dva_word[1],
	    this->bp->blk_dva[1].dva_word[0], this->bp->blk_dva[1].dva_word[1],
	    this->bp->blk_dva[2].dva_word[0], this->bp->blk_dva[2].dva_word[1]);
}

fbt::dsl_dataset_block_born:entry
{
	self->db = NULL;
}

fbt::dsl_dataset_block_born:entry, fbt::dsl_dataset_block_kill:return
{
	self->dataset = self->is_ours = 0;
}

profile:::tick-1s, END
{
	printf("counter\t%d\talloc.overwrites\tkey\tdelta\n", timestamp);
	printa("@alloc_overwrites[%d]: %@d\n", @overwrites);
	trunc(@overwrites);
	printf("counter\t%d\talloc.overwritten_bytes\tkey\tdelta\n", timestamp);
	printa("@alloc_overwritten_bytes[%d]: %@d\n", @overwritten);
	trunc(@overwritten);
}
