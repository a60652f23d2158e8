// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Sending allocations, for the programs of each file system. These use ordinary tracepoints, whose
// fields keep their names across kernels, and whose cost is small beside that of an allocation.

#include "kernel.h"

// The numbers of docs/line-protocol.md. A type is a file mode shifted right by 12.
enum event { NEW_INODE, NEW_BLOCKS, MOVED_BLOCKS, FREED_BLOCKS, FREED_INODE };
enum type { TYPE_INDIRECT = 0, TYPE_DIR = 4, TYPE_FILE = 8, TYPE_SYMLINK = 10 };

// An `alloc+` record. Places and lengths are bytes.
struct record {
    s64 time;
    u64 ino;
    u64 parent;
    s64 logical;
    s64 offset;
    s64 length;
    s64 goal;
    u32 pid;
    u8 event;
    char type;
    u16 padding;
    char comm[16];
};

#include "rings.h"

// Start a record of the current process, with all else unknown.
static __always_inline void begin(struct record *record, enum event event)
{
    __builtin_memset(record, UNKNOWN, sizeof(*record));
    record->time = bpf_ktime_get_boot_ns();
    record->pid = current_pid();
    record->event = event;
    bpf_get_current_comm(record->comm, sizeof(record->comm));
}

static __always_inline void send_inode(enum event event, u64 ino, u64 parent, s8 type)
{
    struct record record;
    begin(&record, event);
    record.ino = ino;
    record.parent = parent;
    record.type = type;
    send(&record);
}
