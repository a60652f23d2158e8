#!/usr/sbin/dtrace -s
/*
 * Copyright (c) 2026 the seekscope authors
 * SPDX-License-Identifier: BSD-2-Clause
 *
 * Every request to some disks, with its latency, its jail, its file and the last writer of that.
 *
 *	dtrace -s io.d 'ada0 ada1' /usr
 *
 * The inode is given for requests of the file system that is mounted at $2.
 * io-summary.d has a copy of the clauses that find a file, so that each runs as one file.
 *
 * probe: io
 * backend: dtrace
 * params: disks mount_point
 */

#pragma D option quiet
#pragma D option switchrate=20hz
#pragma D option bufsize=8m
#pragma D option dynvarsize=16m
#pragma D option aggsize=16k

inline int B_ASYNC = 0x4;
inline int VNON = 0;
inline int VREG = 1;
inline int VDIR = 2;
inline int VCHR = 4;
inline int VV_ROOT = 0x1;
inline int NCF_ISDOTDOT = 0x2;

uint64_t issued[struct bio *];
uint64_t sequence[int];
int jail_is_named[int];
struct vnode *written[uintptr_t];
string writer[uintptr_t];
int writer_pid[uintptr_t];
uint64_t created[uintptr_t];	/* The inode numbers of a new file and of its directory. */
struct vnode *created_in[uintptr_t];
string created_as[uintptr_t];
this struct namecache *entry;
this struct vnode *step;
this struct buf *buf;

BEGIN
{
	wanted = strjoin(strjoin(" ", $$1), " ");
	printf("ready\t%d\n", timestamp);
}

/* A new file is not in the name cache until it is looked up, so some remember their names here. */
vfs:vop:vop_create:return
/arg2 == 0/
{
	this->call = (struct vop_create_args *)arg1;
	this->slot = (uintptr_t)*this->call->a_vpp / sizeof (struct vnode) % 4096;
	created[this->slot] = (uint64_t)(*this->call->a_vpp)->v_hash << 32 | this->call->a_dvp->v_hash;
	created_in[this->slot] = this->call->a_dvp;
	created_as[this->slot] =
	    substr(stringof(this->call->a_cnp->cn_nameptr), 0, this->call->a_cnp->cn_namelen);
}

/* Each of some recently written files remembers its last writer. */
vfs:vop:vop_write:entry
/(args[0]->v_type & 0xff) == VREG/
{
	this->slot = (uintptr_t)args[0] / sizeof (struct vnode) % 4096;
	written[this->slot] = args[0];
	writer[this->slot] = execname;
	writer_pid[this->slot] = pid;
}

io:::start
{
	this->traced = 0;
}

/* The probe fires at each GEOM layer. Only a disk's driver has a unit number. */
io:::start
/args[1]->unit_number >= 0 && args[0]->bio_cmd <= BIO_FLUSH && args[0]->bio_cmd != BIO_GETATTR/
{
	this->disk = strjoin(stringof(args[1]->device_name), lltostr(args[1]->unit_number));
	this->traced = strstr(wanted, strjoin(strjoin(" ", this->disk), " ")) != NULL;
}

/* This clause prints nothing, so it still counts when the buffer is full. */
io:::start
/this->traced/
{
	@sent = count();
	this->sequence = ++sequence[cpu];
	this->time = timestamp;	/* Each clause reads the clock anew. */

	/* Each GEOM layer clones the request, so climb to the original. D has no loops; six will do. */
	this->bio = args[0];
	this->bio = this->bio->bio_parent ? this->bio->bio_parent : this->bio;
	this->bio = this->bio->bio_parent ? this->bio->bio_parent : this->bio;
	this->bio = this->bio->bio_parent ? this->bio->bio_parent : this->bio;
	this->bio = this->bio->bio_parent ? this->bio->bio_parent : this->bio;
	this->bio = this->bio->bio_parent ? this->bio->bio_parent : this->bio;
	this->bio = this->bio->bio_parent ? this->bio->bio_parent : this->bio;
	this->buf = args[0]->bio_cmd <= BIO_WRITE && this->bio->bio_from &&
	    stringof(this->bio->bio_from->geom->class->name) == "VFS" ?
	    (struct buf *)this->bio->bio_caller2 : NULL;
	this->vp = this->buf ? this->buf->b_vp : NULL;
	/* On FreeBSD 15 v_type is one byte, but D reads four. */
	this->type = this->vp ? this->vp->v_type & 0xff : VNON;
	this->step = this->type == VREG ? this->vp : NULL;
	/* A string of over 255 bytes is an error, so a longer path loses its upper directories. */
	this->top = this->step ? stringof(this->vp->v_mount->mnt_stat.f_mntonname) : "";
	this->top = strlen(this->top) < 200 ? this->top : "/...";
	this->room = 250 - (int)strlen(this->top);
	this->path = this->writer = "";
	this->writer_pid = 0;
	this->prison = curthread->td_ucred->cr_prison;
}

