# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Counting lost events.

A loss may be seen three times over: as a gap in a probe's sequence numbers, in the tracer's notice,
and in the probe's count at exit. Each can also miss it, so the total is the most that they prove.
"""

import collections
import re
from dataclasses import dataclass

import polars as pl

from seekscope.capture.schema import frame
from seekscope.sources.spool.fields import MAX_TIME, number, text

PROBE_OF_TAG = {b"io": "io", b"alloc": "alloc", b"miss": "names", b"rpc": "nfs"}
_COUNTED = re.compile(rb"Lost (\d{1,15}) events?|dtrace: (?:\[\w+\] )?(\d{1,15}) [a-z ]*drops?\b")
# A clause that failed, or an update that did not fit in a map.
_SINGLE = re.compile(rb"dtrace: error on enabled probe|WARNING: Map full")
# Losses closer than this share a row, which bounds the table.
_MERGE_NANOSECONDS = 100_000_000
_MAX_COUNT = 1 << 50


def notice_count(line: bytes) -> int | None:
    """How many events a tracer's message says that it lost, if that is what it says."""
    if match := _COUNTED.match(line):
        return int(match[1] or match[2])
    return 1 if _SINGLE.search(line) else None


@dataclass
class _Loss:
    time: int
    end: int
    probe: str | None
    count: int


class Losses:
    """The losses of one spool."""

    def __init__(self) -> None:
        self.received: collections.Counter[bytes] = collections.Counter()
        # The stretches of time in which requests were lost. Their reader empties the list.
        self.breaks: list[tuple[int, int]] = []
        self._sent: dict[bytes, int] = {}
        self._located: list[_Loss] = []
        self._noticed: list[_Loss] = []

    def lost(self, time: bytes, end: bytes, probe: bytes, count: bytes, *_: bytes) -> None:
        """Take a `lost` line."""
        start = number(time)
        self.locate(start, number(end, start), text(probe), number(count, high=_MAX_COUNT))

    def sent(self, tag: bytes, count: bytes) -> None:
        """Take a probe's own count of its lines."""
        if tag in PROBE_OF_TAG:
            self._sent[tag] = number(count, high=_MAX_COUNT)

    def locate(self, time: int, end: int, probe: str, count: int) -> None:
        """Count events that were lost between two known times."""
        self._add(self._located, _Loss(time, end, probe, count))

    def notice(self, time: int, probe: str | None, count: int) -> None:
        """Count a tracer's notice that came just after `time`."""
        self._add(self._noticed, _Loss(time, time, probe, count))

    def _add(self, losses: list[_Loss], loss: _Loss) -> None:
        if not loss.count:
            return
        if loss.probe in ("io", None):
            self.breaks.append((loss.time, loss.end))
        last = losses[-1] if losses else None
        if last and last.probe == loss.probe and abs(loss.time - last.time) < _MERGE_NANOSECONDS:
            last.time, last.end = min(last.time, loss.time), max(last.end, loss.end)
            last.count = min(last.count + loss.count, _MAX_COUNT)
        else:
            losses.append(loss)

    def unlocated(self) -> dict[str, int]:
        """Per probe, the events that only its own count shows to be missing."""
        located: collections.Counter[str | None] = collections.Counter()
        for loss in self._located:
            located[loss.probe] += loss.count
        shortfalls = {
            PROBE_OF_TAG[tag]: sent - self.received[tag] - located[PROBE_OF_TAG[tag]]
            for tag, sent in self._sent.items()
        }
        return {probe: count for probe, count in shortfalls.items() if count > 0}

    def total(self, *, final: bool) -> int:
        """All that was lost. Before the end, a probe's count may include events on their way."""
        counted = sum(loss.count for loss in self._located)
        counted += sum(self.unlocated().values()) if final else 0
        return min(max(counted, sum(loss.count for loss in self._noticed)), _MAX_COUNT)

    def table(self, start: int | None, end: int | None) -> pl.DataFrame:
        """The table "losses" of a recording from `start` to `end`. It adds up to the total."""
        rows = list(self._located)
        left = self.total(final=True) - sum(loss.count for loss in rows)
        start, end = start or 0, MAX_TIME if end is None else end
        anywhere = [_Loss(start, end, probe, count) for probe, count in self.unlocated().items()]
        for loss in (*self._noticed, *anywhere):
            if left > 0:
                rows.append(_Loss(loss.time, loss.end, loss.probe, min(loss.count, left)))
                left -= loss.count
        rows.sort(key=lambda loss: loss.time)
        names = ("time", "end", "probe", "count")
        return frame("losses", {name: [getattr(loss, name) for loss in rows] for name in names})
