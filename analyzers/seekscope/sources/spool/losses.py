# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Counting lost events.

One loss can show in three ways: as a gap in a probe's sequence numbers, in a message from the
tracer, and in the probe's own count at exit. Each way can also miss it. So the total is the larger
of what the probes' counts show and what the messages add up to, never their sum.
"""

import collections
import re
from dataclasses import dataclass

import polars as pl

from seekscope.capture.schema import frame
from seekscope.sources.spool.fields import MAX_TIME, number, text

PROBE_OF_TAG = {b"io": "io", b"alloc": "alloc", b"miss": "names", b"rpc": "nfs", b"arc": "arc"}
_LOST_MANY = re.compile(rb"Lost (\d{1,15}) events?|dtrace: (?:\[\w+\] )?(\d{1,15}) [a-z ]*drops?\b")
# A clause that failed, or an update that did not fit in a map.
_LOST_ONE = re.compile(rb"dtrace: error on enabled probe|WARNING: Map full")
# Losses closer than this share a row, which bounds the table.
_MERGE_NANOSECONDS = 100_000_000
_MAX_COUNT = 1 << 50


def lost_in_message(line: bytes) -> int | None:
    """Return how many lost events a tracer's message reports, or None for any other line."""
    if match := _LOST_MANY.match(line):
        return int(match[1] or match[2])
    return 1 if _LOST_ONE.search(line) else None


@dataclass
class _Loss:
    time: int
    end: int
    probe: str | None
    count: int


class Losses:
    """The losses of one spool."""

    def __init__(self) -> None:
        self.received: collections.Counter[bytes] = collections.Counter()  # Lines, by tag.
        # The (start, end) times between which requests were lost. `Requests` consumes them.
        self.io_gaps: list[tuple[int, int]] = []
        self._sent: dict[bytes, int] = {}
        self._located: list[_Loss] = []  # From sequence numbers and `lost` lines.
        self._reported: list[_Loss] = []  # From the tracers' messages.

    def read_lost(
        self, time: bytes, end: bytes, probe: bytes, count: bytes, *_: bytes, wanted: bool
    ) -> None:
        """Read a `lost` line. Events that were not `wanted` are no loss, but they were sent."""
        start, lost = number(time), number(count, high=_MAX_COUNT)
        if wanted:
            self.add_located(start, number(end, start), text(probe), lost)
        else:
            self.received.update(
                {tag: lost for tag, of in PROBE_OF_TAG.items() if of == text(probe)}
            )

    def read_sent(self, tag: bytes, count: bytes) -> None:
        """Read a probe's own count of the lines with `tag` that it has printed."""
        if tag in PROBE_OF_TAG:
            self._sent[tag] = number(count, high=_MAX_COUNT)

    def add_located(self, time: int, end: int, probe: str, count: int) -> None:
        """Count events that were lost between two known times."""
        self._add(self._located, _Loss(time, end, probe, count))

    def add_reported(self, time: int, probe: str | None, count: int) -> None:
        """Count the events that a tracer, just after `time`, reported as lost."""
        self._add(self._reported, _Loss(time, time, probe, count))

    def _add(self, losses: list[_Loss], loss: _Loss) -> None:
        if not loss.count:
            return
        if loss.probe in ("io", None):
            self.io_gaps.append((loss.time, loss.end))
        last = losses[-1] if losses else None
        if last and last.probe == loss.probe and abs(loss.time - last.time) < _MERGE_NANOSECONDS:
            last.time, last.end = min(last.time, loss.time), max(last.end, loss.end)
            last.count = min(last.count + loss.count, _MAX_COUNT)
        else:
            losses.append(loss)

    def forget_before(self, time: int) -> None:
        """Forget the losses that ended before `time`, as if their events had been received."""
        for tag, probe in PROBE_OF_TAG.items():
            # One loss may be in both lists.
            self.received[tag] += max(
                sum(loss.count for loss in losses if loss.probe == probe and loss.end < time)
                for losses in (self._located, self._reported)
            )
        for losses in (self._located, self._reported):
            losses[:] = [loss for loss in losses if loss.end >= time]

    def forget_all(self) -> None:
        """Forget every loss so far, as if its events had been received."""
        self.forget_before(MAX_TIME)
        self.received |= collections.Counter(self._sent)

    def unlocated(self) -> dict[str, int]:
        """Return, by probe, how many events are missing from its count with no known time."""
        located: collections.Counter[str | None] = collections.Counter()
        for loss in self._located:
            located[loss.probe] += loss.count
        shortfalls = {
            PROBE_OF_TAG[tag]: sent - self.received[tag] - located[PROBE_OF_TAG[tag]]
            for tag, sent in self._sent.items()
        }
        return {probe: count for probe, count in shortfalls.items() if count > 0}

    def total(self, *, final: bool) -> int:
        """Return how many events were lost.

        The probes' own counts are used only if `final`: until then they include events in transit.
        """
        counted = sum(loss.count for loss in self._located)
        counted += sum(self.unlocated().values()) if final else 0
        return min(max(counted, sum(loss.count for loss in self._reported)), _MAX_COUNT)

    def table(self, start: int | None, end: int | None) -> pl.DataFrame:
        """Return the table "losses" of a recording from `start` to `end`. It adds up to `total`."""
        rows = list(self._located)
        unexplained = self.total(final=True) - sum(loss.count for loss in rows)
        start, end = start or 0, MAX_TIME if end is None else end
        unlocated = [_Loss(start, end, probe, count) for probe, count in self.unlocated().items()]
        for loss in (*self._reported, *unlocated):
            if unexplained > 0:
                rows.append(_Loss(loss.time, loss.end, loss.probe, min(loss.count, unexplained)))
                unexplained -= loss.count
        rows.sort(key=lambda loss: loss.time)
        names = ("time", "end", "probe", "count")
        return frame("losses", {name: [getattr(loss, name) for loss in rows] for name in names})
