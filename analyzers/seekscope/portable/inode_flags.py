# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading and setting the flags that chattr(1) and xfs_io(8) set, on Linux."""

from __future__ import annotations

import enum
import os
import struct
from array import array
from fcntl import ioctl


class InodeFlag(enum.IntFlag):
    """Some of the flags, each beside chattr's letter for it."""

    COMPRESS = 0x4  # c
    SYNC = 0x8  # S
    IMMUTABLE = 0x10  # i
    APPEND = 0x20  # a
    NO_COMPRESS = 0x400  # m
    ENCRYPTED = 0x800  # E
    DIRSYNC = 0x10000  # D
    TOP_DIRECTORY = 0x20000  # T
    VERITY = 0x100000  # V
    NO_COW = 0x800000  # C


def ioctl_number(direction: str, group: str, number: int, size: int) -> int:
    """Return the kernel's _IOR ("read") or _IOW ("write"). Some processors swap their bits."""
    swapped = os.uname().machine.startswith(("ppc", "mips", "sparc", "alpha"))
    bit = 0x80000000 if (direction == "read") != swapped else 0x40000000
    return bit | size << 16 | ord(group) << 8 | number


_GETFLAGS = ioctl_number("read", "f", 1, struct.calcsize("l"))
_SETFLAGS = ioctl_number("write", "f", 2, struct.calcsize("l"))
_FSXATTR = struct.Struct("=II4xII8x")
_FSGETXATTR = ioctl_number("read", "X", 31, _FSXATTR.size)
_FSSETXATTR = ioctl_number("write", "X", 32, _FSXATTR.size)


def read_flags(descriptor: int) -> int:
    """Return all the flags of an open file. Raises OSError if its file system has none."""
    flags = array("I", [0, 0])
    ioctl(descriptor, _GETFLAGS, flags)
    return flags[0]


def write_flags(descriptor: int, flags: int) -> None:
    """Replace all the flags of an open file."""
    ioctl(descriptor, _SETFLAGS, array("I", [flags, 0]))


def set_flag(descriptor: int, flag: int, *, on: bool = True) -> None:
    """Set or clear one flag of an open file, and keep the others."""
    flags = read_flags(descriptor)
    write_flags(descriptor, flags | flag if on else flags & ~int(flag))


def read_fsxattr(descriptor: int) -> tuple[int, ...]:
    """Return XFS's flags, the extent-size hint, the project id and the copy-on-write hint."""
    return _FSXATTR.unpack(ioctl(descriptor, _FSGETXATTR, bytes(_FSXATTR.size)))


def write_fsxattr(descriptor: int, values: tuple[int, ...]) -> None:
    """Replace what `read_fsxattr` returns."""
    ioctl(descriptor, _FSSETXATTR, _FSXATTR.pack(*values))
