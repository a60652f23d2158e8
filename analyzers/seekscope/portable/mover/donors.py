# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Donors: the unnamed files that hold a batch's new blocks."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from typing import NamedTuple

from ..descriptors import closing
from ..scanner.linux import FIEMAP_SYNC, all_extents
from .files import FileSpan, Item, Reason, SkipError, TreeTop, check_no_writer


class Job(NamedTuple):
    """An item that has passed the checks."""

    item: Item
    spans: list[FileSpan]
    changed_ns: int  # Its ctime then.


class Donors:
    """The new blocks of a batch. Call `fill` for each job, `breaks`, `give` for each, `close`."""

    def __init__(self, top: TreeTop, jobs: Sequence[Job]) -> None:
        self._top = top
        self._block = os.fstatvfs(top.fd).f_frsize
        self._files = contextlib.ExitStack()

    def _new_file(self, directory: int) -> int:
        flags = os.O_TMPFILE | os.O_RDWR | os.O_EXCL  # With O_EXCL it can never get a name.
        return self._files.enter_context(closing(os.open(".", flags, 0o600, dir_fd=directory)))

    def fill(self, job: Job, fd: int) -> int:
        """Prepare the blocks of `job`, whose file is `fd`. Return how many bytes were copied."""
        return 0

    def breaks(self) -> int:
        """Return how often the new blocks do not follow one another."""
        raise NotImplementedError

    def in_turn(self, jobs: list[Job]) -> list[Job]:
        """Return `jobs` in the order in which `give` must take them."""
        return jobs

    def give(self, job: Job, fd: int) -> int:
        """Give the file its new blocks. Return how many bytes were copied."""
        raise NotImplementedError

    def settle(self) -> None:
        """Finish what `give` has left pending."""

    def close(self) -> None:
        """Free the old blocks, and any new ones that were not used."""
        with self._files:
            self.settle()


class OneDonor(Donors):
    """One donor for the whole batch, allocated at once so that it is in few pieces."""

    def __init__(self, top: TreeTop, jobs: Sequence[Job]) -> None:
        super().__init__(top, jobs)
        self._starts: dict[tuple[Item, int], int] = {}
        end = 0
        for job in jobs:
            for span in job.spans:
                end += self._padding(end, span)
                self._starts[job.item, span.logical] = end
                end += span.length
        self._donor = self._new_file(top.fd)
        os.posix_fallocate(self._donor, 0, end + -end % self._block)

    def _padding(self, end: int, span: FileSpan) -> int:
        return -end % self._block

    def breaks(self) -> int:
        return len(spans_of(self._donor)) - 1


def spans_of(donor: int, start: int = 0) -> list[FileSpan]:
    """Return where a donor's blocks lie, from `start` on."""
    return [FileSpan(*place) for *place, _ in all_extents(donor, FIEMAP_SYNC, start)]


def check_unchanged(job: Job, fd: int) -> None:
    """Raise SkipError or OSError if the file has been written since it was checked, or may be."""
    check_no_writer(fd)
    if os.fstat(fd).st_ctime_ns != job.changed_ns:
        raise SkipError(Reason.CHANGED)
