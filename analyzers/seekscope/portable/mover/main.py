# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The mover's entry point. Each line that it prints is a JSON list:

["moved", ITEM]            ITEM is an index into the batch
["skipped", ITEM, REASON]
["stopped", WHY]           nothing more can be moved
["done"]
"""

from __future__ import annotations

import contextlib
import errno
import json
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator

from ..limits import allow_open_files, yield_to_others
from .dedupe import Dedupe, DedupeEach
from .donors import Donors, Job
from .ext4 import Exchange
from .files import Item, SkipError, TreeTop, check_movable, count_jumps, reason_for, written_spans

NO_ROOM = "there is too little free space"
BROKEN_SPACE = "the free space is too broken up to help"

_BURST_BYTES = 4 << 20
_METHODS = {"exchange": Exchange, "dedupe": Dedupe, "dedupe-each": DedupeEach}


class _StopError(Exception):
    """This batch cannot be moved."""


def main(
    path: bytes,
    items: list[tuple[bytes, int, int, int, int]],
    method: str | None,
    *,
    unshare: bool,
    rate: int | None,
) -> None:
    """Move `items` below `path` at up to `rate` bytes a second. With no `method`, only check."""
    _prepare_process()
    try:
        batch = _Batch(TreeTop(path), [Item(*each) for each in items], rate)
        jobs = batch.check(unshare=unshare)
        if method and jobs:
            batch.move(method, jobs)
    except _StopError as error:
        _say("stopped", str(error))
    except OSError as error:
        failure = f"the file system answered: {error.strerror}"
        _say("stopped", NO_ROOM if error.errno == errno.ENOSPC else failure)
    _say("done")


def _prepare_process() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])  # It says that a lease is wanted.
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Commit on the way out.
    allow_open_files()
    yield_to_others()


class _Batch:
    def __init__(self, top: TreeTop, items: list[Item], rate: int | None) -> None:
        self._top, self._rate = top, rate
        self._indexes = {item: index for index, item in enumerate(items)}
        self._burst_began, self._burst_bytes = time.monotonic(), 0

    def check(self, *, unshare: bool) -> list[Job]:
        """Return a job for each item that may be moved."""
        jobs = []
        for item in self._indexes:
            try:
                with self._top.opened(item) as fd:
                    check_movable(fd)
                    changed_ns = os.fstat(fd).st_ctime_ns
                    jobs.append(Job(item, written_spans(fd, item, unshare=unshare), changed_ns))
            except (OSError, SkipError) as error:
                _say("skipped", self._indexes[item], reason_for(error))
        return [job for job in jobs if job.spans]

    def move(self, method: str, jobs: list[Job]) -> None:
        """Move them, or raise _StopError if that would be of no use."""
        old, volume = [span for job in jobs for span in job.spans], os.fstatvfs(self._top.fd)
        # Other programs must not find the disk full on its account.
        if volume.f_bavail * volume.f_frsize < 2 * sum(span.length for span in old):
            raise _StopError(NO_ROOM)
        with contextlib.closing(_METHODS[method](self._top, jobs)) as donors:
            filled = list(self._each(jobs, donors, donors.fill))
            if not is_worth_taking(donors.breaks(), count_jumps(old)):
                raise _StopError(BROKEN_SPACE)
            for job in self._each(donors.in_turn(filled), donors, donors.give):
                _say("moved", self._indexes[job.item])

    def _each(
        self, jobs: list[Job], donors: Donors, step: Callable[[Job, int], int]
    ) -> Iterator[Job]:
        """Yield the jobs for which `step` succeeds, and keep to the rate."""
        for job in jobs:
            try:
                with self._top.opened(job.item) as fd:
                    self._burst_bytes += step(job, fd)
            except (OSError, SkipError) as error:
                _say("skipped", self._indexes[job.item], reason_for(error))
                continue
            yield job
            if self._burst_bytes >= _BURST_BYTES:
                self._pause(donors)
        self._pause(donors)

    def _pause(self, donors: Donors) -> None:
        donors.settle()
        due = self._burst_began + (self._burst_bytes / self._rate if self._rate else 0)
        _sleep(max(due - time.monotonic(), 0))
        self._burst_began, self._burst_bytes = time.monotonic(), 0


def is_worth_taking(new_breaks: int, old_jumps: int) -> bool:
    """Return whether new places, with so many breaks, are clearly better than the old."""
    return new_breaks <= max(old_jumps // 2, 1)


def _sleep(seconds: float) -> None:
    """Sleep, but exit as soon as the program that reads stdout has gone."""
    gone = select.poll()
    gone.register(sys.stdout, select.POLLERR)
    if gone.poll(seconds * 1000):
        raise SystemExit(1)


def _say(*words: object) -> None:
    print(json.dumps(words), flush=True)
