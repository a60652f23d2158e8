// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// How far apart are the requests to the disks, how long do they take, and whom are they for?
//
// The counters are per CPU, and double-buffered. summary_counters.py swaps the buffers, then reads
// and clears the idle one through mmap. That avoids bpf() calls, during which probes are skipped.
// Only a request that is the slowest so far in its buffer is sent as a record.
//
//     python3 tracer.py summary.c $((MAJOR << 20 | MINOR)) DISK_BYTES '' summary
//
// probe: io
// backend: bcc
// mode: summary
// params: queues disk_bytes mounts mode
// fallback: NAME_FILES RAW_TRACEPOINTS

#include "tracking.h"

#define LATENCY_BINS 160  // Four for each power of two.
#define CONSUMER_BITS 9
#define SLOTS_TRIED 4

// summary_counters.py reads these layouts. Each first index is an op.
struct disk_counts {
    u64 seeks[2][128];  // By the distance's length in bits, plus 64 for a seek backwards.
    u64 offsets[2][256];
    u64 sectors[2];
    u64 read_blocks;  // Of 4 KiB.
    u64 seek_sectors;
    u64 flushes;
    u64 latencies[3][LATENCY_BINS];
    u64 waited[3];
    u64 longest[3];
};

// The requests to one disk of one process, or else for one file.
struct consumer {
    u64 key;
    u32 requests;
    u32 disk;
    u32 sectors[2];
    u64 waited;
    u64 comm[2];
    u32 pid;
    u32 cgroup;
    u64 file;
};

// Hash tables. The first slot takes the requests that find no other.
struct consumers {
    struct consumer slots[1 << CONSUMER_BITS];
};

// `sum` loses the time at which the disk gets busy, and gains that at which it gets idle.
struct busy {
    s64 sum;
    s64 requests;
    u64 padding[6];  // To a cache line.
};

BPF_F_TABLE("array", u32, u64, swaps, 1, BPF_F_MMAPABLE);  // Its parity is the active buffer.
BPF_F_TABLE("array", u32, struct disk_counts, disk_counts, 2 * CPUS * DISKS, BPF_F_MMAPABLE);
BPF_F_TABLE("array", u32, struct consumers, processes, 2 * CPUS, BPF_F_MMAPABLE);
BPF_F_TABLE("array", u32, struct consumers, files, 2 * CPUS, BPF_F_MMAPABLE);
BPF_F_TABLE("array", u32, struct busy, busy, DISKS, BPF_F_MMAPABLE);
BPF_ARRAY(heads, u64, DISKS);  // Where each disk's last request ended; 0 before the first.

// Return the index of this CPU's counters in the active buffer.
static __always_inline u32 active_index(void)
{
    u32 first = 0;
    u64 *count = swaps.lookup(&first);
    return (count ? *count % 2 : 0) * CPUS + bpf_get_smp_processor_id();
}

static __always_inline bool moves_data(struct record *record)
{
    return record->sectors && record->op <= OP_WRITE;
}

// Return OP_READ or OP_WRITE. Linux 6.1's verifier cannot follow a comparison here, but can a mask.
static __always_inline u64 data_op(struct record *record)
{
    u64 op = record->op;
    asm volatile("" : "+r"(op));
    return op & 1;
}

// A write with no sectors only asks for a flush.
static __always_inline bool is_flush(struct record *record)
{
    return record->op == OP_FLUSH || (!record->sectors && record->op <= OP_WRITE);
}

// Return the number of bits that `value` needs: 0 for 0. It has no branch for the verifier to try.
static __always_inline u64 bit_length(u64 value)
{
    u64 bits = 0;
#pragma unroll
    for (int step = 32; step; step /= 2) {
        u64 above = -(value >> step);
        asm volatile("" : "+r"(above));
        u64 shift = (above >> 63) * step;
        value >>= shift;
        bits += shift;
    }
    return bits + value;
}

