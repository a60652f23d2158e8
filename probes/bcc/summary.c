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
// The counters are per CPU, and double-buffered. summary_counters.py swaps the buffers, then reads
// and clears the idle one through mmap. That avoids bpf() calls, during which probes are skipped.

#include "disks.h"

#define READ 0
#define WRITE 1
#define NEITHER (-1)
#define REQUEUED_BITS 10
#define PROCESS_SLOTS_TRIED 8

// summary_counters.py reads these layouts. Each first index is READ or WRITE.
struct disk_counts {
    u64 seeks[2][128];  // By the distance's length in bits, plus 64 for a seek backwards.
    u64 offsets[2][256];
    u64 sectors[2];
    u64 read_blocks;  // Of 4 KiB.
    u64 seek_sectors;
};

struct process {
    u64 comm[2];
    u64 requests;
};

struct processes {
    struct process named[256];  // A hash table.
    u64 others;  // The requests of processes that found no slot in it.
};

BPF_F_TABLE("array", u32, u64, swaps, 1, BPF_F_MMAPABLE);  // Its parity is the active buffer.
BPF_F_TABLE("array", u32, struct disk_counts, disk_counts, 2 * CPUS * DISKS, BPF_F_MMAPABLE);
BPF_F_TABLE("array", u32, struct processes, processes, 2 * CPUS, BPF_F_MMAPABLE);
BPF_ARRAY(heads, u64, DISKS);  // Where each disk's last request ended; 0 before the first.
BPF_ARRAY(requeued, u64, 1 << REQUEUED_BITS);  // The keys of requeued requests, by their hash.

// Return the index of this CPU's counters in the active buffer.
static __always_inline u32 active_index(void)
{
    u32 first = 0;
    u64 *count = swaps.lookup(&first);
    return (count ? *count % 2 : 0) * CPUS + bpf_get_smp_processor_id();
}

// Return READ, WRITE or NEITHER for the first two letters of rwbs. FW is a write after a flush.
// WZ writes zeroes, and moves no data.
static __always_inline int direction(char first, char second)
{
    if (first == 'F')
        return second == 'W' ? WRITE : NEITHER;
    if (first == 'W')
        return second == 'Z' ? NEITHER : WRITE;
    return first == 'R' ? READ : NEITHER;
}

// Return the number of bits that `value` needs: 0 for 0.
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

// Return the word that holds `key` while that request is requeued.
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
    u32 index = active_index();
    struct processes *table = processes.lookup(&index);
    if (!table || direction(args->rwbs[0], args->rwbs[1]) == NEITHER)
        return 0;
    u64 comm[2] = {};
    bpf_get_current_comm(comm, sizeof(comm));
    u32 start = hash_bits(comm[0] + 31 * comm[1], 8);
#pragma unroll
    for (int step = 0; step < PROCESS_SLOTS_TRIED; step++) {
        struct process *entry = &table->named[(start + step) % 256];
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
    u32 index = active_index() * DISKS + disk;
    struct disk_counts *counts = disk_counts.lookup(&index);
    u64 *head = heads.lookup(&disk);
    u64 *mark = requeue_mark(key);
    if (op == NEITHER || !counts || !head || !mark)
        return 0;
    if (*mark == key) {
        *mark = 0;
        return 0;
    }

    u64 previous = __sync_lock_test_and_set(head, sector + sectors);
    if (previous) {
        u64 distance = sector < previous ? previous - sector : sector - previous;
        u32 bin = (sector < previous ? 64 : 0) + bit_length(distance);
        counts->seeks[op][bin % 128]++;
        counts->seek_sectors += distance;
    }
    u64 bin = sector >> OFFSET_SHIFT;
    counts->offsets[op][bin < 255 ? bin : 255]++;
    counts->sectors[op] += sectors;
    if (op == READ)
        counts->read_blocks += (sectors + 7) / 8;
    return 0;
}
