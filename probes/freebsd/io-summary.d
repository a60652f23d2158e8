#!/usr/sbin/dtrace -s
/*
 * Copyright (c) 2026 the seekscope authors
 * SPDX-License-Identifier: BSD-2-Clause
 *
 * Seek distances, offsets, latencies and owners of the requests to some disks, counted in the
 * kernel and printed each second. Offsets are counted in bins of 2^$2 sectors.
 * The clauses that find a file are a copy of those in io.d: change both.
 *
 *	dtrace -s io-summary.d 'ada0 ada1' 22
 *
 * probe: io
 * backend: dtrace
 * mode: summary
 * params: disks bin_shift
 * lacks: io.unfinished DTrace cannot list the requests under way
 */

#pragma D option quiet
#pragma D option switchrate=10hz
#pragma D option bufsize=512k
#pragma D option dynvarsize=16m
#pragma D option aggsize=4m

inline int VNON = 0;
inline int VREG = 1;
inline int VV_ROOT = 0x1;
inline int NCF_ISDOTDOT = 0x2;

/* Of each request that is under way. */
uint64_t issued[struct bio *];
int pid_of[struct bio *];
string process_of[struct bio *];
string jail_of[struct bio *];
string path_of[struct bio *];
string writer_of[struct bio *];

int64_t busy_before[struct devstat *];	/* When each disk was first seen. */
uint64_t longest;	/* In this second. */
struct vnode *written[uintptr_t];
string writer[uintptr_t];
int writer_pid[uintptr_t];
uint64_t created[uintptr_t];	/* The inode numbers of a new file and of its directory. */
struct vnode *created_in[uintptr_t];
string created_as[uintptr_t];
this struct namecache *entry;
this struct vnode *step;
this struct buf *buf;
int64_t head[struct devstat *];	/* The sector after each disk's last request. */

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
	this->traced = this->cmd = 0;
}

/* The probe fires at each GEOM layer. Only a disk's driver has a unit number. */
io:::start
/args[1]->unit_number >= 0 && (args[0]->bio_cmd <= BIO_WRITE || args[0]->bio_cmd == BIO_FLUSH)/
{
	this->disk = strjoin(stringof(args[1]->device_name), lltostr(args[1]->unit_number));
	this->traced = strstr(wanted, strjoin(strjoin(" ", this->disk), " ")) != NULL;
	this->cmd = this->traced && args[0]->bio_length > 0 ? args[0]->bio_cmd : 0;
}

