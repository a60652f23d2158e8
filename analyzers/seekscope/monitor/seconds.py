# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Cutting a live recording into seconds that each hold one reading of the kernel's counters."""

import time
from collections.abc import Iterator

import polars as pl

from seekscope.base.units import NANOSECONDS
from seekscope.sources.record.live import Live
from seekscope.sources.spool.parser import Tables

_POLL_SECONDS = 0.25


def each_second(live: Live) -> Iterator[Tables]:
    """Yield the rows of each second until the recording ends.

    A second ends just after the I/O counters come. On a clock of its own, it would now and then
    hold two readings and the next one none.
    """
    deadline = time.monotonic() + 1 + _POLL_SECONDS
    while True:
        rows = _gather(live, deadline)
        now = time.monotonic()
        seconds = max(int(now - deadline + _POLL_SECONDS), 0) + 1
        deadline = now + 1 if _has_io(rows) else deadline + seconds
        yield from _split(rows, seconds)
        if not live.running:
            return


def _gather(live: Live, deadline: float) -> Tables:
    """Return the rows that come until the I/O counters have come, or until the `deadline`."""
    gathered: Tables = {}
    while live.running:
        # One more read after the counters have begun lets the rest of them come.
        counted = _has_io(gathered)
        for table, rows in live.read(_POLL_SECONDS).items():
            gathered[table] = gathered[table].vstack(rows) if table in gathered else rows
        if counted or (not _has_io(gathered) and time.monotonic() >= deadline):
            break
    return gathered


def _has_io(tables: Tables) -> bool:
    return "counters" in tables and tables["counters"]["name"].str.starts_with("io.").any()


def _split(tables: Tables, seconds: int) -> Iterator[Tables]:
    """Yield the rows of several `seconds` apart, so that a reader's delay shows as no burst."""
    latest = max((rows.select(pl.max("time")).item() or 0 for rows in tables.values()), default=0)
    age = ((latest - pl.col("time") + NANOSECONDS // 2) // NANOSECONDS).clip(0, seconds - 1)
    for wanted in reversed(range(seconds)):
        yield {table: rows.filter(age == wanted) for table, rows in tables.items()}
