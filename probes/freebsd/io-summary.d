#!/usr/sbin/dtrace -s
/*
 * Copyright (c) 2026 the seekscope authors
 * SPDX-License-Identifier: BSD-2-Clause
 *
 * Seek distances, offsets and totals of the reads and writes to some disks, counted in the kernel
 * and printed each second. Offsets are counted in bins of 2^$2 sectors.
 *
 *	dtrace -s io-summary.d 'ada0 ada1' 22
 *
 * probe: io
 * backend: dtrace
 * mode: summary
 * params: disks bin_shift
 * lacks: io.flushes summary mode does not count them, so its modelled time leaves them out
 */

#pragma D option quiet
#pragma D option switchrate=10hz
#pragma D option bufsize=64k
#pragma D option aggsize=1m

int64_t head[struct devstat *];	/* The sector after each disk's last request. */

BEGIN
{
	wanted = strjoin(strjoin(" ", $$1), " ");
	printf("ready\t%d\n", timestamp);
}

io:::start
{
	this->cmd = 0;
}

/* The probe fires at each GEOM layer. Only a disk's driver has a unit number. */
io:::start
/args[1]->unit_number >= 0 && args[0]->bio_cmd <= BIO_WRITE && args[0]->bio_length > 0/
{
	this->disk = strjoin(stringof(args[1]->device_name), lltostr(args[1]->unit_number));
	this->cmd = strstr(wanted, strjoin(strjoin(" ", this->disk), " ")) != NULL ?
	    args[0]->bio_cmd : 0;
}

io:::start
/this->cmd/
{
	this->sector = (int64_t)args[0]->bio_offset / 512;
	this->sectors = (int64_t)args[0]->bio_length / 512;
	this->head = head[args[1]];
	head[args[1]] = this->sector + this->sectors;
	this->bin = this->sector >> $2 << $2;
	@processes[execname] = count();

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
	printf("counter\t%d\tio.process_requests\tlabel\ttotal\n", timestamp);
	printa("@io_process_requests[%S]: %@d\n", @processes);
}
