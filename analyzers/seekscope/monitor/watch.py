# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The live recording of `top` and `serve`: tracking silent probes, and cutting it into seconds."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.units import NANOSECONDS
from seekscope.capture.manifest import Manifest
from seekscope.capture.notices import Notice, NoticeCode
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.live import Live, following
from seekscope.sources.spool.parser import Tables

# Tracers print four times a second. One that has not for this long is frozen or cut off.
_SILENT_SECONDS = 1.0
_POLL_SECONDS = 0.25


class Watch:
    """A live recording whose figures are never those of a probe that has stopped answering."""

    def __init__(self, live: Live) -> None:
        self.live = live
        self._asked = time.monotonic()

    def manifest(self) -> Manifest:
        """Return the facts that go with the rows read since the last call.

        A probe that was silent or stopped meanwhile is listed as not recorded, so that its figures
        read as unknown and not as zero. Raises if a tracer has died.
        """
        manifest, now = self.live.manifest, time.monotonic()
        deaths = [each.text for each in manifest.notices if each.code == NoticeCode.PROBE_DIED]
        if deaths or not self.live.running:
            reasons = " ".join(deaths or manifest.warnings)
            raise SeekscopeError("a tracer stopped", reasons or "Run `seekscope doctor PATH`.")
        silent = self.live.silent_probes(since=min(self._asked, now - _SILENT_SECONDS))
        stopped = [each.probe for each in manifest.notices if each.why_incomplete]
        for probe in (probe for probe in silent if probe not in stopped):
            text = (
                f"The {probe} probe is silent: its tracer is frozen, or the connection has "
                "stalled. What it counts meanwhile will come at once when it answers."
            )
            manifest.notices.append(Notice(NoticeCode.PROBE_SILENT, text, probe))
        self._asked = now
        for each in manifest.notices:
            if each.why_incomplete and each.probe in manifest.probes:
                manifest.probes.remove(each.probe)
                manifest.not_recorded[each.probe] = each.why_incomplete
        return manifest


@contextlib.contextmanager
def watching(
    path: Path | None,
    host: str | None,
    backend: str,
    probes: tuple[str, ...],
    also: tuple[Path, ...] = (),
) -> Iterator[Watch]:
    """Yield once the probes are attached. With no `probes`, it takes all that apply.

    With no `path`, it watches the disk requests of every file system.
    """
    options = RecordOptions(
        mode="summary",
        host=host,
        backend=backend,
        probes=probes,
        duration=0,
        whole_host=path is None,
        also=also,
    )
    with following(path or Path("/"), options) as live:
        yield Watch(live)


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
