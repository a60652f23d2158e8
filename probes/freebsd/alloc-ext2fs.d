#!/usr/sbin/dtrace -s
/*
 * Copyright (c) 2026 the seekscope authors
 * SPDX-License-Identifier: BSD-2-Clause
 *
 * Inodes and blocks as ext2fs allocates, moves and frees them, on the file system at $1.
 *
 *	dtrace -s alloc-ext2fs.d /mnt
 *
 * It compiles only while the ext2fs module is loaded. D takes "struct inode" to be UFS's, even in
 * the arguments of these functions, so each inode is cast. The method is that of alloc-ufs.d.
 *
 * probe: alloc
 * backend: dtrace
 * filesystems: ext2fs
 * params: mount_point
 */

#pragma D option quiet
#pragma D option switchrate=20hz
#pragma D option bufsize=4m
#pragma D option dynvarsize=16m

inline int VDIR = 2;

inline struct vnode *vnode_of[uintptr_t ip] = ((struct ext2fs.ko`inode *)ip)->i_vnode;
inline int traced[struct vnode *vp] = stringof(vp->v_mount->mnt_stat.f_mntonname) == $$1;
inline int64_t block[struct vnode *vp] = vp->v_mount->mnt_stat.f_iosize;
inline string type[int mode] = (mode & 0170000) == 0100000 ? "file" :
    (mode & 0170000) == 0040000 ? "dir" : (mode & 0170000) == 0120000 ? "symlink" : "other";

self struct vnode *vp;	/* The file that is getting a block. */
self int64_t logical, goal, offset;	/* That block, in bytes. */

BEGIN
{
	printf("ready\t%d\n", timestamp);
}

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

fbt::ext2_valloc:entry
/traced[args[0]]/
{
	self->parent = args[0];
	self->mode = args[1];
	self->made = args[3];
}

fbt::ext2_valloc:return
/self->parent && (int)arg1 == 0/
{
	printf("alloc\t%d\t%d\t%S\tinode\t%d\t%d\t%s\t\t\t\t\t%S\n", timestamp, pid, execname,
	    (*self->made)->v_hash, self->parent->v_hash, type[self->mode],
	    self->name ? substr(stringof(self->name->cn_nameptr), 0, self->name->cn_namelen) : "");
}

fbt::ext2_valloc:return
/self->parent/
{
	self->parent = NULL;
	self->mode = 0;
	self->made = NULL;
}

fbt::ext2_alloc:entry, fbt::ext2_balloc:return
/self->offset/
{
	printf("alloc\t%d\t%d\t%S\tblocks\t%d\t\t%s\t%d\t%d\t%d\t%d\n", timestamp, pid, execname,
	    self->vp->v_hash,
	    probename == "entry" ? "indirect" : (self->vp->v_type & 0xff) == VDIR ? "dir" : "data",
	    self->logical, self->offset, block[self->vp], self->goal ? self->goal : -1);
}

fbt::ext2_alloc:entry
/traced[vnode_of[arg0]]/
{
	self->vp = vnode_of[arg0];
	self->logical = args[1] * block[self->vp];
	self->goal = args[2] * block[self->vp];
	self->offset = 0;
}

fbt::ext2_alloccg:return
/self->vp && !self->offset/
{
	self->offset = (int64_t)arg1 * block[self->vp];
}

fbt::ext2_balloc:return
/self->vp/
{
	self->vp = NULL;
	self->logical = self->goal = self->offset = 0;
}

/* Extent trees and extended attributes. */
fbt::ext2_alloc_meta:entry
/traced[vnode_of[arg0]]/
{
	self->owner = vnode_of[arg0];
}

fbt::ext2_alloc_meta:return
/self->owner && arg1/
{
	printf("alloc\t%d\t%d\t%S\tblocks\t%d\t\tindirect\t\t%d\t%d\n", timestamp, pid, execname,
	    self->owner->v_hash, (int64_t)arg1 * block[self->owner], block[self->owner]);
}

fbt::ext2_alloc_meta:return
{
	self->owner = NULL;
}

/* This function moves no blocks unless vfs.ext2fs.doreallocblks is set. */
fbt::ext2_reallocblks:entry
/traced[args[0]->a_vp]/
{
	self->run = args[0];
}

fbt::ext2_reallocblks:return
/self->run && (int)arg1 == 0/
{
	this->first = self->run->a_buflist->bs_children[0];
	printf("alloc\t%d\t%d\t%S\tmove\t%d\t\tdata\t%d\t%d\t%d\n", timestamp, pid, execname,
	    self->run->a_vp->v_hash, this->first->b_lblkno * block[self->run->a_vp],
	    this->first->b_blkno * 512, self->run->a_buflist->bs_nchildren * block[self->run->a_vp]);
}

fbt::ext2_reallocblks:return
{
	self->run = NULL;
}

fbt::ext2_blkfree:entry
/traced[vnode_of[arg0]]/
{
	printf("alloc\t%d\t%d\t%S\tfree_blocks\t%d\t\t\t\t%d\t%d\n", timestamp, pid, execname,
	    vnode_of[arg0]->v_hash, args[1] * block[vnode_of[arg0]], block[vnode_of[arg0]]);
}

fbt::ext2_vfree:entry
/traced[args[0]]/
{
	printf("alloc\t%d\t%d\t%S\tfree_inode\t%d\t\t%s\n", timestamp, pid, execname,
	    args[1], type[args[2]]);
}
