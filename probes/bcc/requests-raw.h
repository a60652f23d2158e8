// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Following requests through raw tracepoints, for which the kernel prepares no event. A request is
// known by its address, and until it is issued by that of its first bio.

// Each read of kernel memory is a call, so the start of a structure is copied at once.
#define BIO_HEAD_BYTES 64
#define REQUEST_HEAD_BYTES 96
#define COPIED(type, head, offset) (*(type *)((char *)head + (offset)))

#define OP_MASK 0xff
#define HAS_BIT(flags, bit) ((flags) >> (bit) & 1)
#define MQ_RQ_IDLE 0  // The state of a request that the driver has not started.

static __always_inline int index_of_gendisk(u64 gendisk)
{
    _Static_assert(OFFSET(gendisk, first_minor) == OFFSET(gendisk, major) + 4, "not adjacent");
    u32 number[2];
    bpf_probe_read_kernel(number, sizeof(number), (void *)(gendisk + OFFSET(gendisk, major)));
    return disk_index(number[0] << 20 | number[1]);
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
    u64 head[BIO_HEAD_BYTES / 8];
    bpf_probe_read_kernel(head, sizeof(head), (void *)bio);
    u64 device = COPIED(u64, head, OFFSET(bio, bi_bdev));
    int disk = index_of_gendisk(READ64(block_device, bd_disk, device));
    if (disk < 0)
        return 0;
    u32 flags = COPIED(u32, head, OFFSET(bio, bi_opf));
    struct request_event event = {
        .queued_key = bio,
        .bio = bio,
        .sectors = COPIED(u32, head, OFFSET(bio, bi_iter) + OFFSET(bvec_iter, bi_size)) >> 9,
        .disk = disk,
        .op = op_of(flags),
        .flags = flags_of(flags) | HAS_BIT(flags, CONSTANT(__REQ_PREFLUSH)) * PREFLUSH,
    };
    on_queue(&event);
    return 0;
}

RAW_TRACEPOINT_PROBE(block_getrq)
{
    return queue_bio(ctx->args[0]);
}

RAW_TRACEPOINT_PROBE(block_rq_issue)
{
    u64 request = ctx->args[0], head[REQUEST_HEAD_BYTES / 8];
    bpf_probe_read_kernel(head, sizeof(head), (void *)request);
    u64 queue = COPIED(u64, head, OFFSET(request, q));
    int disk = index_of_gendisk(READ64(request_queue, disk, queue));
    if (disk < 0)
        return 0;
    u32 flags = COPIED(u32, head, OFFSET(request, cmd_flags));
    u64 bio = COPIED(u64, head, OFFSET(request, bio));
    struct request_event event = {
        .key = request,
        .queued_key = bio,
        .bio = bio,
        .disk = disk,
        .op = op_of(flags),
        .flags = flags_of(flags),
    };
    // The data of other commands, such as SMART's, has no place on the disk.
    if (event.op != OP_FLUSH && event.op != OP_OTHER) {
        event.sector = COPIED(u64, head, OFFSET(request, __sector));
        event.sectors = COPIED(u32, head, OFFSET(request, __data_len)) >> 9;
    }
    on_issue(&event);
    return 0;
}

// SCSI, MMC and NVMe can hand a request back before they start it, and so before its issue.
RAW_TRACEPOINT_PROBE(block_rq_requeue)
{
    u64 request = ctx->args[0];
    if (READ32(request, state, request) != MQ_RQ_IDLE)
        on_requeue(request);
    return 0;
}

#ifdef FOLLOW_TO_COMPLETION
// The bio becomes the first of a request that is already queued.
RAW_TRACEPOINT_PROBE(block_bio_frontmerge)
{
    return queue_bio(ctx->args[0]);
}

// A driver may complete a request in parts. The request still has the length from before this one.
RAW_TRACEPOINT_PROBE(block_rq_complete)
{
    u64 request = ctx->args[0];
    u8 status = ctx->args[1];
    u32 bytes = ctx->args[2];
    if (bytes >= READ32(request, __data_len, request))
        on_complete(request, status != 0);
    return 0;
}
#endif
