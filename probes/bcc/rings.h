// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Sending records to rings.py, which maps the rings and empties them on a timer. That needs no
// wake-up and no lock, and so costs less than a BPF ring buffer. Define `struct record` first.
//
// Each CPU has a ring. On a host with more than RINGS CPUs some share one, which bounds the memory.

#define RING_RECORDS (RING_BYTES / sizeof(struct record))
// Records that are kept spare, as senders that test for room at the same moment may each take one.
#define RING_MARGIN 256

struct cursors {
    u64 reserved;   // Records begun.
    u64 written;    // Records finished. While it equals `reserved`, all of them are whole.
    u64 taken;      // Records that rings.py has read.
    u64 lost;       // Records that found the ring full,
    u64 lost_from;  // and the times of the first and the last since rings.py cleared them.
    u64 lost_to;
    u64 padding[2];  // To a cache line.
};

BPF_F_TABLE("array", u32, struct record, records, RINGS * RING_RECORDS, BPF_F_MMAPABLE);
BPF_F_TABLE("array", u32, struct cursors, cursors, RINGS, BPF_F_MMAPABLE);

static __always_inline void send(struct record *record)
{
    u32 ring = bpf_get_smp_processor_id() % RINGS;
    struct cursors *cursor = cursors.lookup(&ring);
    if (!cursor)
        return;
    if (cursor->reserved - cursor->taken >= RING_RECORDS - RING_MARGIN) {
        if (!cursor->lost_from || record->time < cursor->lost_from)
            cursor->lost_from = record->time;
        cursor->lost_to = bpf_ktime_get_boot_ns();
        __sync_fetch_and_add(&cursor->lost, 1);
        return;
    }
    u32 index = ring * RING_RECORDS + __sync_fetch_and_add(&cursor->reserved, 1) % RING_RECORDS;
    struct record *place = records.lookup(&index);
    if (place)
        __builtin_memcpy(place, record, sizeof(*place));
    __sync_fetch_and_add(&cursor->written, 1);
}
