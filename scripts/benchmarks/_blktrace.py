# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A seeded binary blktrace of a busy disk, written without seekscope's own exporter."""

from pathlib import Path

import numpy as np

__all__ = ["write_blktrace"]

# struct blk_io_trace of <linux/blktrace_api.h>.
_RECORD = np.dtype([
    ("magic", "u4"), ("sequence", "u4"), ("time", "u8"), ("sector", "u8"), ("bytes", "u4"),
    ("action", "u4"), ("pid", "u4"), ("device", "u4"), ("cpu", "u4"), ("error", "u2"),
    ("pdu_len", "u2"),
])  # fmt: skip
_MAGIC = 0x65617407
_READ, _WRITE, _FS = 1 << 16, 1 << 17, 1 << 24
_QUEUE_ISSUE_COMPLETE = np.array([1 | 1 << 20, 7 | 1 << 22, 8 | 1 << 23])
_NANOSECONDS_INTO_REQUEST = np.array([0, 2_000, 80_000])
_NANOSECONDS_APART = 100_000
_DISK_BLOCKS = 1 << 28
_BATCH = 1 << 18


def write_blktrace(path: Path, requests: int) -> None:
    """Write queue, issue and completion events. A third are writes, and half follow on."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for first in range(0, requests, _BATCH):
            number = np.arange(first, min(first + _BATCH, requests))
            run = np.cumsum(random.random(len(number)) < 0.5)
            into_run = np.arange(len(number)) - np.searchsorted(run, run)
            blocks = random.integers(0, _DISK_BLOCKS, len(number) + 1)[run] + into_run
            records = np.zeros((len(number), 3), _RECORD)
            records["magic"] = _MAGIC
            records["sequence"] = number[:, None] * 3 + [1, 2, 3]
            records["time"] = number[:, None] * _NANOSECONDS_APART + _NANOSECONDS_INTO_REQUEST
            records["sector"] = blocks[:, None] * 8
            records["bytes"] = 4096
            direction = np.where(run % 3 == 0, _WRITE, _READ) | _FS
            records["action"] = direction[:, None] | _QUEUE_ISSUE_COMPLETE
            records["pid"] = 1000
            records["device"] = 8 << 20
            records.tofile(file)
