# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""XFS and btrfs: a file takes over the blocks of its copy, once the kernel has compared them."""

from __future__ import annotations

import contextlib
import fcntl
import os
import struct
import subprocess
from collections.abc import Sequence

from ..inode_flags import InodeFlag, ioctl_number, read_flags, write_flags
from ..scanner.btrfs_calls import unallocated_share
from ..scanner.linux import all_extents
from ..scanner.wire import FiemapFlag
from .donors import Donors, Job, OneDonor, check_unchanged, spans_of
from .files import FileSpan, Item, Reason, SkipError, TreeTop, count_jumps

_DEDUPE_RANGE = 0xC0189436
# The source's offset, the length, one target; the target and its offset; bytes done, and status.
_DEDUPE = struct.Struct("=QQH6xqQQi4x")
_DIFFERS = 1
_CLONE = struct.Struct("=qQQQ")  # The source, its offset, the length, and the target's offset.
_CLONE_RANGE = ioctl_number("write", "\x94", 13, _CLONE.size)
_STORAGE_FLAGS = InodeFlag.COMPRESS | InodeFlag.NO_COMPRESS | InodeFlag.NO_COW

# Since Linux 6.3, btrfs keeps extents of up to this size in block groups of their own.
SMALL_EXTENT_BYTES = 128 << 10
_MOST_PROBES = 1 << 15
_FEWEST_TO_ANCHOR = 64
_LEAST_UNALLOCATED = 0.25
_SEARCH_BYTES = 128 << 20  # It searches for space from up to this far before the place it wants.


class Dedupe(OneDonor):
    """XFS: the copies lie end to end in one donor."""

    def fill(self, job: Job, fd: int) -> int:
        return sum(
            _copy(fd, span, self._donor, self._starts[job.item, span.logical]) for span in job.spans
        )

    def breaks(self) -> int:
        os.fsync(self._donor)
        return super().breaks()

    def in_turn(self, jobs: list[Job]) -> list[Job]:
        return jobs[::-1]  # `give` truncates the donor.

    def give(self, job: Job, fd: int) -> int:
        check_unchanged(job, fd)
        for span in reversed(job.spans):
            start = self._starts[job.item, span.logical]
            if span.length % self._block:  # Part of a block is shared only at the end of both.
                os.ftruncate(self._donor, start + span.length)
            _dedupe(self._donor, start, fd, span)
        return 0


class DedupeEach(Donors):
    """btrfs: a donor for each file, as btrfs keeps all of an extent while any part is in use.

    It puts a new file in the first hole that fits, but a file's later blocks after its earlier
    ones. So each donor starts with a clone of one block, the anchor, that lies before free space.
    """

    def __init__(self, top: TreeTop, jobs: Sequence[Job]) -> None:
        super().__init__(top, jobs)
        self._donors: dict[Item, int] = {}
        self._probes = self._new_file(top.fd)
        self._anchor = self._new_anchor() if len(jobs) >= _FEWEST_TO_ANCHOR else 0

    def _new_anchor(self) -> int:
        """Allocate until a long stretch has no hole. Return where it ends in the probes' file."""
        volume = os.fstatvfs(self._probes)
        most = min(volume.f_bavail * volume.f_frsize // 2, _MOST_PROBES * SMALL_EXTENT_BYTES)
        in_a_row, end, start = 0, None, 0
        for start in range(0, most, SMALL_EXTENT_BYTES):
            if unallocated_share(self._probes) < _LEAST_UNALLOCATED:
                return max(start - SMALL_EXTENT_BYTES, 0)
            os.posix_fallocate(self._probes, start, SMALL_EXTENT_BYTES)
            logical, offset, length, _ = all_extents(self._probes, start=start)[-1]
            in_a_row = in_a_row + 1 if offset + start - logical == end else 1
            end = offset + length
            if in_a_row * SMALL_EXTENT_BYTES >= _SEARCH_BYTES:
                break
        return start

    def fill(self, job: Job, fd: int) -> int:
        donor = self._new_donor(job, fd)
        os.ftruncate(donor, self._block + job.item.size)
        copied = sum(_copy(fd, span, donor, self._block + span.logical) for span in job.spans)
        os.posix_fadvise(donor, 0, 0, os.POSIX_FADV_DONTNEED)  # This allocates them, in turn.
        self._donors[job.item] = donor
        return copied

    def _new_donor(self, job: Job, fd: int) -> int:
        """Return one that is stored as the file is, and that starts with the anchor."""
        donor, flags = self._new_file(self._top.directory_of(job.item)), read_flags(fd)
        extents = all_extents(fd, start=job.item.start, end=job.item.end)
        if not flags & _STORAGE_FLAGS and any(bits & FiemapFlag.ENCODED for *_, bits in extents):
            flags = InodeFlag.COMPRESS
        write_flags(donor, read_flags(donor) & ~int(_STORAGE_FLAGS) | flags & _STORAGE_FLAGS)
        # This fails if there is no anchor, or if only one of the two has checksums.
        with contextlib.suppress(OSError):
            fcntl.ioctl(
                donor, _CLONE_RANGE, _CLONE.pack(self._probes, self._anchor, self._block, 0)
            )
            os.pread(donor, 1, 0)  # The allocator sees only extents that are in memory.
        return donor

    def breaks(self) -> int:
        donors = self._donors.values()
        return count_jumps([span for donor in donors for span in spans_of(donor, self._block)])

    def give(self, job: Job, fd: int) -> int:
        check_unchanged(job, fd)
        for span in job.spans:
            _dedupe(self._donors[job.item], self._block + span.logical, fd, span)
        return 0

    def close(self) -> None:
        super().close()
        # Until a commit, the next batch could not use the freed space, and would take new chunks.
        subprocess.run(["sync", "--file-system", f"/proc/{os.getpid()}/fd/{self._top.fd}"])


def _copy(fd: int, span: FileSpan, donor: int, start: int) -> int:
    """Copy with read and write, as copy_file_range would only share the old blocks."""
    rest = memoryview(os.pread(fd, span.length, span.logical))
    if len(rest) < span.length:
        raise SkipError(Reason.CHANGED)
    while rest:
        rest = rest[os.pwrite(donor, rest, start + span.length - len(rest)) :]
    return span.length


def _dedupe(donor: int, start: int, fd: int, span: FileSpan) -> None:
    request = bytearray(_DEDUPE.pack(start, span.length, 1, fd, span.logical, 0, 0))
    fcntl.ioctl(donor, _DEDUPE_RANGE, request)
    status = _DEDUPE.unpack(request)[-1]
    if status == _DIFFERS:
        raise SkipError(Reason.CHANGED)
    if status:
        raise OSError(-status, os.strerror(-status))
