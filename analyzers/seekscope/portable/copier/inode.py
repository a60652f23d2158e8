# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Copying what one inode holds: data, attributes and flags."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from ..inode_flags import InodeFlag, read_flags, read_fsxattr, write_flags, write_fsxattr
from ..scanner.mapper import Mapper
from ..scanner.wire import FiemapFlag

_T = TypeVar("_T")

# These forbid links, renames and every other change, so they come last of all.
LOCKS = int(InodeFlag.IMMUTABLE | InodeFlag.APPEND)
# chattr's c, m, C, x, P and F act on what is written later, or need an empty inode.
_EARLY_FLAGS = 0x4 | 0x400 | 0x800000 | 0x2000000 | 0x20000000 | 0x40000000
# s, u, S, d, A, j, t, D and T would slow the copy or scatter it.
_LATE_FLAGS = 0x1 | 0x2 | 0x8 | 0x40 | 0x80 | 0x4000 | 0x8000 | 0x10000 | 0x20000
# XFS's realtime, rtinherit, extsize, extszinherit and cowextsize.
_EARLY_XFS_FLAGS = 0x1 | 0x100 | 0x800 | 0x1000 | 0x10000
# nosymlinks, nodefrag and filestream.
_LATE_XFS_FLAGS = 0x400 | 0x2000 | 0x4000
# XFS lists each ACL a second time, in its own format.
_XFS_ACLS = ("trusted.SGI_ACL_FILE", "trusted.SGI_ACL_DEFAULT")
_UNSUPPORTED = (errno.ENOTTY, errno.EOPNOTSUPP, errno.ENOSYS)
_CHECKED = {"st_mode": "mode", "st_uid": "owner", "st_gid": "group", "st_mtime_ns": "exact time"}
_KEEP_SIZE = 1
_CHUNK_BYTES = 8 << 20
_LIBC = ctypes.CDLL(None, use_errno=True)


class NotKeptError(Exception):
    """The destination cannot hold the part of an inode that the argument names."""


@contextlib.contextmanager
def _keeping(part: str) -> Iterator[None]:
    """Raise NotKeptError if the file system refuses to store `part`."""
    try:
        yield
    except OSError as error:
        if error.errno not in (*_UNSUPPORTED, errno.EINVAL):
            raise
        raise NotKeptError(part) from None


def libc(function: str, *arguments: object) -> None:
    """Make a system call that Python lacks."""
    if getattr(_LIBC, function)(*arguments):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def if_supported(read: Callable[[], _T], otherwise: _T) -> _T:
    """Return `read()`, or `otherwise` if the file system has no such feature."""
    try:
        return read()
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        return otherwise


def flags_of(fd: int) -> int:
    """Return the chattr flags of an open file or directory."""
    return if_supported(lambda: read_flags(fd), 0)


def fsxattr_of(fd: int) -> tuple[int, ...]:
    """Return what `read_fsxattr` does, or zeros."""
    return if_supported(lambda: read_fsxattr(fd), (0, 0, 0, 0))


def attributes_of(file: int | str) -> list[str]:
    """Return the names of the extended attributes, among which are the ACLs."""
    return if_supported(lambda: os.listxattr(file), [])


def replace_flags(fd: int, mask: int, flags: int) -> None:
    """Make those flags that are in `mask` equal to `flags`."""
    old = flags_of(fd)
    if old & mask != flags:
        with _keeping("chattr flags"):
            write_flags(fd, old & ~mask | flags)
        if read_flags(fd) & mask != flags:
            raise NotKeptError("chattr flags")


def copy_flags(source: int, target: int, *, filled: bool) -> None:
    """Copy the project id, the hints and the flags, and clear inherited flags.

    Until `target` is `filled`, it gets only the flags that must precede its contents.
    """
    wanted, *values = fsxattr_of(source)
    old = fsxattr_of(target)
    mask = _EARLY_XFS_FLAGS | _LATE_XFS_FLAGS
    new = (old[0] & ~mask | wanted & (mask if filled else _EARLY_XFS_FLAGS), *values)
    if new != old:
        with _keeping("project id, extent-size hints or XFS flags"):
            write_fsxattr(target, new)
    mask = _EARLY_FLAGS | _LATE_FLAGS
    replace_flags(target, mask, flags_of(source) & (mask if filled else _EARLY_FLAGS))


def copy_data(source: int, target: int, status: os.stat_result, mapper: Mapper) -> Iterator[int]:
    """Copy data, holes and preallocated space, and yield the size of each write.

    It reads and writes, because copy_file_range may share the old blocks.
    """
    os.ftruncate(target, status.st_size)
    extents: Sequence[Sequence[int]] = if_supported(lambda: mapper.file_extents(source, status), ())
    if any(flags & FiemapFlag.UNWRITTEN for *_, flags in extents):
        fallocate = "fallocate64" if hasattr(_LIBC, "fallocate64") else "fallocate"
        for start, _, length, _ in extents:  # Written ones too, to keep them all in order.
            libc(fallocate, target, _KEEP_SIZE, ctypes.c_int64(start), ctypes.c_int64(length))
    end = 0
    while end < status.st_size:
        try:
            offset = os.lseek(source, end, os.SEEK_DATA)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            return
        end = os.lseek(source, offset, os.SEEK_HOLE)
        while offset < end:
            data = os.pread(source, min(end - offset, _CHUNK_BYTES), offset)
            if not data:
                raise OSError(0, "it became shorter")
            written = os.pwrite(target, data, offset)
            offset += written
            yield written


def copy_metadata(source: int, target: int, status: os.stat_result) -> None:
    """Copy the owner, attributes, mode and times. A new owner would clear setuid and capabilities.

    The paths in /proc also serve for descriptors that were opened with O_PATH.
    """
    old, new = f"/proc/self/fd/{source}", f"/proc/self/fd/{target}"
    os.chown(new, status.st_uid, status.st_gid)
    for name in attributes_of(old):
        if name not in _XFS_ACLS:
            with _keeping(f"attribute {name}"):
                os.setxattr(new, name, os.getxattr(old, name))
    if not stat.S_ISLNK(status.st_mode):
        os.chmod(new, stat.S_IMODE(status.st_mode))
    os.utime(new, ns=(status.st_atime_ns, status.st_mtime_ns))
    kept = os.fstat(target)
    for field, part in _CHECKED.items():
        if getattr(kept, field) != getattr(status, field):
            raise NotKeptError(part)
