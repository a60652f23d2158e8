// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Which requests reach the disks, from whom, and how long do they take?
//
// A request's record is sent when it completes. each_request.py reports those that take long, so
// that no request waits for another.
//
//     python3 tracer.py io.c $((MAJOR << 20 | MINOR)) '' auto    # of the whole disk
//
// probe: io
// backend: bcc
// params: queues mounts mode
// fallback: NAME_FILES RAW_TRACEPOINTS

#include "tracking.h"

static __always_inline void on_start(struct record *record) {}

static __always_inline void on_done(struct record *record)
{
    send(record);
}
