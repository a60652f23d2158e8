# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""ext4: the kernel copies a file's data to a donor's blocks, and swaps the two."""

from __future__ import annotations

import contextlib
import fcntl
import mmap
import os
import signal
import struct
from collections.abc import Sequence

from ..descriptors import closing
from .donors import Job, OneDonor, check_unchanged
from .files import FileSpan, Reason, SkipError, TreeTop, reopen

_MOVE_EXT = 0xC028660F
_MOVE = struct.Struct("=4xIQQQQ")  # The donor; the file's block and its own; blocks asked, moved.
_MOST_UNCOMMITTED_FILES = 256


class Exchange(OneDonor):
    """It guards each file from its swap to the next commit of the journal.

    Until the journal has the swap, an fdatasync of the file does not wait for it, and a crash
    would bring back the old blocks without that write. So each file gets a read lease, which
    holds up anyone who opens it for writing, until then.
    """

    def __init__(self, top: TreeTop, jobs: Sequence[Job]) -> None:
        super().__init__(top, jobs)
        self._leases: dict[int, int] = {}  # Descriptors, by inode number.
        self._is_pending = False

    def _padding(self, end: int, span: FileSpan) -> int:
        return (span.logical - end) % mmap.PAGESIZE  # Both must start at one place in a page.

    def give(self, job: Job, fd: int) -> int:
        writer_waits = signal.sigtimedwait([signal.SIGIO], 0)
        is_due = job.item.ino in self._leases or len(self._leases) >= _MOST_UNCOMMITTED_FILES
        if writer_waits or is_due:
            self.settle()
        for span in job.spans:  # The swap would fetch a page at a time, with the file locked.
            os.pread(fd, span.length, span.logical)
        check_unchanged(job, fd)
        try:
            self._is_pending = True
            with closing(reopen(fd, os.O_RDWR)) as writable:  # The call needs that mode.
                for span in job.spans:
                    self._swap(writable, span, self._starts[job.item, span.logical])
            self._hold(job, fd)
        except (OSError, SkipError):
            self.settle()
            raise
        return sum(span.length for span in job.spans)

    def _swap(self, fd: int, span: FileSpan, start: int) -> None:
        blocks = -(-span.length // self._block)
        request = bytearray(
            _MOVE.pack(self._donor, span.logical // self._block, start // self._block, blocks, 0)
        )
        fcntl.ioctl(fd, _MOVE_EXT, request)
        if _MOVE.unpack(request)[-1] < blocks:
            raise SkipError(Reason.CHANGED)

    def _hold(self, job: Job, fd: int) -> None:
        """Take the lease. If a writer has come meanwhile, commit at once."""
        self._leases[job.item.ino] = os.dup(fd)
        with contextlib.suppress(BlockingIOError):
            fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            if os.fstat(fd).st_ctime_ns == job.changed_ns:
                return
        self.settle()

    def settle(self) -> None:
        if self._is_pending:
            os.utime(self._donor)  # This joins the running transaction, which fsync then commits.
            os.fsync(self._donor)
        self._is_pending = False
        while self._leases:
            os.close(self._leases.popitem()[1])