// Return `index`, or the last below `count`, in a way that the verifier can follow.
static __always_inline u64 below(u64 index, u64 count)
{
    asm volatile("" : "+r"(index));
    return index < count ? index : count - 1;
}

static __always_inline void on_start(struct record *record)
{
    u32 disk = record->disk_index, index = active_index() * DISKS + disk;
    struct disk_counts *counts = disk_counts.lookup(&index);
    struct busy *time = busy.lookup(&disk);
    u64 *head = heads.lookup(&disk);
    if (!counts || !time || !head)
        return;
    if (__sync_fetch_and_add(&time->requests, 1) == 0)
        __sync_fetch_and_add(&time->sum, -record->time);
    counts->flushes += is_flush(record);
    if (!moves_data(record))
        return;

    u64 sector = record->sector, sectors = record->sectors, op = data_op(record);
    u64 previous = __sync_lock_test_and_set(head, sector + sectors);
    if (previous) {
        u64 distance = sector < previous ? previous - sector : sector - previous;
        counts->seeks[op][((sector < previous ? 64 : 0) + bit_length(distance)) % 128]++;
        counts->seek_sectors += distance;
    }
    counts->offsets[op][below(sector >> OFFSET_SHIFT, 256)]++;
    counts->sectors[op] += sectors;
    if (op == OP_READ)
        counts->read_blocks += (sectors + 7) / 8;
}

// Count a read or a write under `key`, and return its slot.
static __always_inline struct consumer *count_for(struct consumers *table, u64 key, struct record *record)
{
    if (!table)
        return NULL;
    key = (key + record->disk) * 0x9e3779b97f4a7c15ULL | 1;
    struct consumer *slot = &table->slots[0];
#pragma unroll
    for (int step = 0; step < SLOTS_TRIED; step++) {
        u64 index = (key >> (64 - CONSUMER_BITS)) + step;
        struct consumer *tried = &table->slots[index % (1 << CONSUMER_BITS)];
        if (tried != &table->slots[0] && (!tried->key || tried->key == key)) {
            slot = tried;
            break;
        }
    }
    slot->key = key;
    slot->disk = record->disk;
    slot->requests++;
    slot->sectors[data_op(record)] += record->sectors;
    slot->waited += record->latency == UNKNOWN ? 0 : record->latency;
    return slot;
}

static __always_inline void count_consumers(struct record *record, u32 index)
{
    u64 key = ((u64)record->cgroup << 32 | record->pid) * 31 + record->comm[0] * 961 + record->comm[1];
    struct consumer *slot = count_for(processes.lookup(&index), key << 1 ^ key >> 31, record);
    if (slot) {
        slot->pid = record->pid;
        slot->cgroup = record->cgroup;
        slot->comm[0] = record->comm[0];
        slot->comm[1] = record->comm[1];
    }
    slot = record->file ? count_for(files.lookup(&index), (u64)record->file << 32, record) : NULL;
    if (slot)
        slot->file = record->file;
}

static __always_inline void on_done(struct record *record)
{
    u32 disk = record->disk_index, buffer = active_index(), index = buffer * DISKS + disk;
    struct disk_counts *counts = disk_counts.lookup(&index);
    struct busy *time = busy.lookup(&disk);
    if (!counts || !time)
        return;
    bool is_timed = record->latency != UNKNOWN;
    if (__sync_fetch_and_add(&time->requests, -1) == 1)
        __sync_fetch_and_add(&time->sum, is_timed ? record->time + record->latency : bpf_ktime_get_boot_ns());
    if (moves_data(record))
        count_consumers(record, buffer);
    if (!is_timed || !(moves_data(record) || is_flush(record)))
        return;

    u64 latency = record->latency | 4, op = is_flush(record) ? OP_FLUSH : data_op(record);
    u64 shift = bit_length(latency) - 3;
    counts->latencies[op][below(4 * shift + (latency >> shift) % 4, LATENCY_BINS)]++;
    counts->waited[op] += record->latency;
    if (latency > counts->longest[op]) {
        counts->longest[op] = latency;
        send(record);
    }
}
