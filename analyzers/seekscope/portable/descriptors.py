# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Helpers for bare file descriptors."""

from __future__ import annotations

import contextlib
import fcntl
import os
import struct
from collections.abc import Iterator

_DIOCGMEDIASIZE = 0x40086481


@contextlib.contextmanager
def closing(fd: int) -> Iterator[int]:
    """Yield `fd`, and close it afterwards."""
    try:
        yield fd
    finally:
        os.close(fd)


def freebsd_disk_size(fd: int) -> int:
    """Return the bytes of an open disk on FreeBSD, where it is a character device."""
    return int(struct.unpack("q", fcntl.ioctl(fd, _DIOCGMEDIASIZE, bytes(8)))[0])
