// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Who misses the name cache on XFS, and on what name? For kernels that allow only tracepoints.
//
// It records what linux/names-xfs.bt does.
//
//     python3 tracer.py names-xfs.c $((MAJOR << 20 | MINOR))    # of the mount
//
// probe: names
// backend: bcc
// mode: full summary
// tier: 3
// filesystems: xfs
// params: dev
// lacks: names.hits no tracepoint sees a hit
// lacks: names.negative_hits no tracepoint sees a hit
// lacks: names.dotdot_steps no tracepoint sees a ".." step
// lacks: names.absent_misses XFS's tracepoint has no result
// lacks: names.miss_seconds XFS's tracepoint has no duration

#include "miss.h"

EVENT(xfs, xfs_lookup)
{
    if (args->dev != DEV)
        return 0;
    struct record record;
    u16 name_offset = args->name;  // A string's field holds its place in the event.
    begin(&record, args->dp_ino, (u64)args + name_offset, args->namelen);
    send(&record);
    return 0;
}
