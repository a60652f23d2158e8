#!/usr/sbin/dtrace -s
/*
 * Copyright (c) 2026 the seekscope authors
 * SPDX-License-Identifier: BSD-2-Clause
 *
 * Name-cache lookups on the file system at $1: a line for each miss, and counts of the rest.
 *
 *	dtrace -s names.d /usr
 *
 * A miss lasts until the file system has answered. "." is not counted, and ".." is counted apart
 * from hits. Files are numbered by v_hash: on UFS and ext2fs that is the inode number, and
 * elsewhere it only tells files apart.
 *
 * probe: names
 * backend: dtrace
 * params: mount_point
 */

#pragma D option quiet
#pragma D option switchrate=20hz
#pragma D option bufsize=4m
#pragma D option dynvarsize=16m
#pragma D option aggsize=2m

/* The lockless path may meet a vnode that is being reclaimed, so the mount is read only once. */
this struct mount *mount;

inline int NCF_ISDOTDOT = 0x2;
inline int MAX_PARENTS = 1000;

BEGIN
{
	@hits = sum(0);
	@negative_hits = sum(0);
	@dotdot_steps = sum(0);
	printf("ready\t%d\n", timestamp);
}

/* this->dots is 1 for ".", 2 for "..", and 0 for any other name. */
vfs:namecache:lookup:hit, vfs:namecache:lookup:hit-negative, vfs:namecache:lookup:miss
{
	this->dir = (struct vnode *)arg0;
	this->mount = this->dir->v_mount;
	this->traced = this->mount && stringof(this->mount->mnt_stat.f_mntonname) == $$1;
	this->name = (char *)arg1;
	this->dots = this->name[0] != '.' ? 0 : this->name[1] == 0 ? 1 :
	    this->name[1] == '.' && this->name[2] == 0 ? 2 : 0;
}

vfs:namecache:lookup:hit
/this->traced && this->dots == 0/
{
	@hits = sum(1);
	@hits_by_parent[this->dir->v_hash] = count();
}

vfs:namecache:lookup:hit, vfs:namecache:lookup:miss
/this->traced && this->dots == 2/
{
	@dotdot_steps = sum(1);
}

/* On the lockless path ".." fires no name-cache probe. */
fbt::cache_fplookup_dotdot:entry
/(this->mount = args[0]->dvp->v_mount) && stringof(this->mount->mnt_stat.f_mntonname) == $$1/
{
	@dotdot_steps = sum(1);
}

/* A directory's v_cache_dd is its own name in its parent, unless only its ".." is cached. */
vfs:namecache:lookup:hit-negative
/this->traced/
{
	this->own = this->dir->v_cache_dd;
	@negative_hits = sum(1);
	@negative_hits_by_parent[this->dir->v_hash,
	    this->own && !(this->own->nc_flag & NCF_ISDOTDOT) ?
	    stringof((char *)&this->own->nc_nlen + 1) : ""] = count();
}

vfs:namecache:lookup:miss
/this->traced/
{
	self->missed_in = this->dir;
	self->missed_at = timestamp;
}

/* The name is taken here, as the miss probe gives it with the rest of the path attached. */
vfs:vop:vop_lookup:return
/self->missed_in && self->missed_in == args[1]->a_dvp/
{
	this->own = self->missed_in->v_cache_dd;
	printf("miss\t%d\t%d\t%S\t%d\t%d\t%d\t%S\t%S\n", timestamp, pid, execname,
	    self->missed_in->v_hash,
	    (int)arg2 == 0 ? (int64_t)(*args[1]->a_vpp)->v_hash :
	    (int)arg2 == ENOENT || (int)arg2 == EJUSTRETURN ? 0 : -1,
	    timestamp - self->missed_at,
	    substr(stringof(args[1]->a_cnp->cn_nameptr), 0, args[1]->a_cnp->cn_namelen),
	    this->own && !(this->own->nc_flag & NCF_ISDOTDOT) ?
	    stringof((char *)&this->own->nc_nlen + 1) : "");
}

vfs:vop:vop_lookup:return
/self->missed_in/
{
	self->missed_in = NULL;
	self->missed_at = 0;
}

profile:::tick-1s, END
{
	printf("counter\t%d\tnames.hits\t\ttotal\n", timestamp);
	printa("@names_hits: %@d\n", @hits);
	printf("counter\t%d\tnames.negative_hits\t\ttotal\n", timestamp);
	printa("@names_negative_hits: %@d\n", @negative_hits);
	printf("counter\t%d\tnames.dotdot_steps\t\ttotal\n", timestamp);
	printa("@names_dotdot_steps: %@d\n", @dotdot_steps);
}

END
{
	trunc(@hits_by_parent, MAX_PARENTS);
	trunc(@negative_hits_by_parent, MAX_PARENTS);
	printf("counter\t%d\tnames.hits_by_parent\tkey\ttotal\n", timestamp);
	printa("@names_hits_by_parent[%d]: %@d\n", @hits_by_parent);
	printf("counter\t%d\tnames.negative_hits_by_parent\tkey,label\ttotal\n", timestamp);
	printa("@names_negative_hits_by_parent[%d, %S]: %@d\n", @negative_hits_by_parent);
}
