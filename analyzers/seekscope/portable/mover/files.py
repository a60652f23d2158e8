# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Opening the files to move, and refusing those that must stay where they are."""

from __future__ import annotations

import contextlib
import enum
import errno
import fcntl
import os
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..descriptors import closing
from ..inode_flags import InodeFlag, read_flags
from ..scanner.linux import all_extents
from ..scanner.wire import FiemapFlag

# A drive reads on over a gap of this size sooner than it seeks.
MOST_GAP_BYTES = 128 << 10

_MOST_SPAN_BYTES = 8 << 20  # Older kernels take no more than 16 MiB in a call.
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
_SWAP_SIGNATURES = (b"SWAPSPACE2", b"SWAP-SPACE", b"S1SUSPEND\0")
_NOT_WRITTEN = FiemapFlag.UNWRITTEN | FiemapFlag.INLINE


class Reason(str, enum.Enum):  # noqa: UP042 - StrEnum needs Python 3.11.
    """Why a file is left alone."""

    BOOT = "boot-loader"
    CHANGED = "changed"
    ENCRYPTED = "encrypted"
    IMMUTABLE = "immutable"
    IN_USE = "in-use"
    READ_ONLY = "read-only"
    REFUSED = "refused"
    SHARED = "shared"
    SWAP = "swap"
    UNREADABLE = "unreadable"


_REASONS = {
    **dict.fromkeys((errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENODATA), Reason.CHANGED),
    **dict.fromkeys((errno.EAGAIN, errno.ETXTBSY, errno.EBUSY), Reason.IN_USE),
    **dict.fromkeys(
        (errno.EINVAL, errno.EOPNOTSUPP, errno.EPERM, errno.EACCES, errno.EXDEV), Reason.REFUSED
    ),
    errno.EROFS: Reason.READ_ONLY,
    126: Reason.ENCRYPTED,  # ENOKEY, which older Pythons do not name.
}


class SkipError(Exception):
    """This file stays where it is, and the others go on."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.value)
        self.reason = reason


def reason_for(error: OSError | SkipError) -> Reason:
    """Return why `error` skips one file. Raise it if it is about more, as an I/O error is."""
    if isinstance(error, SkipError):
        return error.reason
    if error.errno not in _REASONS:
        raise error
    return _REASONS[error.errno]


class Item(NamedTuple):
    """The bytes `start` to `end` of a file, with its inode number and size as they were planned."""

    path: bytes  # Below the top of the tree.
    ino: int
    size: int
    start: int
    end: int


class FileSpan(NamedTuple):
    """Written bytes of a file, and where they lie."""

    logical: int
    offset: int
    length: int


def count_jumps(spans: Sequence[FileSpan]) -> int:
    """Return how often a reader of `spans` must seek."""
    # A compressed span is shorter than its length, so the next may seem to overlap it.
    return sum(
        not last.offset <= span.offset <= last.offset + last.length + MOST_GAP_BYTES
        for last, span in zip(spans, spans[1:])  # noqa: B905, RUF007 - These need Python 3.10.
    )


class TreeTop:
    """The top of the tree. Nothing below it is reached through a symbolic link."""

    def __init__(self, path: bytes) -> None:
        self.fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        self._last = (b"", os.dup(self.fd))

    def directory_of(self, item: Item) -> int:
        """Return the directory that holds `item`. It stays open until the next call."""
        path = os.path.dirname(item.path)
        if path != self._last[0]:
            fd = os.dup(self.fd)
            for name in filter(None, path.split(b"/")):
                with closing(fd) as above:
                    fd = os.open(name, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=above)
            os.close(self._last[1])
            self._last = (path, fd)
        return self._last[1]

    @contextlib.contextmanager
    def opened(self, item: Item) -> Iterator[int]:
        """Yield the file, open for reading, if it is still the one that was planned."""
        name, directory = os.path.basename(item.path), self.directory_of(item)
        # O_PATH opens no device or FIFO that may have taken the name.
        with closing(os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=directory)) as handle:
            found = os.fstat(handle)
            is_planned = (found.st_ino, found.st_size) == (item.ino, item.size)
            if not (is_planned and stat.S_ISREG(found.st_mode)):
                raise SkipError(Reason.CHANGED)
            with closing(reopen(handle, os.O_RDONLY)) as fd:
                yield fd


def reopen(fd: int, mode: int) -> int:
    """Open the same file again. It waits for no lease, and reading it changes no time."""
    return os.open(f"/proc/self/fd/{fd}", mode | os.O_NOATIME | os.O_NONBLOCK)


def check_movable(fd: int) -> None:
    """Raise SkipError or OSError if the file must not be moved."""
    flags = read_flags(fd)
    if flags & InodeFlag.ENCRYPTED:
        raise SkipError(Reason.ENCRYPTED)
    if flags & (InodeFlag.IMMUTABLE | InodeFlag.APPEND | InodeFlag.VERITY):
        raise SkipError(Reason.IMMUTABLE)
    # Even while it is not in use: the kernel finds a hibernation image by its address.
    size = os.fstat(fd).st_size
    may_swap = size >= 10 * _PAGE_BYTES and size % 512 == 0
    if may_swap and os.pread(fd, 10, _PAGE_BYTES - 10) in _SWAP_SIGNATURES:
        raise SkipError(Reason.SWAP)
    check_no_writer(fd)


def check_no_writer(fd: int) -> None:
    """Raise OSError if anyone has it open or mapped for writing, as a lease is then denied."""
    fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_UNLCK)


def written_spans(fd: int, item: Item, *, unshare: bool) -> list[FileSpan]:
    """Return what there is to move of `item`. Holes and preallocated space stay as they are."""
    spans = []
    for logical, offset, length, flags in all_extents(fd, start=item.start, end=item.end):
        if flags & FiemapFlag.UNKNOWN:
            raise SkipError(Reason.CHANGED)
        if flags & FiemapFlag.SHARED and not unshare:
            raise SkipError(Reason.SHARED)
        start, end = max(logical, item.start), min(logical + length, item.end, item.size)
        for at in () if flags & _NOT_WRITTEN else range(start, end, _MOST_SPAN_BYTES):
            spans.append(FileSpan(at, offset + at - logical, min(end - at, _MOST_SPAN_BYTES)))
    return spans
