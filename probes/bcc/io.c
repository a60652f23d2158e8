// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// io.c: which requests reach the disks, from whom, and how long do they take?
//
// probe: io
// backend: bcc
// params: disks
//
// A request's submitter, issue and completion are joined here in one record of a ring, which
// ring.py maps and empties on a timer. The ring is an array and not a BPF ring buffer, because a
// record is added at the issue and gets its latency later. So records leave in issue order, and if
// the kernel skips a completion's probe, only the latency is lost and not the request.

#include "disks.h"

#define PENDING 0
#define UNKNOWN (-1)
// Records that are kept spare, as CPUs that test for room at the same moment may each take one.
#define RING_MARGIN 4096

// A packed request of docs/line-protocol.md.
struct record {
    s64 time;
    s64 sector;
    s64 latency;  // Written last: a record that is not PENDING is complete.
    u32 dev;
    u32 sectors;
    u32 pid;
    s32 error;
    char rwbs[8];
    char comm[16];
};

struct cursors {
    u64 head;       // Records added.
    u64 tail;       // Records taken by ring.py.
    u64 lost;       // Requests that found the ring full,
    u64 lost_from;  // and the times of the first and the last since ring.py cleared them.
    u64 lost_to;
};

enum stage { FREE, QUEUED, ISSUED, REQUEUED };

// A request in flight. Slots form a two-way associative cache, which evicts by itself. A BPF hash
// map is slower, and would fill up with the requests that are merged and never issued.
struct slot {
    u64 key;
    u64 number;  // Its record's. Until the issue, the ring's head when it was queued: its age.
    u32 stage;
    u32 pid;
    char comm[16];
};

struct pair {
    struct slot ways[2];
};

BPF_F_TABLE("array", u32, struct record, ring, RING_RECORDS, BPF_F_MMAPABLE);
BPF_F_TABLE("array", u32, struct cursors, cursors, 1, BPF_F_MMAPABLE);
BPF_ARRAY(pairs, struct pair, 1 << SLOT_BITS);

static __always_inline struct cursors *get_cursors(void)
{
    u32 first = 0;
    return cursors.lookup(&first);
}

static __always_inline struct record *record_at(u64 number)
{
    u32 index = number % RING_RECORDS;
    return ring.lookup(&index);
}

static __always_inline struct pair *pair_of(u64 key)
{
    int index = hash_bits(key, SLOT_BITS);
    return pairs.lookup(&index);
}

// Return the slot of `key` at `stage`, or NULL. If both match, return the newer: the older may be
// left over from a request whose next event was skipped.
static __always_inline struct slot *find(struct pair *pair, u64 key, enum stage stage)
{
    struct slot *ways = pair->ways, *found = NULL;
    if (ways[0].key == key && ways[0].stage == stage)
        found = &ways[0];
    if (ways[1].key == key && ways[1].stage == stage && (!found || ways[1].number > ways[0].number))
        found = &ways[1];
    return found;
}

// Give a record its latency and its error, unless ring.py has already taken it.
static __always_inline void finish(struct cursors *cursor, u64 number, bool completed, s32 error)
{
    struct record *record = record_at(number);
    if (!record || number < cursor->tail)
        return;
    record->error = error;
    barrier();
    record->latency = completed ? (bpf_ktime_get_boot_ns() - record->time ?: 1) : UNKNOWN;
}

// Return a slot for a new request. If neither is free, evict the older request, which then has an
// unknown submitter or latency.
static __always_inline struct slot *claim(struct cursors *cursor, struct pair *pair, u64 key)
{
    struct slot *slot = &pair->ways[0];
    if (slot->stage != FREE && (slot[1].stage == FREE || slot[1].number < slot->number))
        slot++;
    if (slot->stage >= ISSUED)
        finish(cursor, slot->number, false, 0);
    slot->stage = QUEUED;
    slot->key = key;
    slot->number = cursor->head;
    return slot;
}

// This runs in the submitter, once for each new request. The issue often runs in a kworker.
TRACEPOINT_PROBE(block, block_getrq)
{
    int disk = disk_index(args->dev);
    if (disk < 0 || args->nr_sector == 0)
        return 0;
    u64 key = request_key(disk, args->sector);
    struct cursors *cursor = get_cursors();
    struct pair *pair = pair_of(key);
    if (!cursor || !pair)
        return 0;
    struct slot *slot = claim(cursor, pair, key);
    slot->pid = bpf_get_current_pid_tgid() >> 32;
    bpf_get_current_comm(slot->comm, sizeof(slot->comm));
    return 0;
}

TRACEPOINT_PROBE(block, block_rq_issue)
{
    int disk = disk_index(args->dev);
    if (disk < 0)
        return 0;
    u64 key = request_key(disk, args->sector);
    struct cursors *cursor = get_cursors();
    struct pair *pair = pair_of(key);
    if (!cursor || !pair)
        return 0;

    // A flush has no sectors and completes under another address, so it gets no slot.
    struct slot *slot = NULL;
    if (args->nr_sector) {
        slot = find(pair, key, REQUEUED);
        if (slot) {
            slot->stage = ISSUED;
            return 0;
        }
        slot = find(pair, key, QUEUED);
        if (!slot) {
            slot = claim(cursor, pair, key);
            slot->pid = UNKNOWN;
            __builtin_memset(slot->comm, 0, sizeof(slot->comm));
        }
    }

    u64 now = bpf_ktime_get_boot_ns();
    if (cursor->head - cursor->tail >= RING_RECORDS - RING_MARGIN) {
        cursor->lost_from = cursor->lost_from ?: now;
        cursor->lost_to = now;
        __sync_fetch_and_add(&cursor->lost, 1);
        if (slot)
            slot->stage = FREE;
        return 0;
    }
    u64 number = __sync_fetch_and_add(&cursor->head, 1);
    struct record *record = record_at(number);
    if (!record)
        return 0;
    record->latency = PENDING;
    record->time = now;
    record->sector = args->sector;
    record->dev = args->dev;
    record->sectors = args->nr_sector;
    __builtin_memcpy(record->rwbs, args->rwbs, sizeof(record->rwbs));
    if (!slot) {
        record->pid = UNKNOWN;
        finish(cursor, number, false, 0);
        return 0;
    }
    record->pid = slot->pid;
    __builtin_memcpy(record->comm, slot->comm, sizeof(record->comm));
    slot->number = number;
    slot->stage = ISSUED;
    return 0;
}

// The driver had no room. The request will be issued again, and must count once.
TRACEPOINT_PROBE(block, block_rq_requeue)
{
    int disk = disk_index(args->dev);
    if (disk < 0 || args->nr_sector == 0)
        return 0;
    u64 key = request_key(disk, args->sector);
    struct pair *pair = pair_of(key);
    struct slot *slot = pair ? find(pair, key, ISSUED) : NULL;
    if (slot)
        slot->stage = REQUEUED;
    return 0;
}

TRACEPOINT_PROBE(block, block_rq_complete)
{
    int disk = disk_index(args->dev);
    if (disk < 0 || args->nr_sector == 0)
        return 0;
    u64 key = request_key(disk, args->sector);
    struct cursors *cursor = get_cursors();
    struct pair *pair = pair_of(key);
    struct slot *slot = pair ? find(pair, key, ISSUED) : NULL;
    if (!cursor || !slot)
        return 0;
    finish(cursor, slot->number, true, args->error);
    slot->stage = FREE;
    return 0;
}
