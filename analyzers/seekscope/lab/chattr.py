# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading and setting the flags that chattr(1) sets, on Linux."""

import array
import fcntl

FLAGS = {"S": 0x8, "D": 0x10000, "T": 0x20000}

_LONG = array.array("l").itemsize
_FS_IOC_GETFLAGS = 0x80006601 | _LONG << 16
_FS_IOC_SETFLAGS = 0x40006602 | _LONG << 16


def has_flag(descriptor: int, letter: str) -> bool:
    """Whether the open file has the flag with this letter."""
    return bool(_flags(descriptor)[0] & FLAGS[letter])


def set_flag(descriptor: int, letter: str, *, on: bool = True) -> None:
    """Set or clear one flag of the open file, and keep the others."""
    flags = _flags(descriptor)
    flags[0] = flags[0] | FLAGS[letter] if on else flags[0] & ~FLAGS[letter]
    fcntl.ioctl(descriptor, _FS_IOC_SETFLAGS, flags)


def _flags(descriptor: int) -> "array.array[int]":
    flags = array.array("I", [0])
    fcntl.ioctl(descriptor, _FS_IOC_GETFLAGS, flags)
    return flags
