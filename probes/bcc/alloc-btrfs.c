// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Which inodes and data extents does btrfs make, and which extents does it drop?
//
// It records what linux/alloc-btrfs.bt does.
//
//     python3 tracer.py alloc-btrfs.c $((0xAABBCCDD))    # the first 8 digits of the UUID
//
// probe: alloc
// backend: bcc
// filesystems: btrfs
// params: fsid
// lacks: alloc.dirs btrfs's tracepoints give neither a new inode's type nor its parent
// lacks: alloc.freed_inodes btrfs has no tracepoint for them
// lacks: alloc.goals btrfs's tracepoints do not give the allocator's goal

#include "alloc.h"

#define BTRFS_DROP_DELAYED_REF 2
#define BTRFS_ADD_DELAYED_EXTENT 3
// These tracepoints have no device, so the file system is matched by the start of its UUID.
#define IS_TRACED(uuid) (((u32)uuid[0] << 24 | uuid[1] << 16 | uuid[2] << 8 | uuid[3]) == FSID)

EVENT(btrfs, btrfs_inode_new)
{
    if (IS_TRACED(args->fsid))
        send_inode(NEW_INODE, args->ino, UNKNOWN, UNKNOWN);
    return 0;
}

// A reflink, a split or a snapshot also adds references. Only the head tells that of a new extent.
BPF_HASH(new_extents, u64, u8);

EVENT(btrfs, add_delayed_ref_head)
{
    u64 extent = args->bytenr;
    u8 yes = 1;
    if (IS_TRACED(args->fsid) && args->is_data && args->action == BTRFS_ADD_DELAYED_EXTENT)
        new_extents.update(&extent, &yes);
    return 0;
}

EVENT(btrfs, add_delayed_data_ref)
{
    u64 extent = args->bytenr;
    if (!IS_TRACED(args->fsid))
        return 0;
    if (args->action != BTRFS_DROP_DELAYED_REF && new_extents.delete(&extent))
        return 0;
    struct record record;
    begin(&record, args->action == BTRFS_DROP_DELAYED_REF ? FREED_BLOCKS : NEW_BLOCKS);
    record.ino = args->owner;
    record.type = TYPE_FILE;
    record.logical = args->offset;
    record.offset = args->bytenr;
    record.length = args->num_bytes;
    send(&record);
    return 0;
}