io:::start
/this->traced && this->step && !this->vp->v_cache_dst.tqh_first/
{
	this->slot = (uintptr_t)this->vp / sizeof (struct vnode) % 4096;
	this->step = created_in[this->slot];
	this->step = this->step &&
	    created[this->slot] == ((uint64_t)this->vp->v_hash << 32 | this->step->v_hash) ? this->step : NULL;
	this->step = (int)strlen(created_as[this->slot]) < this->room ? this->step : NULL;
	this->path = this->step ? strjoin("/", created_as[this->slot]) : "";
}

/*
 * A file's path, from the name cache. D has no loops, so this clause is enabled once for each level.
 * A directory's own entry is v_cache_dd, unless that is its "..".
 */
io:::start, io:::start, io:::start, io:::start, io:::start, io:::start, io:::start, io:::start
/this->traced && this->step && !(this->step->v_vflag & VV_ROOT)/
{
	this->entry = this->step == this->vp ? this->vp->v_cache_dst.tqh_first : this->step->v_cache_dd;
	this->entry = this->entry && !(this->entry->nc_flag & NCF_ISDOTDOT) ? this->entry : NULL;
	this->entry = this->entry &&
	    (int)(strlen(stringof(&this->entry->nc_name[0])) + strlen(this->path)) < this->room ?
	    this->entry : NULL;
	this->path = this->entry ?
	    strjoin(strjoin("/", stringof(&this->entry->nc_name[0])), this->path) : this->path;
	this->step = this->entry ? this->entry->nc_dvp : NULL;
}

io:::start
/this->traced && this->type == VREG/
{
	this->path = strjoin(this->top == "/" ? "" : this->top,
	    this->path == "" ? strjoin(strjoin("/<inode ", lltostr(this->vp->v_hash)), ">") :
	    this->step && (this->step->v_vflag & VV_ROOT) ? this->path : strjoin("/...", this->path));
	this->slot = (uintptr_t)this->vp / sizeof (struct vnode) % 4096;
	this->is_known = args[0]->bio_cmd == BIO_WRITE && written[this->slot] == this->vp;
	this->writer = this->is_known ? writer[this->slot] : "";
	this->writer_pid = this->is_known ? writer_pid[this->slot] : 0;
}

/* A jail stands for a cgroup. Its ID is one more, as 0 means none. */
io:::start
/this->traced && !jail_is_named[this->prison->pr_id]/
{
	jail_is_named[this->prison->pr_id] = 1;
	printf("cgroup\t%d\t%S\n", this->prison->pr_id + 1,
	    this->prison->pr_id ? strjoin("/jail/", stringof(this->prison->pr_name)) : "/");
}

/*
 * Metadata is directories, the device's own vnode (inodes and group maps), and negative block
 * numbers (indirect blocks). RWBS is printed as one string, as each takes 256 bytes of the buffer.
 */
io:::start
/this->traced/
{
	this->cmd = args[0]->bio_cmd;
	this->async = this->buf && (this->buf->b_flags & B_ASYNC);
	this->metadata = this->type == VCHR || this->type == VDIR ||
	    (this->type == VREG && this->buf->b_lblkno < 0);
	this->rwbs = strjoin(
	    this->cmd == BIO_READ ? (this->async ? "RA" : "R") :
	    this->cmd == BIO_WRITE ? (this->buf && !this->async ? "WS" : "W") :
	    this->cmd == BIO_DELETE ? "D" : "F", this->metadata ? "M" : "");
	this->owned = this->type != VNON && this->type != VCHR && this->vp->v_mount &&
	    stringof(this->vp->v_mount->mnt_stat.f_mntonname) == $$2;
	printf("io\t%d\t%d\t%S\t%s\t%d\t%d\t%s\t%d\t%d\t\t\t%d\t%d\t%S\t%d\t%S\n", this->time, pid,
	    execname, this->disk, args[0]->bio_offset / 512, args[0]->bio_length / 512, this->rwbs,
	    cpu, this->sequence, this->owned ? (int64_t)this->vp->v_hash : -1,
	    this->prison->pr_id + 1, this->path, this->writer_pid ? this->writer_pid : -1, this->writer);
}

io:::start
/this->traced/
{
	issued[args[0]] = this->time;
}

io:::done
{
	this->issued = issued[args[0]];
}

io:::done
/this->issued/
{
	issued[args[0]] = 0;
}

/* The error flag is printed, as D cannot read bio_error on FreeBSD 15, where it is a macro. */
io:::done
/this->issued/
{
	printf("done\t%d\t%d\t%d\n", this->issued, timestamp - this->issued,
	    args[0]->bio_flags & BIO_ERROR);
}

END
{
	printa("@sent_io: %@d\n", @sent);
}
