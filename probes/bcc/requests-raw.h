// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Following requests through raw tracepoints, for which the kernel prepares no event. A request is
// known by its address, and until it is issued by that of its first bio.

#define OP_MASK 0xff
#define HAS_BIT(flags, bit) ((flags) >> (bit) & 1)
#define MQ_RQ_IDLE 0  // The state of a request that the driver has not started.

#define ROOT_CGROUP 1

// The verifier allows no hashing of a pointer, but takes its negation for a plain number.
static __always_inline u64 key_of(u64 address)
{
    u64 key = -address;
    asm volatile("" : "+r"(key));
    return key;
}

#if NAME_FILES
#include "files.h"
#endif

static __always_inline int index_of_gendisk(u64 disk)
{
    return disk_index(LOAD32(gendisk, major, disk) << 20 | LOAD32(gendisk, first_minor, disk));
}

static __always_inline u64 id_of(u64 cgroup)
{
    u64 node = cgroup ? LOAD64(cgroup, kn, cgroup) : 0;
    return node ? LOAD64(kernfs_node, id, node) : ROOT_CGROUP;
}

// Return the ID of the cgroup that a new request is for. Kernel threads are in the root cgroup, and
// write back pages for others, so there the bio is asked.
static __always_inline u64 cgroup_of(u64 task, u64 bio)
{
    u64 cgroups = LOAD64(task_struct, cgroups, task);
    u64 own = id_of(cgroups ? LOAD64(css_set, dfl_cgrp, cgroups) : 0);
#if BIOS_HAVE_CGROUPS
    if (own == ROOT_CGROUP) {
        u64 blkcg = LOAD64(blkcg_gq, blkcg, LOAD64(bio, bi_blkg, bio));
        return id_of(LOAD64(cgroup_subsys_state, cgroup, blkcg + OFFSET(blkcg, css)));
    }
#endif
    return own;
}

static __always_inline u8 op_of(u32 flags)
{
    u32 op = flags & OP_MASK;
    if (op == CONSTANT(REQ_OP_READ))
        return OP_READ;
    if (op == CONSTANT(REQ_OP_WRITE) || op == CONSTANT(REQ_OP_ZONE_APPEND))
        return OP_WRITE;
    if (op == CONSTANT(REQ_OP_FLUSH))
        return OP_FLUSH;
    if (op == CONSTANT(REQ_OP_DISCARD) || op == CONSTANT(REQ_OP_SECURE_ERASE))
        return OP_DISCARD;
    return op == CONSTANT(REQ_OP_WRITE_ZEROES) ? OP_ZERO : OP_OTHER;
}

static __always_inline u8 flags_of(u32 flags)
{
    return HAS_BIT(flags, CONSTANT(__REQ_META)) * METADATA |
           HAS_BIT(flags, CONSTANT(__REQ_SYNC)) * SYNC |
           HAS_BIT(flags, CONSTANT(__REQ_RAHEAD)) * READAHEAD |
           HAS_BIT(flags, CONSTANT(__REQ_FUA)) * FUA;
}

static __always_inline int queue_bio(u64 bio)
{
    int disk = index_of_gendisk(LOAD64(block_device, bd_disk, LOAD64(bio, bi_bdev, bio)));
    if (disk < 0)
        return 0;
    u32 flags = LOAD32(bio, bi_opf, bio);
    struct request_event event = {
        .queued_key = key_of(bio),
        .sectors = LOAD32(bvec_iter, bi_size, bio + OFFSET(bio, bi_iter)) >> 9,
        .disk = disk,
        .op = op_of(flags),
        .flags = flags_of(flags) | HAS_BIT(flags, CONSTANT(__REQ_PREFLUSH)) * PREFLUSH,
    };
    u64 task = (u64)bpf_get_current_task_btf();
    struct submitter submitter = {
        .comm = {LOAD64(task_struct, comm, task), LOAD64(task_struct, comm, task + 8)},
        .cgroup = cgroup_of(task, bio),
        .pid = LOAD32(task_struct, tgid, task),
    };
#if NAME_FILES
    if (event.op <= OP_WRITE && event.sectors)
        submitter.file = file_of(bio, &event, task);
#endif
    on_queue(&event, &submitter);
    return 0;
}

TYPED_EVENT(block_getrq)
{
    return queue_bio(arguments[0]);
}

TYPED_EVENT(block_rq_issue)
{
    u64 request = arguments[0];
    int disk = index_of_gendisk(LOAD64(request_queue, disk, LOAD64(request, q, request)));
    if (disk < 0)
        return 0;
    u32 flags = LOAD32(request, cmd_flags, request);
    struct request_event event = {
        .key = key_of(request),
        .queued_key = key_of(LOAD64(request, bio, request)),
        .disk = disk,
        .op = op_of(flags),
        .flags = flags_of(flags),
    };
    // The data of other commands, such as SMART's, has no place on the disk.
    if (event.op != OP_FLUSH && event.op != OP_OTHER) {
        event.sector = LOAD64(request, __sector, request);
        event.sectors = LOAD32(request, __data_len, request) >> 9;
    }
    on_issue(&event);
    return 0;
}

// SCSI, MMC and NVMe can hand a request back before they start it, and so before its issue.
TYPED_EVENT(block_rq_requeue)
{
    u64 request = arguments[0];
    if (LOAD32(request, state, request) != MQ_RQ_IDLE)
        on_requeue(key_of(request));
    return 0;
}

// The bio becomes the first of a request that is already queued.
TYPED_EVENT(block_bio_frontmerge)
{
    return queue_bio(arguments[0]);
}

// A driver may complete a request in parts. The request still has the length from before this one.
TYPED_EVENT(block_rq_complete)
{
    u64 request = arguments[0];
    u8 status = arguments[1];
    u32 bytes = arguments[2];
    if (bytes >= LOAD32(request, __data_len, request))
        on_complete(key_of(request), status != 0);
    return 0;
}
