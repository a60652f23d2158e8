// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Who misses the name cache, on what name, and how long does the file system take to answer?
//
// It records what linux/names.bt does, which explains the probes.
//
//     python3 tracer.py names.c $((MAJOR << 20 | MINOR)) ext4_lookup    # as in /proc/self/mountinfo
//
// probe: names
// backend: bcc
// mode: full summary
// tier: 1 2
// filesystems: ext2 ext3 ext4 xfs btrfs zfs nfs nfs4
// params: dev lookup_functions
// needs: find_lookup_functions
// needs: drop_function lookup_fast names.hits names.negative_hits
// needs: drop_function handle_dots names.dotdot_steps

#include <uapi/linux/ptrace.h>
#include "miss.h"

#define LAST_DOTDOT 3
#define IS_ERROR(pointer) ((u64)(pointer) > -4096ULL)

struct question {
    struct record record;
    u64 dentry;
};

// By thread: the miss that it is waiting on.
BPF_HASH(asked, u32, struct question, 4096);

static __always_inline bool is_traced(u64 dentry)
{
    return READ32(super_block, s_dev, READ64(dentry, d_sb, dentry)) == DEV;
}

static __always_inline u64 ino_of(u64 dentry)
{
    return READ64(inode, i_ino, READ64(dentry, d_inode, dentry));
}

static __always_inline u64 name_of(u64 dentry)
{
    return READ64(qstr, name, dentry + OFFSET(dentry, d_name));
}

static __always_inline u32 name_bytes_of(u64 dentry)
{
    return READ32(qstr, len, dentry + OFFSET(dentry, d_name));
}

// Copy the start of a directory's name, and return how many bytes that is.
static __always_inline u8 copy_parent_name(char *to, u64 dentry)
{
    u64 bytes = name_bytes_of(dentry), name = name_of(dentry);
    if (bytes > PARENT_NAME_BYTES)
        bytes = PARENT_NAME_BYTES;
    bpf_probe_read_kernel(to, bytes, (void *)name);
    return bytes;
}

// For each of the lookup functions. NFS also opens a cached name through one, which is no miss.
int on_lookup(struct pt_regs *ctx)
{
    u64 dentry = PT_REGS_PARM2(ctx);
    if (!is_traced(dentry) || READ64(hlist_bl_node, pprev, dentry + OFFSET(dentry, d_hash)))
        return 0;
    u64 parent = READ64(dentry, d_parent, dentry);
    u32 thread = current_thread();
    struct question *earlier = asked.lookup(&thread), question;
    if (earlier && earlier->dentry == dentry)
        return 0;  // One of the functions has called another.
    if (earlier) {
        // The kernel skipped its return probe, as too many threads were waiting at once.
        earlier->record.time = bpf_ktime_get_boot_ns();
        send(&earlier->record);
    }
    question.dentry = dentry;
    begin(&question.record, ino_of(parent), name_of(dentry), name_bytes_of(dentry));
    question.record.parent_name_bytes = copy_parent_name(question.record.parent_name, parent);
    if (asked.update(&thread, &question))
        send(&question.record);  // There is no room to wait for the answer.
    return 0;
}

static __always_inline int answer(u64 ino)
{
    u32 thread = current_thread();
    struct question *question = asked.lookup(&thread);
    if (!question)
        return 0;
    struct record *record = &question->record;
    u64 now = bpf_ktime_get_boot_ns();
    record->ino = ino;
    record->latency = now - record->time;
    record->time = now;
    send(record);
    asked.delete(&thread);
    return 0;
}

int kprobe__d_splice_alias(struct pt_regs *ctx)
{
    u64 inode = PT_REGS_PARM1(ctx);
    if (!is_traced(PT_REGS_PARM2(ctx)))
        return 0;
    return answer(IS_ERROR(inode) ? UNKNOWN : inode ? READ64(inode, i_ino, inode) : 0);
}

// The answer was not cached: the lookup failed, or a case-folding directory lacks the name.
int on_lookup_return(struct pt_regs *ctx)
{
    return answer(PT_REGS_RC(ctx) ? UNKNOWN : 0);
}

// name_cache.py reads these layouts.
struct totals {
    u64 hits;
    u64 negative_hits;
    u64 dotdot_steps;
    u64 padding[5];  // To a cache line.
};

struct directory {
    u64 hits;
    u64 negative_hits;
    char name[PARENT_NAME_BYTES];
};

BPF_F_TABLE("array", u32, struct totals, totals, CPUS, BPF_F_MMAPABLE);
BPF_HASH(directories, u64, struct directory, 60000);  // Later ones count only in the totals.

static __always_inline struct totals *own_totals(void)
{
    u32 cpu = bpf_get_smp_processor_id();
    return totals.lookup(&cpu);
}

// Return the directory that a walk along a path has reached.
static __always_inline u64 directory_of(u64 nameidata)
{
    return READ64(path, dentry, nameidata + OFFSET(nameidata, path));
}

int kretfunc__lookup_fast(u64 *arguments)
{
    u64 found = arguments[PARAMETERS(lookup_fast)];
    if (!found || IS_ERROR(found) || !is_traced(found))
        return 0;
    u64 parent = directory_of(arguments[0]), ino = ino_of(parent);
    struct directory *directory = directories.lookup(&ino);
    if (!directory) {
        struct directory first = {};
        copy_parent_name(first.name, parent);
        directories.insert(&ino, &first);
        directory = directories.lookup(&ino);
    }
    bool exists = READ64(dentry, d_inode, found) != 0;
    struct totals *counts = own_totals();
    if (counts)
        __sync_fetch_and_add(exists ? &counts->hits : &counts->negative_hits, 1);
    if (directory)
        __sync_fetch_and_add(exists ? &directory->hits : &directory->negative_hits, 1);
    return 0;
}

int kfunc__handle_dots(u64 *arguments)
{
    struct totals *counts = own_totals();
    if (counts && (int)arguments[1] == LAST_DOTDOT && is_traced(directory_of(arguments[0])))
        __sync_fetch_and_add(&counts->dotdot_steps, 1);
    return 0;
}
