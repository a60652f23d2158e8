# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How long the disks were really busy, with how deep a queue, and how often they were flushed."""

import collections
from dataclasses import dataclass

import numpy as np
import polars as pl

from seekscope.analyses.accumulators import BusyTime, Totals, each_disk
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.latency import latency_so_far
from seekscope.base.units import NANOSECONDS
from seekscope.capture import counters
from seekscope.capture.notices import COARSE_CLOCK
from seekscope.capture.schema import IoFlag, has_flag
from seekscope.disk.simulator import MOVES_HEAD

# With fewer latencies than this, the busy time would be too far below the truth to stand.
_LEAST_TIMED_SHARE = 0.9
_FLUSH = pl.col("op") == "flush"
# Someone waits for these: the flushes, and the writes of fsync(2), O_SYNC and O_DIRECT.
_SYNCHRONOUS = _FLUSH | ((pl.col("op") == "write") & has_flag(IoFlag.SYNC | IoFlag.FUA))
_BY_SECOND = ("requests", "flushes", "busy", "waited", "alone", "waited_alone")


@dataclass(frozen=True)
class DiskActivity:
    """Measured seconds during which a request of any kind was under way. Keys are disks."""

    busy_seconds: float | None  # On any disk, so disks that work at once are not added up.
    busy_by_disk: dict[int, float]
    sync_seconds: float | None  # The part of it with a flush or a synchronous write under way.
    untimed: int  # Reads and writes with no latency. They make the busy time a lower bound.
    flushes: collections.Counter[int]
    # By disk and second of the recording, for the requests issued in it: the timed reads and
    # writes (requests), the sum of their latencies (waited), the same two for those that had the
    # disk to themselves (alone), the flushes, and the seconds that they all kept the disk busy.
    timeline: pl.DataFrame

    def queue_depth(self, disk: int | None = None) -> float | None:
        """Return how many reads and writes were under way, on average, while there were any."""
        rows = self.timeline if disk is None else self.timeline.filter(disk=disk)
        busy, waited = rows.select(pl.col("busy", "waited").sum()).row(0)
        return max(waited / busy, 1.0) if self.busy_seconds and busy else None


def analyse_activity(assessment: Assessment) -> DiskActivity:
    """Return the figures. With too few latencies, there is no busy time."""
    if assessment.manifest.mode != "summary":
        return _traced_activity(assessment)
    if "io" not in assessment.capture.tables:
        return _counted_activity(assessment)
    return _joined(_traced_activity(assessment), _counted_activity(assessment))


def _joined(traced: DiskActivity, counted: DiskActivity) -> DiskActivity:
    """Return the figures of a recording that fell back to summary mode."""
    timeline = _new_timeline()
    timeline.add(traced.timeline)
    timeline.add(counted.timeline)
    flushes = traced.flushes + counted.flushes
    syncing = (traced.sync_seconds or 0) + (counted.sync_seconds or 0) or None
    was_idle = not counted.timeline["requests"].sum()
    if traced.busy_seconds is None or (counted.busy_seconds is None and not was_idle):
        return DiskActivity(None, {}, syncing, traced.untimed, flushes, timeline.table)
    by_disk = dict(timeline.table.group_by("disk").agg(pl.sum("busy")).rows())
    busy = traced.busy_seconds + (counted.busy_seconds or 0)
    return DiskActivity(busy, by_disk, syncing, traced.untimed, flushes, timeline.table)


