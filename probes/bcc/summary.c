// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// How far apart are the requests to the disks, where do they go, and who makes them?
//
// The counters are per CPU, and double-buffered. summary_counters.py swaps the buffers, then reads
// and clears the idle one through mmap. That avoids bpf() calls, during which probes are skipped.
//
//     python3 tracer.py summary.c $((MAJOR << 20 | MINOR)) DISK_BYTES    # of the whole disk
//
// probe: io
// backend: bcc
// mode: summary
// params: queues disk_bytes
// lacks: io.flushes summary mode does not count them, so its modelled time leaves them out
// fallback: RAW_TRACEPOINTS

#include "kernel.h"
#include "requests.h"

#define MARK_BITS 14
#define PROCESS_SLOTS_TRIED 8

// summary_counters.py reads these layouts. Each first index is OP_READ or OP_WRITE.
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

// The keys of some requests, by their hash. A request that is issued again must count once.
struct marks {
    u64 requeued;
    u64 issued;  // Only for ordinary tracepoints, which do not tell whether a requeue follows one.
};

BPF_ARRAY(marks, struct marks, 1 << MARK_BITS);

// Return the index of this CPU's counters in the active buffer.
static __always_inline u32 active_index(void)
{
    u32 first = 0;
    u64 *count = swaps.lookup(&first);
    return (count ? *count % 2 : 0) * CPUS + bpf_get_smp_processor_id();
}

static __always_inline bool moves_data(struct request_event *event)
{
    return event->sectors && event->op <= OP_WRITE;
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

static __always_inline struct marks *marks_of(u64 key)
{
    u32 index = hash_bits(key, MARK_BITS);
    return marks.lookup(&index);
}

static __always_inline void on_queue(struct request_event *event, struct submitter *submitter)
{
    u32 index = active_index();
    struct processes *table = processes.lookup(&index);
    if (!table || !moves_data(event))
        return;
#if !RAW_TRACEPOINTS
    struct marks *mark = marks_of(event->key);
    if (mark && mark->issued == event->key)
        mark->issued = 0;  // That was an earlier request for the same sector.
#endif
    u64 *comm = submitter->comm;
    u32 start = hash_bits(comm[0] + 31 * comm[1], 8);
#pragma unroll
    for (int step = 0; step < PROCESS_SLOTS_TRIED; step++) {
        struct process *entry = &table->named[(start + step) % 256];
        if (entry->requests == 0 || (entry->comm[0] == comm[0] && entry->comm[1] == comm[1])) {
            entry->comm[0] = comm[0];
            entry->comm[1] = comm[1];
            entry->requests++;
            return;
        }
    }
    table->others++;
}

static __always_inline void on_requeue(u64 key)
{
    struct marks *mark = marks_of(key);
    if (mark && (RAW_TRACEPOINTS || mark->issued == key))
        mark->requeued = key;
}

static __always_inline void on_issue(struct request_event *event)
{
    u32 disk = event->disk, index = active_index() * DISKS + disk;
    struct disk_counts *counts = disk_counts.lookup(&index);
    u64 *head = heads.lookup(&disk);
    struct marks *mark = marks_of(event->key);
    if (!counts || !head || !mark)
        return;
    if (mark->requeued == event->key) {
        mark->requeued = 0;
        return;
    }
    if (!moves_data(event))
        return;
    if (!RAW_TRACEPOINTS)
        mark->issued = event->key;

    u64 sector = event->sector, sectors = event->sectors;
    u32 op = event->op == OP_WRITE;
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
    if (op == OP_READ)
        counts->read_blocks += (sectors + 7) / 8;
}

#if RAW_TRACEPOINTS
#include "requests-raw.h"
#else
#include "requests-ordinary.h"
#endif
