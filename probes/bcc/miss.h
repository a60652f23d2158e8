// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// The record of a name-cache miss.

#include "kernel.h"

#define PARENT_NAME_BYTES 64

// A `miss+` record of docs/line-protocol.md. The name is last, so that its unused part can be cut.
struct record {
    s64 time;
    u64 parent;
    u64 ino;
    s64 latency;
    u32 pid;
    u8 name_bytes;
    u8 parent_name_bytes;
    u16 padding;
    char comm[16];
    char parent_name[PARENT_NAME_BYTES];
    char name[256];
};

#include "rings.h"

// Start a record of the current process. `name` is the address of the name in the kernel.
static __always_inline void begin(struct record *record, u64 parent, u64 name, u8 name_bytes)
{
    __builtin_memset(record, 0, sizeof(*record));
    record->time = bpf_ktime_get_boot_ns();
    record->parent = parent;
    record->ino = record->latency = UNKNOWN;
    record->pid = current_pid();
    record->name_bytes = name_bytes;
    bpf_get_current_comm(record->comm, sizeof(record->comm));
    bpf_probe_read_kernel(record->name, name_bytes, (void *)name);
}
