# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What measured latencies say about a device without any model: is it a drive, flash or remote?"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from seekscope.base.units import NANOSECONDS, SECTOR
from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import Medium
from seekscope.capture.reader import Capture
from seekscope.capture.schema import empty
from seekscope.disk.models import Mask, Seconds
from seekscope.disk.simulator import MOVES_HEAD

# A far read lies this far from each of so many requests before it.
_FAR_BYTES, _RECENT = 2 << 20, 64
_MOST_EXAMINED = 4096
_FEWEST_FAR_READS = 8
# Latencies are judged less the transfer at this rate, which nearly any device reaches.
_BYTES_PER_SECOND = 100e6
# On a drive, at least this share of far reads waits for the platter, and some for most of a turn.
_SLOW_SHARE, _SLOW_SECONDS, _MOST_OF_A_TURN = 0.3, 0.002, 0.003
_LEAST_SPREAD = 0.002  # Waits for the platter spread over a whole turn, of 4 ms or more.
_ROUND_TRIP_SECONDS = 0.0004


@dataclass(frozen=True)
class TimedRequests:
    """The reads and writes of one disk, in the order of issue. Addresses are bytes."""

    starts: Integers
    lengths: Integers
    writes: Mask
    seconds: Seconds  # NaN for a request that had company, or whose latency is unknown.

    @classmethod
    def of_capture(cls, capture: Capture, *, queued: bool = False) -> Self:
        """Return those of the busiest disk, from the first part of a capture's requests.

        With `queued`, requests that had company keep their latencies.
        """
        columns = ["time", "disk", "sector", "sectors", "op", "latency"]
        rows = next(capture.parts("io", columns), empty("io"))
        disk = pl.col("disk").fill_null(0)
        rows = rows.filter(disk == disk.mode().min())
        done = pl.col("time") + pl.col("latency").fill_null(0)
        overlaps = (done.cum_max().shift() > pl.col("time")) | (pl.col("time").shift(-1) < done)
        alone = ~overlaps.fill_null(False) | (queued or not capture.manifest.has_clock)
        rows = rows.with_columns(pl.when(alone).then("latency")).filter(MOVES_HEAD)
        return cls(
            starts=rows["sector"].to_numpy() * SECTOR,
            lengths=rows["sectors"].to_numpy().astype(np.int64) * SECTOR,
            writes=(rows["op"] == "write").to_numpy(),
            seconds=rows["latency"].cast(pl.Float64).to_numpy() / NANOSECONDS,
        )

    @classmethod
    def of_reads(cls, starts: Integers, lengths: Integers, seconds: Seconds) -> Self:
        """Return the first of some planned reads: as many as were timed."""
        count = len(seconds)
        return cls(starts[:count], lengths[:count], np.zeros(count, np.bool_), seconds)

    def select(self, rows: slice | Mask) -> Self:
        """Return some of the requests."""
        return type(self)(
            self.starts[rows], self.lengths[rows], self.writes[rows], self.seconds[rows]
        )

    @property
    def distances(self) -> Integers:
        """For each request, the signed bytes from the end of the one before it."""
        ends = self.starts + self.lengths
        distances: Integers = self.starts - np.concatenate((self.starts[:1], ends[:-1]))
        return distances

    @property
    def timed(self) -> Mask:
        """For each request, whether its time is the device's own. A latency of 0 is not."""
        return self.seconds > 0

    def far_reads(self) -> Integers:
        """Return the indexes of the first timed reads that lie far from all recent requests."""
        reads = np.flatnonzero(self.timed & ~self.writes)
        reads = reads[reads > 0][:_MOST_EXAMINED]
        recent = np.maximum(reads[:, None] - np.arange(1, _RECENT + 1), 0)
        before = self.starts[recent] - self.starts[reads, None]
        is_far = (before > _FAR_BYTES) | (-before - self.lengths[recent] > _FAR_BYTES)
        far: Integers = reads[is_far.all(axis=1)]
        return far

    def first_visits(self) -> Integers:
        """Return those of `far_reads` that are also far from every earlier read.

        A cache with many segments can serve a return after any number of requests.
        """
        far, reads = self.far_reads(), np.flatnonzero(~self.writes)
        areas, firsts = np.unique(self.starts[reads] // _FAR_BYTES, return_index=True)
        first_read = dict(zip(areas.tolist(), reads[firsts].tolist(), strict=True))
        is_first = [
            all(first_read.get(area + step, row) >= row for step in (-1, 0, 1))
            for row, area in zip(
                far.tolist(), (self.starts[far] // _FAR_BYTES).tolist(), strict=True
            )
        ]
        visits: Integers = far[np.array(is_first, np.bool_)]
        return visits

    def medium(self) -> Medium | None:
        """Return the kind of device, or None if there are too few far reads to tell."""
        waits = self.seconds - self.lengths / _BYTES_PER_SECOND
        far, first = waits[self.far_reads()], waits[self.first_visits()]
        if len(first) < _FEWEST_FAR_READS:
            if len(far) < _FEWEST_FAR_READS:
                return None
            # A drive with a cache is slow at first, and quick on a return.
            slow_at_first = np.count_nonzero(first > _MOST_OF_A_TURN) > max(len(first) / 2, 2)
            if slow_at_first and np.median(far) < _SLOW_SECONDS:
                return "rotating"
            first = far
        low, quarter, high = np.quantile(first, [0.15, 0.25, 0.85])
        slow = np.mean(first > _SLOW_SECONDS) >= _SLOW_SHARE
        if slow and high > _MOST_OF_A_TURN and high - low > _LEAST_SPREAD:
            return "rotating"
        if quarter <= _ROUND_TRIP_SECONDS:
            return "flash"
        # No device takes exactly as long every time, so that is the tick of a coarse clock.
        return "remote" if np.ptp(self.seconds) else None