io:::start
/this->traced/
{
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

io:::start
/this->traced/
{
	issued[args[0]] = timestamp;
	pid_of[args[0]] = pid + 1;	/* A variable that is 0 does not exist. */
	process_of[args[0]] = execname;
	jail_of[args[0]] = this->prison->pr_id ? strjoin("/jail/", stringof(this->prison->pr_name)) : "/";
	path_of[args[0]] = this->path;
	writer_of[args[0]] = this->writer;
	@flushes[this->disk] = sum(args[0]->bio_cmd == BIO_FLUSH);
}

io:::start
/this->cmd/
{
	this->sector = (int64_t)args[0]->bio_offset / 512;
	this->sectors = (int64_t)args[0]->bio_length / 512;
	this->head = head[args[1]];
	head[args[1]] = this->sector + this->sectors;
	this->bin = this->sector >> $2 << $2;

	/* The bin is the distance's highest bit. quantize() is not used, as it prints bar charts. */
	this->sign = this->sector < this->head ? (int64_t)-1 : 1;
	this->distance = this->head ? (this->sector - this->head) * this->sign : 0;
	this->bits = this->distance | this->distance >> 1;
	this->bits |= this->bits >> 2;
	this->bits |= this->bits >> 4;
	this->bits |= this->bits >> 8;
	this->bits |= this->bits >> 16;
	this->bits |= this->bits >> 32;
	this->seek = (this->bits - (this->bits >> 1)) * this->sign;
	@seek_sectors[this->disk] = sum(this->distance);
}

io:::start
/this->cmd == BIO_READ/
{
	@read_offsets[this->disk, this->bin] = count();
	@read_sectors[this->disk] = sum(this->sectors);
	@read_blocks[this->disk] = sum((this->sectors + 7) / 8);
}

io:::start
/this->cmd == BIO_WRITE/
{
	@write_offsets[this->disk, this->bin] = count();
	@write_sectors[this->disk] = sum(this->sectors);
}

io:::start
/this->cmd == BIO_READ && this->head/
{
	@read_seeks[this->disk, this->seek] = count();
}

io:::start
/this->cmd == BIO_WRITE && this->head/
{
	@write_seeks[this->disk, this->seek] = count();
}

io:::done
{
	this->issued = issued[args[0]];
	this->cmd = 0;
}

io:::done
/this->issued/
{
	this->disk = strjoin(stringof(args[1]->device_name), lltostr(args[1]->unit_number));
	this->cmd = args[0]->bio_cmd <= BIO_WRITE ? args[0]->bio_cmd : 0;
	this->sectors = (int64_t)args[0]->bio_length / 512;
	this->read_sectors = this->cmd == BIO_READ ? this->sectors : 0;
	this->write_sectors = this->cmd == BIO_WRITE ? this->sectors : 0;

	/* A latency's bin has its highest three bits. */
	this->latency = (int64_t)(timestamp - this->issued);
	this->bits = this->latency | this->latency >> 1;
	this->bits |= this->bits >> 2;
	this->bits |= this->bits >> 4;
	this->bits |= this->bits >> 8;
	this->bits |= this->bits >> 16;
	this->bits |= this->bits >> 32;
	this->bin = this->latency & ~(this->bits >> 3);

	/* The kernel's own busy time. The fraction counts 2^-64 s. */
	this->busy = args[1]->busy_time.sec * 1000000000 +
	    ((args[1]->busy_time.frac >> 32) * 1000000000 >> 32);
	busy_before[args[1]] = busy_before[args[1]] ? busy_before[args[1]] : this->busy + 1;
	@busy[this->disk] = max(this->busy + 1 - busy_before[args[1]]);
}

io:::done
/this->issued && args[0]->bio_cmd == BIO_READ/
{
	@read_latencies[this->disk, this->bin] = count();
	@read_nanoseconds[this->disk] = sum(this->latency);
}

io:::done
/this->issued && args[0]->bio_cmd == BIO_WRITE/
{
	@write_latencies[this->disk, this->bin] = count();
	@write_nanoseconds[this->disk] = sum(this->latency);
}

io:::done
/this->issued && args[0]->bio_cmd == BIO_FLUSH/
{
	@flush_latencies[this->disk, this->bin] = count();
	@flush_nanoseconds[this->disk] = sum(this->latency);
}

io:::done
/this->cmd/
{
	@process_requests[this->disk, pid_of[args[0]] - 1, process_of[args[0]]] = count();
	@process_read_sectors[this->disk, pid_of[args[0]] - 1, process_of[args[0]]] = sum(this->read_sectors);
	@process_write_sectors[this->disk, pid_of[args[0]] - 1, process_of[args[0]]] = sum(this->write_sectors);
	@process_latency[this->disk, pid_of[args[0]] - 1, process_of[args[0]]] = sum(this->latency);
}

io:::done
/this->cmd/
{
	@cgroup_requests[this->disk, jail_of[args[0]]] = count();
	@cgroup_read_sectors[this->disk, jail_of[args[0]]] = sum(this->read_sectors);
	@cgroup_write_sectors[this->disk, jail_of[args[0]]] = sum(this->write_sectors);
	@cgroup_latency[this->disk, jail_of[args[0]]] = sum(this->latency);
}

io:::done
/this->cmd && path_of[args[0]] != NULL && path_of[args[0]] != ""/
{
	@file_requests[this->disk, path_of[args[0]]] = count();
	@file_read_sectors[this->disk, path_of[args[0]]] = sum(this->read_sectors);
	@file_write_sectors[this->disk, path_of[args[0]]] = sum(this->write_sectors);
	@file_latency[this->disk, path_of[args[0]]] = sum(this->latency);
}

io:::done
/this->cmd && writer_of[args[0]] != NULL && writer_of[args[0]] != ""/
{
	@writer_requests[this->disk, writer_of[args[0]]] = count();
	@writer_read_sectors[this->disk, writer_of[args[0]]] = sum(this->read_sectors);
	@writer_write_sectors[this->disk, writer_of[args[0]]] = sum(this->write_sectors);
	@writer_latency[this->disk, writer_of[args[0]]] = sum(this->latency);
}

io:::done
/this->issued && this->latency > longest/
{
	longest = this->latency;
	printf("slow\t%d\t%d\t%S\t%s\t%d\t%d\t%s\t\t\t%d\t\t\t\t%S\t\t%S\n", this->issued,
	    pid_of[args[0]] - 1, process_of[args[0]], this->disk, args[0]->bio_offset / 512,
	    this->sectors, this->cmd == BIO_READ ? "R" : this->cmd == BIO_WRITE ? "W" : "F",
	    this->latency, path_of[args[0]], writer_of[args[0]]);
}

io:::done
/this->issued/
{
	issued[args[0]] = pid_of[args[0]] = 0;
	process_of[args[0]] = 0;
	jail_of[args[0]] = 0;
	path_of[args[0]] = 0;
	writer_of[args[0]] = 0;
}

/* Totals are never cleared, so nothing is lost between printing and clearing. */
profile:::tick-1s, END
{
	printf("counter\t%d\tio.read_seeks\tdisk,key\ttotal\n", timestamp);
	printa("@io_read_seeks[%s, %d]: %@d\n", @read_seeks);
	printf("counter\t%d\tio.write_seeks\tdisk,key\ttotal\n", timestamp);
	printa("@io_write_seeks[%s, %d]: %@d\n", @write_seeks);
	printf("counter\t%d\tio.read_offsets\tdisk,key\ttotal\n", timestamp);
	printa("@io_read_offsets[%s, %d]: %@d\n", @read_offsets);
	printf("counter\t%d\tio.write_offsets\tdisk,key\ttotal\n", timestamp);
	printa("@io_write_offsets[%s, %d]: %@d\n", @write_offsets);
	printf("counter\t%d\tio.read_sectors\tdisk\ttotal\n", timestamp);
	printa("@io_read_sectors[%s]: %@d\n", @read_sectors);
	printf("counter\t%d\tio.write_sectors\tdisk\ttotal\n", timestamp);
	printa("@io_write_sectors[%s]: %@d\n", @write_sectors);
	printf("counter\t%d\tio.read_blocks\tdisk\ttotal\n", timestamp);
	printa("@io_read_blocks[%s]: %@d\n", @read_blocks);
	printf("counter\t%d\tio.seek_sectors\tdisk\ttotal\n", timestamp);
	printa("@io_seek_sectors[%s]: %@d\n", @seek_sectors);
	printf("counter\t%d\tio.flushes\tdisk\ttotal\n", timestamp);
	printa("@io_flushes[%s]: %@d\n", @flushes);
	printf("counter\t%d\tio.busy_nanoseconds\tdisk\ttotal\n", timestamp);
	printa("@io_busy_nanoseconds[%s]: %@d\n", @busy);
	printf("counter\t%d\tio.read_latencies\tdisk,key\ttotal\n", timestamp);
	printa("@io_read_latencies[%s, %d]: %@d\n", @read_latencies);
	printf("counter\t%d\tio.read_nanoseconds\tdisk\ttotal\n", timestamp);
	printa("@io_read_nanoseconds[%s]: %@d\n", @read_nanoseconds);
	printf("counter\t%d\tio.write_latencies\tdisk,key\ttotal\n", timestamp);
	printa("@io_write_latencies[%s, %d]: %@d\n", @write_latencies);
	printf("counter\t%d\tio.write_nanoseconds\tdisk\ttotal\n", timestamp);
	printa("@io_write_nanoseconds[%s]: %@d\n", @write_nanoseconds);
	printf("counter\t%d\tio.flush_latencies\tdisk,key\ttotal\n", timestamp);
	printa("@io_flush_latencies[%s, %d]: %@d\n", @flush_latencies);
	printf("counter\t%d\tio.flush_nanoseconds\tdisk\ttotal\n", timestamp);
	printa("@io_flush_nanoseconds[%s]: %@d\n", @flush_nanoseconds);
	longest = 0;
}

/* Processes and files come and go, so these are emptied as they are printed. */
profile:::tick-1s, END
{
	printf("counter\t%d\tio.process_requests\tdisk,key,label\tdelta\n", timestamp);
	printa("@io_process_requests[%s, %d, %S]: %@d\n", @process_requests);
	trunc(@process_requests);
	printf("counter\t%d\tio.process_read_sectors\tdisk,key,label\tdelta\n", timestamp);
	printa("@io_process_read_sectors[%s, %d, %S]: %@d\n", @process_read_sectors);
	trunc(@process_read_sectors);
	printf("counter\t%d\tio.process_write_sectors\tdisk,key,label\tdelta\n", timestamp);
	printa("@io_process_write_sectors[%s, %d, %S]: %@d\n", @process_write_sectors);
	trunc(@process_write_sectors);
	printf("counter\t%d\tio.process_latency\tdisk,key,label\tdelta\n", timestamp);
	printa("@io_process_latency[%s, %d, %S]: %@d\n", @process_latency);
	trunc(@process_latency);
	printf("counter\t%d\tio.cgroup_requests\tdisk,label\tdelta\n", timestamp);
	printa("@io_cgroup_requests[%s, %S]: %@d\n", @cgroup_requests);
	trunc(@cgroup_requests);
	printf("counter\t%d\tio.cgroup_read_sectors\tdisk,label\tdelta\n", timestamp);
	printa("@io_cgroup_read_sectors[%s, %S]: %@d\n", @cgroup_read_sectors);
	trunc(@cgroup_read_sectors);
	printf("counter\t%d\tio.cgroup_write_sectors\tdisk,label\tdelta\n", timestamp);
	printa("@io_cgroup_write_sectors[%s, %S]: %@d\n", @cgroup_write_sectors);
	trunc(@cgroup_write_sectors);
	printf("counter\t%d\tio.cgroup_latency\tdisk,label\tdelta\n", timestamp);
	printa("@io_cgroup_latency[%s, %S]: %@d\n", @cgroup_latency);
	trunc(@cgroup_latency);
	printf("counter\t%d\tio.file_requests\tdisk,label\tdelta\n", timestamp);
	printa("@io_file_requests[%s, %S]: %@d\n", @file_requests);
	trunc(@file_requests);
	printf("counter\t%d\tio.file_read_sectors\tdisk,label\tdelta\n", timestamp);
	printa("@io_file_read_sectors[%s, %S]: %@d\n", @file_read_sectors);
	trunc(@file_read_sectors);
	printf("counter\t%d\tio.file_write_sectors\tdisk,label\tdelta\n", timestamp);
	printa("@io_file_write_sectors[%s, %S]: %@d\n", @file_write_sectors);
	trunc(@file_write_sectors);
	printf("counter\t%d\tio.file_latency\tdisk,label\tdelta\n", timestamp);
	printa("@io_file_latency[%s, %S]: %@d\n", @file_latency);
	trunc(@file_latency);
	printf("counter\t%d\tio.writer_requests\tdisk,label\tdelta\n", timestamp);
	printa("@io_writer_requests[%s, %S]: %@d\n", @writer_requests);
	trunc(@writer_requests);
	printf("counter\t%d\tio.writer_read_sectors\tdisk,label\tdelta\n", timestamp);
	printa("@io_writer_read_sectors[%s, %S]: %@d\n", @writer_read_sectors);
	trunc(@writer_read_sectors);
	printf("counter\t%d\tio.writer_write_sectors\tdisk,label\tdelta\n", timestamp);
	printa("@io_writer_write_sectors[%s, %S]: %@d\n", @writer_write_sectors);
	trunc(@writer_write_sectors);
	printf("counter\t%d\tio.writer_latency\tdisk,label\tdelta\n", timestamp);
	printa("@io_writer_latency[%s, %S]: %@d\n", @writer_latency);
	trunc(@writer_latency);
}
