// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Reading the kernel's structures and events without its headers, so that those of any kernel will
// do. program.py finds each use of these macros, and defines what it needs for the running kernel.

// From the kernel's BTF: a member's offset, an enumerator's value, and a function's parameter count.
#define OFFSET(type, member) OFFSET_##type##_##member
#define CONSTANT(name) CONSTANT_##name
#define PARAMETERS(function) PARAMETERS_##function

// Whether the kernel has a raw tracepoint. It is for #if.
#define HAS_EVENT(name) HAS_EVENT_##name

// The member of the structure at `address`. They are 0 if that cannot be read.
#define READ64(type, member, address) read64((address) + OFFSET(type, member))
#define READ32(type, member, address) read32((address) + OFFSET(type, member))

// The program for a raw tracepoint. The kernel knows the types of its `arguments`,
#define TYPED_EVENT(name) int typed__##name(u64 *arguments)
// so it can load their members, and those of what they point to, which is far cheaper than a read.
#define LOAD64(type, member, address) (*(volatile u64 *)((address) + OFFSET(type, member)))
#define LOAD32(type, member, address) (*(volatile u32 *)((address) + OFFSET(type, member)))

// The program for an ordinary tracepoint. Its `args` has the fields of the event's format file.
#define EVENT(group, name) int tracepoint__##group##__##name(struct event_##name *args)

#define UNKNOWN (-1)

static __always_inline u64 read64(u64 address)
{
    u64 value;
    bpf_probe_read_kernel(&value, sizeof(value), (void *)address);
    return value;
}

static __always_inline u32 read32(u64 address)
{
    u32 value;
    bpf_probe_read_kernel(&value, sizeof(value), (void *)address);
    return value;
}

static __always_inline u32 current_pid(void)
{
    return bpf_get_current_pid_tgid() >> 32;
}

static __always_inline u32 current_thread(void)
{
    return bpf_get_current_pid_tgid();
}

// Return a hash that is `bits` wide. Fibonacci hashing spreads evenly spaced numbers well.
static __always_inline u32 hash_bits(u64 word, int bits)
{
    return word * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}
