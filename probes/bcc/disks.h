// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Shared by the bcc programs. They read tracepoint fields and never a kernel structure, so the
// headers of any kernel will do. tracer.py defines FOR_EACH_DISK(X) as X(index, dev) for each disk.

#define RETURN_IF_DISK(index, number) if (dev == number) return index;

// Return a disk's index among the traced ones, or -1.
static __always_inline int disk_index(u32 dev)
{
    FOR_EACH_DISK(RETURN_IF_DISK)
    return -1;
}

// Return a disk and a sector as one word, which is never 0.
static __always_inline u64 request_key(int disk, u64 sector)
{
    return sector << 12 | (disk + 1);
}

// Return a hash that is `bits` wide. Fibonacci hashing spreads evenly spaced sectors well.
static __always_inline u32 hash_bits(u64 word, int bits)
{
    return word * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}
