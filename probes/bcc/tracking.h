// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Joining a request's submitter, issue and completion in one record, for io.c and summary.c. Each
// defines on_start and on_done. in_flight.py reads the table of requests that are under way.

#include "kernel.h"
#include "requests.h"

// An `io+` record of docs/line-protocol.md. It fills one cache line.
struct record {
    s64 time;
    s64 sector;
    union {
        s64 latency;
        u64 key;  // While it waits in a table.
    };
    u32 cgroup;
    u32 file;  // An ID of files.h, or 0.
    u32 disk;
    u32 sectors;
    u32 pid;
    u8 op;
    u8 flags;
    u16 requeued : 1;  // Readers skip these two.
    u16 disk_index : 15;
    u64 comm[2];
};

#include "rings.h"

// Each is called once for a request. At its end, its latency may be UNKNOWN.
static __always_inline void on_start(struct record *record);
static __always_inline void on_done(struct record *record);

// The tables are arrays of small buckets, as a BPF hash map takes a lock and is several times slower.
#define WAYS 4
#define BUCKET_BITS 13
enum key { FREE, BEING_FILLED };

struct bucket {
    struct record ways[WAYS];
};

// Requests that are queued and not yet issued, by queued_key. Only the submitter is filled in.
BPF_ARRAY(queued, struct bucket, 1 << BUCKET_BITS);
// Requests that are issued and not yet complete, by key.
BPF_F_TABLE("array", u32, struct bucket, in_flight, 1 << BUCKET_BITS, BPF_F_MMAPABLE);
// The kernel makes a flush itself, so it is charged to the last process that asked the disk for one.
BPF_ARRAY(flushers, struct record, DISKS);
BPF_PERCPU_ARRAY(untimed, struct record, 1);

static __always_inline struct bucket *queued_bucket(u64 key)
{
    u32 index = hash_bits(key, BUCKET_BITS);
    return queued.lookup(&index);
}

static __always_inline struct bucket *in_flight_bucket(u64 key)
{
    u32 index = hash_bits(key, BUCKET_BITS);
    return in_flight.lookup(&index);
}

static __always_inline struct record *find(struct bucket *bucket, u64 key)
{
#pragma unroll
    for (int way = 0; way < WAYS; way++) {
        if (bucket && bucket->ways[way].key == key)
            return &bucket->ways[way];
    }
    return NULL;
}

// Take a free record of `bucket`, or return NULL if it is full.
static __always_inline struct record *claim(struct bucket *bucket)
{
#pragma unroll
    for (int way = 0; way < WAYS; way++) {
        if (bucket && __sync_val_compare_and_swap(&bucket->ways[way].key, FREE, BEING_FILLED) == FREE)
            return &bucket->ways[way];
    }
    return NULL;
}

// End a request that is in flight, and free its place. Of two CPUs that try at once, one does.
static __always_inline void finish(struct record *waiting, u64 key, bool completed, bool failed)
{
    struct record record = *waiting;
    if (__sync_val_compare_and_swap(&waiting->key, key, FREE) != key)
        return;
    record.latency = completed ? bpf_ktime_get_boot_ns() - record.time : UNKNOWN;
    record.flags |= failed ? FAILED : 0;
    record.requeued = false;
    on_done(&record);
}

// Each of `to` and `from` is a record or a submitter.
#define COPY_SUBMITTER(to, from)     \
    ({                               \
        to->pid = from->pid;         \
        to->cgroup = from->cgroup;   \
        to->comm[0] = from->comm[0]; \
        to->comm[1] = from->comm[1]; \
    })

static __always_inline void on_queue(struct request_event *event, struct submitter *submitter)
{
    if (event->flags & (PREFLUSH | FUA)) {
        u32 disk = event->disk;
        struct record *flusher = flushers.lookup(&disk);
        if (flusher)
            COPY_SUBMITTER(flusher, submitter);
    }
    struct bucket *bucket = queued_bucket(event->queued_key);
    if (!bucket || !event->sectors)
        return;
#if !RAW_TRACEPOINTS
    // Its completion was skipped. Left there, it would take this request's requeue for its own.
    struct record *earlier = find(in_flight_bucket(event->key), event->key);
    if (earlier)
        finish(earlier, event->key, false, false);
#endif
    // A request that is merged into another is never issued, so a full bucket is mostly stale.
    struct record *record = find(bucket, event->queued_key) ?: claim(bucket);
    if (!record)
        record = &bucket->ways[bpf_get_prandom_u32() % WAYS];
    COPY_SUBMITTER(record, submitter);
    record->file = submitter->file;
    record->key = event->queued_key;
}

static __always_inline void take_submitter(struct record *record, struct request_event *event)
{
    u32 disk = event->disk;
    struct record *submitter = NULL;
    if (event->op == OP_FLUSH)
        submitter = flushers.lookup(&disk);
    else if (event->sectors)
        submitter = find(queued_bucket(event->queued_key), event->queued_key);
    if (submitter && (submitter->pid || submitter->comm[0]))
        COPY_SUBMITTER(record, submitter);
    if (submitter) {
        record->file = submitter->file;
        submitter->key = FREE;
    }
}

// End a request for which there is no room. It goes through a map, or else the verifier would know
// its disk, and check on_done once for each.
static __always_inline void finish_untimed(struct record *record)
{
    u32 first = 0;
    struct record *copy = untimed.lookup(&first);
    if (!copy)
        return;
    *copy = *record;
    copy->latency = UNKNOWN;
    barrier();
    on_done(copy);
}

static __always_inline void on_issue(struct request_event *event)
{
    struct bucket *bucket = in_flight_bucket(event->key);
    struct record *earlier = find(bucket, event->key);
    if (earlier && earlier->requeued) {
        earlier->requeued = false;
        return;
    }
    // The kernel skipped the earlier request's completion, as it would have interrupted a probe.
    if (earlier)
        finish(earlier, event->key, false, false);

    struct record record = {
        .time = bpf_ktime_get_boot_ns(),
        .sector = event->sector,
        .key = BEING_FILLED,
        .disk = disk_id(event->disk),
        .disk_index = event->disk,
        .sectors = event->sectors,
        .pid = UNKNOWN,
        .op = event->op,
        .flags = event->flags,
    };
    take_submitter(&record, event);
    on_start(&record);
    struct record *place = claim(bucket);
    if (!place) {
        finish_untimed(&record);
        return;
    }
    *place = record;
    barrier();
    place->key = event->key;
}

static __always_inline void on_requeue(u64 key)
{
    struct record *record = find(in_flight_bucket(key), key);
    if (record)
        record->requeued = true;
}

static __always_inline void on_complete(u64 key, bool failed)
{
    struct record *record = find(in_flight_bucket(key), key);
    if (record)
        finish(record, key, true, failed);
}

#if RAW_TRACEPOINTS
#include "requests-raw.h"
#else
#include "requests-ordinary.h"
#endif
