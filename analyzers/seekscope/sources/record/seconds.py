# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Cutting a live recording into seconds that each hold one reading of the kernel's counters."""

import time
from collections.abc import Iterator

from seekscope.sources.record.live import Live
from seekscope.sources.spool.parser import Tables

__all__ = ["each_second"]

_POLL_SECONDS = 0.25


def each_second(live: Live) -> Iterator[Tables]:
    """Yield the rows of each second until the recording ends.

    A second ends just after the I/O counters come. On a clock of its own, it would now and then
    hold two readings and the next one none.
    """
    deadline = time.monotonic() + 1 + _POLL_SECONDS
    while True:
        second: Tables = {}
        while live.running:
            counted = _has_io(second)
            for table, rows in live.read(_POLL_SECONDS).items():
                second[table] = second[table].vstack(rows) if table in second else rows
            if counted or (not _has_io(second) and time.monotonic() >= deadline):
                break
        deadline = time.monotonic() + 1 if _has_io(second) else max(deadline + 1, time.monotonic())
        yield second
        if not live.running:
            return


def _has_io(tables: Tables) -> bool:
    return "counters" in tables and tables["counters"]["name"].str.starts_with("io.").any()
