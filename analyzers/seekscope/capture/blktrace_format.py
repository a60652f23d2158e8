# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How Linux's block tracers describe a request: binary records, and "rwbs" letters such as "RA".

The records are those of include/uapi/linux/blktrace_api.h.
"""

import enum
import re

import numpy as np

from seekscope.capture.schema import IoFlag

MAGIC = 0x65617400  # The low byte is the version.

_START = [("magic", "u4"), ("sequence", "u4"), ("time", "u8"), ("sector", "u8"), ("bytes", "u4")]
_END = [("device", "u4"), ("cpu", "u4"), ("error", "u2"), ("payload", "u2")]
# By version. Each record is followed by `payload` bytes.
RECORDS = {
    7: np.dtype([*_START, ("action", "u4"), ("pid", "u4"), *_END]),
    8: np.dtype([*_START, ("pid", "u4"), ("action", "u8"), *_END, ("padding", "V12")]),
}


class BlktraceAction(enum.IntEnum):
    """The low byte of `action`."""

    NAME_PROCESS = 0  # In the category NOTIFY.
    QUEUE = 1
    GET_REQUEST = 4
    REQUEUE = 6
    ISSUE = 7
    COMPLETE = 8


class Category(enum.IntEnum):
    """The higher bits of `action`."""

    CGROUP = 1 << 8  # The payload starts with a cgroup's id of 8 bytes.
    READ = 1 << 16
    WRITE = 1 << 17
    FLUSH = 1 << 18
    SYNC = 1 << 19
    QUEUE = 1 << 20
    ISSUE = 1 << 22
    COMPLETE = 1 << 23
    FILESYSTEM = 1 << 24
    PASSTHROUGH = 1 << 25
    NOTIFY = 1 << 26
    AHEAD = 1 << 27
    METADATA = 1 << 28
    DISCARD = 1 << 29
    FUA = 1 << 31
    WRITE_ZEROES = 1 << 32  # Version 7 cannot tell these from writes.


FLAG_CATEGORIES = {
    IoFlag.METADATA: Category.METADATA,
    IoFlag.SYNC: Category.SYNC,
    IoFlag.READAHEAD: Category.AHEAD,
    IoFlag.FUA: Category.FUA,
}


# A leading F asks for a flush first. Write-zeroes is NS up to Linux 6.1, and WZ in later kernels.
# ZA appends to a zone.
_RWBS = re.compile(r"F?(WZ|DE|ZA|Z[A-Z]*?|[RWDNF])([FASMEUB]*)")
_OPS = {
    "R": "read", "W": "write", "ZA": "write", "F": "flush",
    "D": "discard", "DE": "discard", "WZ": "zero",
}  # fmt: skip
_FLAGS = {"A": IoFlag.READAHEAD, "S": IoFlag.SYNC, "M": IoFlag.METADATA, "F": IoFlag.FUA}


def decode_rwbs(letters: str) -> tuple[str, int] | None:
    """Return the `io.op` and `io.flags` that `letters` stand for, or None if they are junk."""
    match = _RWBS.fullmatch(letters)
    if not match:
        return None
    op = "zero" if match[1] == "N" and "S" in match[2] else _OPS.get(match[1], "other")
    return op, sum(flag for letter, flag in _FLAGS.items() if letter in match[2])
