#!/usr/sbin/dtrace -s
/*
 * Copyright (c) 2026 the seekscope authors
 * SPDX-License-Identifier: BSD-2-Clause
 *
 * Inodes and blocks as UFS allocates, grows, moves and frees them, on the file system at $1.
 *
 *	dtrace -s alloc-ufs.d /usr
 *
 * No argument after arg4 is read: DTrace on 13 gives wrong values for them. An allocation's
 * address is therefore what ffs_alloccg() returns during it. Clauses that print change no state,
 * as DTrace skips the whole of such a clause when its buffer is full.
 *
 * probe: alloc
 * backend: dtrace
 * filesystems: ufs
 * params: mount_point
 */

#pragma D option quiet
#pragma D option switchrate=20hz
#pragma D option bufsize=4m
#pragma D option dynvarsize=16m

inline int IO_EXT = 0x400;

inline int traced[struct mount *mp] = stringof(mp->mnt_stat.f_mntonname) == $$1;
inline string type[int mode] = (mode & 0170000) == 0100000 ? "file" :
    (mode & 0170000) == 0040000 ? "dir" : (mode & 0170000) == 0120000 ? "symlink" : "other";
inline string role[struct inode *ip] = (ip->i_mode & 0170000) == 0040000 ? "dir" : "data";

self struct inode *ip;	/* The file that is getting a block. */
self int64_t logical, goal, length, offset;	/* That block, in bytes. */
self int64_t old_offset, old_length;	/* The fragments that it replaces. */

BEGIN
{
	printf("ready\t%d\n", timestamp);
}

/* Note the new file's name. The arguments of all four begin with the same fields. */
vfs:vop:vop_create:entry, vfs:vop:vop_mkdir:entry,
vfs:vop:vop_symlink:entry, vfs:vop:vop_mknod:entry
{
	self->name = ((struct vop_create_args *)arg1)->a_cnp;
}

vfs:vop:vop_create:return, vfs:vop:vop_mkdir:return,
vfs:vop:vop_symlink:return, vfs:vop:vop_mknod:return
{
	self->name = NULL;
}

fbt::ffs_valloc:entry
/traced[args[0]->v_mount]/
{
	self->parent = args[0];
	self->mode = args[1];
	self->made = args[3];
}

fbt::ffs_valloc:return
/self->parent && (int)arg1 == 0/
{
	printf("alloc\t%d\t%d\t%S\tinode\t%d\t%d\t%s\t\t\t\t\t%S\n", timestamp, pid, execname,
	    (*self->made)->v_hash, self->parent->v_hash, type[self->mode],
	    self->name ? substr(stringof(self->name->cn_nameptr), 0, self->name->cn_namelen) : "");
}

fbt::ffs_valloc:return
/self->parent/
{
	self->parent = NULL;
	self->mode = 0;
	self->made = NULL;
}

/*
 * An indirect block is allocated under the number of the data block that needs it, just before
 * that block. So a block is printed only at the next event. If that is another allocation within
 * the same ffs_balloc(), the block was indirect.
 */
fbt::ffs_alloc:entry, fbt::ffs_balloc_ufs1:return, fbt::ffs_balloc_ufs2:return
/self->offset/
{
	printf("alloc\t%d\t%d\t%S\tblocks\t%d\t\t%s\t%d\t%d\t%d\t%d\n", timestamp, pid, execname,
	    self->ip->i_number, probename == "entry" ? "indirect" : role[self->ip],
	    self->logical, self->offset, self->length, self->goal ? self->goal : -1);
}

fbt::ffs_alloc:entry, fbt::ffs_realloccg:entry
/traced[((struct inode *)arg0)->i_ump->um_mountp]/
{
	self->ip = (struct inode *)arg0;
	this->fs = self->ip->i_ump->um_fs;
	self->logical = (int64_t)arg1 * this->fs->fs_bsize;
	self->offset = 0;
}

/* A block of extended attributes has no place in the file, so its logical offset is unknown. */
fbt::ffs_alloc:entry
/self->ip/
{
	self->logical = args[4] & IO_EXT ? -1 : self->logical;
	self->goal = args[2] * this->fs->fs_fsize;
	self->length = args[3];
}

fbt::ffs_alloccg:return
/self->ip && arg1/
{
	self->offset = (int64_t)arg1 * self->ip->i_ump->um_fs->fs_fsize;
}

fbt::ffs_realloccg:entry
/self->ip/
{
	self->old_offset = args[2] * this->fs->fs_fsize;
	self->goal = args[3] * this->fs->fs_fsize;
	self->old_length = args[4];
}

/* The last call during ffs_realloccg() has the new size. */
fbt::allocbuf:entry
/self->old_length/
{
	self->length = args[1];
}

fbt::ffs_realloccg:return
/self->old_length && self->offset && (int)arg1 == 0/
{
	printf("alloc\t%d\t%d\t%S\tmove\t%d\t\t%s\t%d\t%d\t%d\t%d\n", timestamp, pid, execname,
	    self->ip->i_number, role[self->ip], self->logical, self->offset, self->old_length,
	    self->goal ? self->goal : -1);
}

/* Only the fragments that were added are new space. They follow the old ones, moved or not. */
fbt::ffs_realloccg:return
/self->old_length/
{
	self->offset = (int)arg1 != 0 ? 0 :
	    (self->offset ? self->offset : self->old_offset) + self->old_length;
	self->logical += self->old_length;
	self->length -= self->old_length;
	self->goal = self->old_offset + self->old_length;
	self->old_offset = 0;
	self->old_length = 0;
}

fbt::ffs_balloc_ufs1:return, fbt::ffs_balloc_ufs2:return
/self->ip/
{
	self->ip = NULL;
	self->logical = self->goal = self->length = self->offset = 0;
}

/* While a file is written, UFS moves its latest blocks to make them contiguous. */
fbt::ffs_reallocblks:entry
/traced[args[0]->a_vp->v_mount]/
{
	self->run = args[0];
}

fbt::ffs_reallocblks:return
/self->run && (int)arg1 == 0/
{
	this->first = self->run->a_buflist->bs_children[0];
	this->block = (int64_t)self->run->a_vp->v_mount->mnt_stat.f_iosize;
	printf("alloc\t%d\t%d\t%S\tmove\t%d\t\tdata\t%d\t%d\t%d\n", timestamp, pid, execname,
	    self->run->a_vp->v_hash, this->first->b_lblkno * this->block,
	    this->first->b_blkno * 512, self->run->a_buflist->bs_nchildren * this->block);
}

fbt::ffs_reallocblks:return
{
	self->run = NULL;
}

/* With soft updates, frees come late, from a kernel thread. */
fbt::ffs_blkfree:entry
/traced[args[0]->um_mountp]/
{
	printf("alloc\t%d\t%d\t%S\tfree_blocks\t\t\t\t\t%d\t%d\n", timestamp, pid, execname,
	    args[3] * args[1]->fs_fsize, args[4]);
}

fbt::ffs_freefile:entry
/traced[args[0]->um_mountp]/
{
	printf("alloc\t%d\t%d\t%S\tfree_inode\t%d\t\t%s\n", timestamp, pid, execname,
	    args[3], type[args[4]]);
}
