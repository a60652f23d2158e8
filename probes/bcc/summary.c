// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// summary.c: how far apart are the requests to the disks, where do they go, and who makes them?
//
// probe: io
// backend: bcc
// mode: summary
// params: disks disk_bytes
//
// Each CPU counts in its own sheet, and has two. tracer.py turns the page, then reads and clears
// the idle sheets through mmap. It makes no bpf() call, during which the kernel would skip probes.

#include "disks.h"

#define READ 0
#define WRITE 1
#define NEITHER (-1)
#define REQUEUED_BITS 10
#define PROCESS_PROBES 8

// sheets.py reads these layouts.
struct tally {
    u64 seeks[2][128];  // By 64 for a step back, plus the distance's length in bits.
    u64 offsets[2][256];
    u64 sectors[2];
    u64 read_blocks;
    u64 seek_sectors;
};

struct process {
    u64 comm[2];
    u64 requests;
};

struct processes {
    struct process named[256];
    u64 others;
};

BPF_F_TABLE("array", u32, u64, page, 1, BPF_F_MMAPABLE);
BPF_F_TABLE("array", u32, struct tally, tallies, 2 * CPUS * DISKS, BPF_F_MMAPABLE);
BPF_F_TABLE("array", u32, struct processes, processes, 2 * CPUS, BPF_F_MMAPABLE);
BPF_ARRAY(heads, u64, DISKS);  // Where each disk's last request ended; 0 before the first.
BPF_ARRAY(requeued, u64, 1 << REQUEUED_BITS);

static __always_inline u32 sheet(void)
{
    u32 first = 0;
    u64 *turns = page.lookup(&first);
    return (turns ? *turns % 2 : 0) * CPUS + bpf_get_smp_processor_id();
}

// An F may come first, for a flush before the write. WZ writes zeroes, and moves no data.
static __always_inline int direction(char first, char second)
{
    if (first == 'F')
        return second == 'W' ? WRITE : NEITHER;
    if (first == 'W')
        return second == 'Z' ? NEITHER : WRITE;
    return first == 'R' ? READ : NEITHER;
}

static __always_inline u32 bit_length(u64 value)
{
    u32 bits = 0;
#pragma unroll
    for (int step = 32; step; step /= 2) {
        u32 shift = value >> step ? step : 0;
        value >>= shift;
        bits += shift;
    }
    return bits + value;
}

static __always_inline u64 *requeue_mark(u64 key)
{
    int index = hash_bits(key, REQUEUED_BITS);
    return requeued.lookup(&index);
}

// This runs in the submitter, once for each new request. The issue often runs in a kworker.
TRACEPOINT_PROBE(block, block_getrq)
{
    if (disk_index(args->dev) < 0 || args->nr_sector == 0)
        return 0;
    u32 index = sheet();
    struct processes *table = processes.lookup(&index);
    if (!table || direction(args->rwbs[0], args->rwbs[1]) == NEITHER)
        return 0;
    u64 comm[2] = {};
    bpf_get_current_comm(comm, sizeof(comm));
    u32 start = hash_bits(comm[0] + 31 * comm[1], 8);
#pragma unroll
    for (int probe = 0; probe < PROCESS_PROBES; probe++) {
        struct process *entry = &table->named[(start + probe) % 256];
        if (entry->requests == 0 || (entry->comm[0] == comm[0] && entry->comm[1] == comm[1])) {
            entry->comm[0] = comm[0];
            entry->comm[1] = comm[1];
            entry->requests++;
            return 0;
        }
    }
    table->others++;
    return 0;
}

// The driver had no room. The request will be issued again, and must count once.
TRACEPOINT_PROBE(block, block_rq_requeue)
{
    int disk = disk_index(args->dev);
    if (disk < 0 || args->nr_sector == 0)
        return 0;
    u64 key = request_key(disk, args->sector);
    u64 *mark = requeue_mark(key);
    if (mark)
        *mark = key;
    return 0;
}

TRACEPOINT_PROBE(block, block_rq_issue)
{
    int disk = disk_index(args->dev);
    u64 sector = args->sector, sectors = args->nr_sector;
    if (disk < 0 || sectors == 0)
        return 0;
    int op = direction(args->rwbs[0], args->rwbs[1]);
    u64 key = request_key(disk, sector);
    u32 index = sheet() * DISKS + disk;
    struct tally *tally = tallies.lookup(&index);
    u64 *head = heads.lookup(&disk);
    u64 *mark = requeue_mark(key);
    if (op == NEITHER || !tally || !head || !mark)
        return 0;
    if (*mark == key) {
        *mark = 0;
        return 0;
    }

    u64 previous = __sync_lock_test_and_set(head, sector + sectors);
    if (previous) {
        u64 distance = sector < previous ? previous - sector : sector - previous;
        u32 bin = (sector < previous ? 64 : 0) + bit_length(distance);
        tally->seeks[op][bin % 128]++;
        tally->seek_sectors += distance;
    }
    u64 bin = sector >> OFFSET_SHIFT;
    tally->offsets[op][bin < 255 ? bin : 255]++;
    tally->sectors[op] += sectors;
    if (op == READ)
        tally->read_blocks += (sectors + 7) / 8;
    return 0;
}
