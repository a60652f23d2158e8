// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// The life of a disk request, as tracking.h sees it. That defines the functions below, and then
// includes requests-raw.h or requests-ordinary.h, whose probes call them.

// The numbers of docs/line-protocol.md.
enum op { OP_READ, OP_WRITE, OP_FLUSH, OP_DISCARD, OP_ZERO, OP_OTHER };
enum flag { METADATA = 1, SYNC = 2, READAHEAD = 4, FAILED = 8, FUA = 16 };
#define PREFLUSH 64  // It asks for a flush first. Only a request that is being queued has it.

struct request_event {
    u64 key;         // The same from its issue to its completion. It is never 0 or 1.
    u64 queued_key;  // The same when it is queued and when it is issued.
    u64 sector;
    u32 sectors;
    int disk;  // An index, from 0 to DISKS - 1.
    u8 op;
    u8 flags;
};

struct submitter {
    u64 comm[2];  // What follows its NUL is arbitrary.
    u32 cgroup;
    u32 file;
    u32 pid;
};

// A process makes a new request. The issue often runs later, in a kworker.
static __always_inline void on_queue(struct request_event *event, struct submitter *submitter);
// The request goes to the driver: for the first time, or again after on_requeue.
static __always_inline void on_issue(struct request_event *event);
// The driver hands it back.
static __always_inline void on_requeue(u64 key);
// It is called for the requests of every disk.
static __always_inline void on_complete(u64 key, bool failed);

// FOR_EACH_QUEUE(X) is X(dev, index, id) for each device whose requests are traced. It has the index
// and the ID of its disk, which differ from its own if it is one of several paths to that disk.
#define INDEX_IF_DEV(number, index, id) if (dev == number) return index;
#define ID_IF_INDEX(number, index, id) if (disk == index) return id;

// Return the index of a device's disk, or -1 if it is not traced.
static __always_inline int disk_index(u32 dev)
{
    FOR_EACH_QUEUE(INDEX_IF_DEV)
    return -1;
}

static __always_inline u32 disk_id(int disk)
{
    FOR_EACH_QUEUE(ID_IF_INDEX)
    return 0;
}
