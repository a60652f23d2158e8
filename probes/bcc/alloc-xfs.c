// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Where does XFS put new inodes and blocks, and what does it free?
//
// It records what linux/alloc-xfs.bt does, which explains how the events of a thread are paired.
//
//     python3 tracer.py alloc-xfs.c $((MAJOR << 20 | MINOR)) BLOCKSIZE AGBLOCKS AGBLKLOG
//
// probe: alloc
// backend: bcc
// filesystems: xfs
// params: dev block_bytes ag_blocks ag_bits
// lacks: alloc.goals XFS's tracepoints do not give the allocator's goal

#include "alloc.h"

#define XFS_ALLOC_USERDATA 1
#define BMAP_ATTRFORK 0x100

// What a thread has begun. Each part is 0 while there is none.
struct progress {
    u64 type;  // Of the inode that it is making,
    u64 child;
    u64 parent;
    u32 group;  // The blocks that it was last given,
    u32 block;
    u32 blocks;
    u32 is_data;
    u64 inactive;  // and the inode that it is inactivating.
};

BPF_TABLE("lru_hash", u32, struct progress, threads, 16384);

// Return the current thread's progress, or NULL if it has none or `dev` is another file system.
static __always_inline struct progress *progress_on(u32 dev)
{
    u32 thread = current_thread();
    return dev == DEV ? threads.lookup(&thread) : NULL;
}

// The same, but a thread that has none is given one.
static __always_inline struct progress *start_on(u32 dev)
{
    u32 thread = current_thread();
    struct progress nothing = {};
    if (dev != DEV)
        return NULL;
    return threads.lookup_or_try_init(&thread, &nothing);
}

static __always_inline int expect_inode(u32 dev, enum type type)
{
    struct progress *progress = start_on(dev);
    if (progress) {
        progress->type = type;
        progress->child = 0;
    }
    return 0;
}

EVENT(xfs, xfs_create) { return expect_inode(args->dev, TYPE_FILE); }
EVENT(xfs, xfs_symlink) { return expect_inode(args->dev, TYPE_SYMLINK); }
// These add names too, so forget any create that failed before them.
EVENT(xfs, xfs_link) { return expect_inode(args->dev, 0); }
EVENT(xfs, xfs_rename) { return expect_inode(args->dev, 0); }

static __always_inline int add_name(u32 dev, u64 parent, u64 child)
{
    struct progress *progress = progress_on(dev);
    if (progress && progress->type) {
        progress->parent = parent;
        progress->child = child;
    }
    return 0;
}

EVENT(xfs, xfs_dir2_sf_addname) { return add_name(args->dev, args->ino, args->inumber); }
EVENT(xfs, xfs_dir2_block_addname) { return add_name(args->dev, args->ino, args->inumber); }
EVENT(xfs, xfs_dir2_leaf_addname) { return add_name(args->dev, args->ino, args->inumber); }
EVENT(xfs, xfs_dir2_node_addname) { return add_name(args->dev, args->ino, args->inumber); }

EVENT(xfs, xfs_dir2_sf_create)
{
    struct progress *progress = progress_on(args->dev);
    if (progress && progress->type)
        progress->type = TYPE_DIR;
    return 0;
}

EVENT(xfs, xfs_trans_commit)
{
    struct progress *progress = progress_on(args->dev);
    if (progress && progress->child) {
        send_inode(NEW_INODE, progress->child, progress->parent, progress->type);
        progress->type = progress->child = 0;
    }
    return 0;
}

static __always_inline int allocate(u32 dev, u32 group, u32 block, u32 blocks, u32 data_type)
{
    struct progress *progress = start_on(dev);
    if (progress) {
        progress->group = group;
        progress->block = block;
        progress->blocks = blocks;
        progress->is_data = data_type & XFS_ALLOC_USERDATA;
    }
    return 0;
}

#define ALLOCATION args->dev, args->agno, args->agbno, args->len, args->datatype
EVENT(xfs, xfs_alloc_exact_done) { return allocate(ALLOCATION); }
EVENT(xfs, xfs_alloc_size_done) { return allocate(ALLOCATION); }
EVENT(xfs, xfs_alloc_cur) { return allocate(ALLOCATION); }

static __always_inline s64 offset_of(u64 group, u64 block)
{
    return (group * AG_BLOCKS + block) * BLOCK_BYTES;
}

// Send the thread's new blocks if this mapping holds them.
static __always_inline int map_blocks(u32 dev, u64 ino, u64 logical, u64 start, u64 blocks, u32 state)
{
    struct progress *new = progress_on(dev);
    if (!new || !new->blocks)
        return 0;
    u64 first = (u64)new->group << AG_BITS | new->block;
    if (first < start || first >= start + blocks)
        return 0;
    struct record record;
    begin(&record, NEW_BLOCKS);
    record.ino = ino;
    record.type = new->is_data ? TYPE_FILE : state & BMAP_ATTRFORK ? TYPE_INDIRECT : TYPE_DIR;
    record.logical = (logical + first - start) * BLOCK_BYTES;
    record.offset = offset_of(new->group, new->block);
    record.length = (u64)new->blocks * BLOCK_BYTES;
    send(&record);
    new->blocks = 0;
    return 0;
}

#define MAPPING \
    args->dev, args->ino, args->startoff, args->startblock, args->blockcount, args->bmap_state
EVENT(xfs, xfs_bmap_post_update) { return map_blocks(MAPPING); }
EVENT(xfs, xfs_iext_insert) { return map_blocks(MAPPING); }

EVENT(xfs, xfs_free_extent)
{
    if (args->dev != DEV || args->resv)
        return 0;
    struct record record;
    begin(&record, FREED_BLOCKS);
    record.offset = offset_of(args->agno, args->agbno);
    record.length = (u64)args->len * BLOCK_BYTES;
    send(&record);
    return 0;
}

EVENT(xfs, xfs_inode_inactivating)
{
    struct progress *progress = start_on(args->dev);
    if (progress)
        progress->inactive = args->ino;
    return 0;
}

EVENT(xfs, xfs_iunlink_remove)
{
    struct progress *progress = progress_on(args->dev);
    if (progress && progress->inactive) {
        send_inode(FREED_INODE, progress->inactive, UNKNOWN, UNKNOWN);
        progress->inactive = 0;
    }
    return 0;
}
