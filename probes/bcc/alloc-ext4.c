// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Where does the ext4 driver put new inodes and blocks, and what does it free?
//
// It records what linux/alloc-ext4.bt does.
//
//     python3 tracer.py alloc-ext4.c $((MAJOR << 20 | MINOR)) BLOCK_BYTES CLUSTER_BYTES
//
// probe: alloc
// backend: bcc
// filesystems: ext2 ext3 ext4
// params: dev block_bytes cluster_bytes
// needs: served_by_ext4

#include "alloc.h"

#define EXT4_MB_HINT_DATA 0x20

// By thread: the directory that it has just made, until that gets its first block.
BPF_TABLE("lru_hash", u32, u64, new_directories, 4096);

EVENT(ext4, ext4_allocate_inode)
{
    if (args->dev != DEV)
        return 0;
    u32 thread = current_thread();
    u64 ino = args->ino;
    if (args->mode >> 12 == TYPE_DIR)
        new_directories.update(&thread, &ino);
    send_inode(NEW_INODE, ino, args->dir, args->mode >> 12);
    return 0;
}

// Of the blocks that are not a file's data, indirect ones have logical block 0. So does a
// directory's first block, which is known by following its new inode in the same thread.
EVENT(ext4, ext4_allocate_blocks)
{
    if (args->dev != DEV || !args->block)
        return 0;
    u32 thread = current_thread();
    u64 *directory = new_directories.lookup(&thread);
    bool of_directory = args->logical || (directory && *directory == args->ino);
    if (directory)
        new_directories.delete(&thread);
    struct record record;
    begin(&record, NEW_BLOCKS);
    record.ino = args->ino;
    record.type = args->flags & EXT4_MB_HINT_DATA ? TYPE_FILE :
                  of_directory ? TYPE_DIR : TYPE_INDIRECT;
    record.logical = (u64)args->logical * BLOCK_BYTES;
    record.offset = args->block * BLOCK_BYTES;
    record.length = (u64)args->len * CLUSTER_BYTES;
    record.goal = args->goal * BLOCK_BYTES;
    send(&record);
    return 0;
}

EVENT(ext4, ext4_free_blocks)
{
    if (args->dev != DEV)
        return 0;
    struct record record;
    begin(&record, FREED_BLOCKS);
    record.ino = args->ino;
    record.offset = args->block * BLOCK_BYTES;
    record.length = (u64)args->count * BLOCK_BYTES;
    send(&record);
    return 0;
}

EVENT(ext4, ext4_free_inode)
{
    if (args->dev == DEV)
        send_inode(FREED_INODE, args->ino, UNKNOWN, args->mode >> 12);
    return 0;
}