def _traced_activity(assessment: Assessment) -> DiskActivity:
    anywhere, synchronous = BusyTime(), BusyTime()
    by_disk = collections.defaultdict[int, BusyTime](BusyTime)
    timeline, flushes = _new_timeline(), collections.Counter[int]()
    requests = untimed = clock = 0
    columns = ["time", "disk", "sector", "sectors", "op", "flags", "latency"]
    for part in assessment.capture.parts("io", columns):
        part = part.with_columns(pl.col("disk").fill_null(0), latency_so_far(assessment.manifest))
        flushes.update(dict(part.filter(_FLUSH)["disk"].value_counts().rows()))
        latencies = part.select(pl.col("latency").filter(MOVES_HEAD)).to_series()
        requests, untimed = requests + len(latencies), untimed + latencies.null_count()
        timed = part.drop_nulls(["time", "latency"])
        if not assessment.manifest.has_clock:  # Each request is taken to follow the last.
            timed = timed.with_columns(time=clock + pl.col("latency").cum_sum() - pl.col("latency"))
            clock += int(timed["latency"].sum())
        _add_waits(anywhere, timed)
        _add_waits(synchronous, timed.filter(_SYNCHRONOUS))
        for disk, rows in each_disk(timed):
            busy = pl.Series(_add_waits(by_disk[disk], rows))
            timeline.add(_by_second(rows.with_columns(busy=busy), assessment.manifest.start or 0))
    too_few = requests - untimed < _LEAST_TIMED_SHARE * requests
    if not anywhere.seconds or too_few or COARSE_CLOCK in assessment.manifest.notices:
        return DiskActivity(None, {}, None, untimed, flushes, _new_timeline().table)
    seconds = {disk: busy.seconds for disk, busy in by_disk.items()}
    return DiskActivity(
        anywhere.seconds, seconds, synchronous.seconds, untimed, flushes, timeline.table
    )


def _new_timeline() -> Totals:
    return Totals("disk", "second", **{name: pl.col(name).sum() for name in _BY_SECOND})


def _add_waits(busy: BusyTime, rows: pl.DataFrame) -> np.ndarray:
    starts = rows["time"].to_numpy()
    return busy.add(starts, starts + rows["latency"].to_numpy())


def _by_second(rows: pl.DataFrame, start: int) -> pl.DataFrame:
    """Return the timeline's columns for requests that have added so much `busy` time each."""
    ends_first = pl.col("time") + pl.col("latency") <= pl.col("time").shift(-1)
    alone = MOVES_HEAD & (pl.col("busy") == pl.col("latency")) & ends_first.fill_null(value=False)
    seconds = pl.col("latency") / NANOSECONDS
    return rows.select(
        "disk",
        second=(pl.col("time") - start) // NANOSECONDS,
        requests=MOVES_HEAD,
        flushes=_FLUSH,
        busy=pl.col("busy") / NANOSECONDS,
        waited=seconds * MOVES_HEAD,
        alone=alone,
        waited_alone=seconds * alone,
    )


def _counted_activity(assessment: Assessment) -> DiskActivity:
    """Return the figures of summary mode, which counts each request when it completes."""
    manifest, timeline = assessment.manifest, _new_timeline()
    syncing = 0.0

    def total(*names: str) -> pl.Expr:
        return pl.col("value") * pl.col("name").is_in(names)

    data = ("read", "write")
    for part in assessment.capture.parts("counters"):
        part = part.filter(pl.col("name").str.starts_with("io.")).drop_nulls("disk")
        syncing += part.select(total(counters.WAITED["flush"]).sum()).item() / NANOSECONDS
        rows = part.select(
            "disk",
            second=(pl.col("time") - (manifest.start or 0) - 1) // NANOSECONDS,
            requests=total(*(counters.LATENCIES[op] for op in data)),
            flushes=total(counters.FLUSHES),
            busy=total(counters.BUSY) / NANOSECONDS,
            waited=total(*(counters.WAITED[op] for op in data)) / NANOSECONDS,
            alone=0,
            waited_alone=0.0,
        )
        timeline.add(rows)
    disks = timeline.table.group_by("disk").agg(pl.col("flushes", "busy").sum())
    flushes = collections.Counter(dict(disks.select("disk", "flushes").rows()))
    if "io.busy_seconds" in manifest.not_recorded or not timeline.amount("busy"):
        return DiskActivity(None, {}, syncing or None, 0, flushes, timeline.table)
    # Counters do not show when two disks were busy at once, so each second takes the busiest.
    anywhere = timeline.table.group_by("second").agg(pl.max("busy"))["busy"].sum()
    by_disk = dict(disks.select("disk", "busy").rows())
    return DiskActivity(float(anywhere), by_disk, syncing, 0, flushes, timeline.table)
