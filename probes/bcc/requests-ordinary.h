// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Following requests through ordinary tracepoints, for kernels that have no BTF. It costs more, and
// a request is known only by its disk and its first sector.

// A request with no sectors, such as a flush, is issued and completed under different ones.
static __always_inline u64 key_of(int disk, u64 sector, u32 sectors)
{
    return (sectors ? sector + 1 : 0) << 13 | (disk + 2);
}

// Set the op and the flags from blktrace's letters, the first of which is the lowest byte of `rwbs`.
static __always_inline void decode_rwbs(struct request_event *event, u64 rwbs)
{
    if ((u8)rwbs == 'F') {
        event->flags = PREFLUSH;
        rwbs >>= 8;
    }
    char first = rwbs, second = rwbs >> 8;
    bool is_append = first == 'Z' && second == 'A';
    // Write-zeroes is NS up to Linux 6.1.
    if ((first == 'W' && second == 'Z') || (first == 'N' && second == 'S' && event->sectors))
        event->op = OP_ZERO;
    else if (first == 'W' || is_append)
        event->op = OP_WRITE;
    else
        event->op = first == 'R' ? OP_READ : first == 'F' ? OP_FLUSH :
                    first == 'D' ? OP_DISCARD : OP_OTHER;
    rwbs >>= is_append ? 16 : 8;
#pragma unroll
    for (int step = 0; step < 5; step++) {
        char letter = rwbs;
        event->flags |= letter == 'M' ? METADATA : letter == 'S' ? SYNC :
                        letter == 'A' ? READAHEAD : letter == 'F' ? FUA : 0;
        rwbs = letter ? rwbs >> 8 : 0;
    }
}

// Fill in `event`, and return whether its disk is traced.
static __always_inline bool describe(struct request_event *event, u32 dev, u64 sector, u32 sectors,
                                     const void *letters)
{
    event->disk = disk_index(dev);
    if (event->disk < 0)
        return false;
    u64 rwbs;
    bpf_probe_read_kernel(&rwbs, sizeof(rwbs), letters);
    event->key = event->queued_key = key_of(event->disk, sector, sectors);
    event->sector = sectors ? sector : 0;
    event->sectors = sectors;
    decode_rwbs(event, rwbs);
    return true;
}

EVENT(block, block_getrq)
{
    struct request_event event = {};
    if (!describe(&event, args->dev, args->sector, args->nr_sector, args->rwbs))
        return 0;
    struct submitter submitter = {.cgroup = bpf_get_current_cgroup_id(), .pid = current_pid()};
    bpf_get_current_comm(submitter.comm, sizeof(submitter.comm));
    on_queue(&event, &submitter);
    return 0;
}

EVENT(block, block_rq_issue)
{
    struct request_event event = {};
    if (!describe(&event, args->dev, args->sector, args->nr_sector, args->rwbs))
        return 0;
    event.flags &= ~PREFLUSH;
    on_issue(&event);
    return 0;
}

// This also comes for a request that was handed back before its issue.
EVENT(block, block_rq_requeue)
{
    int disk = disk_index(args->dev);
    if (disk >= 0)
        on_requeue(key_of(disk, args->sector, args->nr_sector));
    return 0;
}

EVENT(block, block_rq_complete)
{
    int disk = disk_index(args->dev);
    if (disk >= 0)
        on_complete(key_of(disk, args->sector, args->nr_sector), args->error != 0);
    return 0;
}
