#!/usr/sbin/dtrace -s
/*
 * Copyright (c) 2026 the seekscope authors
 * SPDX-License-Identifier: BSD-2-Clause
 *
 * Every request to some disks, with its latency and the inode that it serves.
 *
 *	dtrace -s io.d 'ada0 ada1' /usr
 *
 * The inode is given for requests of the file system that is mounted at $2.
 *
 * probe: io
 * backend: dtrace
 * params: disks mount_point
 */

#pragma D option quiet
#pragma D option switchrate=20hz
#pragma D option bufsize=4m
#pragma D option dynvarsize=16m
#pragma D option aggsize=16k

inline int B_ASYNC = 0x4;
inline int VNON = 0;
inline int VREG = 1;
inline int VDIR = 2;
inline int VCHR = 4;

uint64_t issued[struct bio *];
uint64_t sequence[int];
this struct buf *buf;

BEGIN
{
	wanted = strjoin(strjoin(" ", $$1), " ");
	printf("ready\t%d\n", timestamp);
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
	printf("io\t%d\t%d\t%S\t%s\t%d\t%d\t%s\t%d\t%d\t\t\t%d\n", this->time, pid, execname,
	    this->disk, args[0]->bio_offset / 512, args[0]->bio_length / 512, this->rwbs,
	    cpu, this->sequence, this->owned ? (int64_t)this->vp->v_hash : -1);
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
