# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How long the disks were really busy, and how often their caches were flushed."""

import collections
from dataclasses import dataclass

import numpy as np
import polars as pl

from seekscope.analyses.accumulators import BusyTime
from seekscope.analyses.assessment import Assessment
from seekscope.disk.simulator import MOVES_HEAD

# With fewer latencies than this, the busy time would be too far below the truth to stand.
_LEAST_TIMED_SHARE = 0.9


@dataclass(frozen=True)
class DiskActivity:
    """Measured seconds during which a request of any kind was under way. Keys are disks."""

    busy_seconds: float | None  # On any disk, so disks that work at once are not added up.
    busy_by_disk: dict[int, float]
    untimed: int  # Reads and writes with no latency. They make the busy time a lower bound.
    flushes: collections.Counter[int]


def analyse_activity(assessment: Assessment) -> DiskActivity:
    """Return the figures. With too few latencies, there is no busy time."""
    anywhere, by_disk = BusyTime(), collections.defaultdict[int, BusyTime](BusyTime)
    flushes, requests, untimed, clock = collections.Counter[int](), 0, 0, 0
    for part in assessment.capture.parts(
        "io", ["time", "disk", "sector", "sectors", "op", "latency"]
    ):
        part = part.with_columns(pl.col("disk").fill_null(0))
        flushes.update(dict(part.filter(op="flush")["disk"].value_counts().rows()))
        latencies = part.select(pl.col("latency").filter(MOVES_HEAD)).to_series()
        requests, untimed = requests + len(latencies), untimed + latencies.null_count()
        disks, starts, lengths = (
            column.to_numpy() for column in part.select("disk", "time", "latency").drop_nulls()
        )
        if not assessment.manifest.has_clock:  # Each request is taken to follow the last.
            starts, clock = clock + np.cumsum(lengths) - lengths, clock + int(lengths.sum())
        anywhere.add(starts, starts + lengths)
        for disk in np.flatnonzero(np.bincount(disks)).tolist():
            by_disk[disk].add(starts[disks == disk], (starts + lengths)[disks == disk])
    if not anywhere.seconds or requests - untimed < _LEAST_TIMED_SHARE * requests:
        return DiskActivity(None, {}, untimed, flushes)
    seconds = {disk: busy.seconds for disk, busy in by_disk.items()}
    return DiskActivity(anywhere.seconds, seconds, untimed, flushes)
