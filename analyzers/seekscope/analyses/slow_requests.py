# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The requests that took longest, and the stalls that they amount to."""

import collections
import dataclasses

import polars as pl
from msgspec import Struct

from seekscope.analyses.accumulators import BusyTime, each_disk
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.attribution import analyse_labels
from seekscope.analyses.latency import analyse_latency, latency_so_far
from seekscope.base.escape import printable
from seekscope.base.units import NANOSECONDS, SECTOR
from seekscope.capture.schema import AWAITED_OPS, IoFlag, empty

_KEPT = 4096
_LISTED = 10
_IDENTITY = ["time", "disk", "sector"]
_WAIT = ["time", "disk", "latency"]
# A request has stalled if it took this many times the median, within these bounds in seconds.
_STALL_FACTOR = 20
_STALL_BOUNDS = (0.5, 5.0)


class SlowRequest(Struct, kw_only=True):
    """One request. Its names are printable, and None where they are unknown."""

    time: str | None  # Of its issue, in ISO 8601.
    at_seconds: float  # The same, from the start of the recording.
    seconds: float  # Its latency, or how long it had waited if it is `unfinished`.
    unfinished: bool
    disk: str
    op: str
    bytes: int
    pid: int | None
    process: str | None
    writer: str | None  # The process that dirtied its pages.
    cgroup: str | None
    file: str | None


def slowest_rows(assessment: Assessment) -> pl.DataFrame:
    """Return the rows of the longest requests, the longest first.

    An unfinished one has the time that it had waited by the end of the recording.
    """
    found = empty("io")
    for table in ("io", "slowest"):
        for part in assessment.capture.parts(table):
            part = part.with_columns(latency_so_far(assessment.manifest)).drop_nulls("latency")
            if found.height == _KEPT:
                part = part.filter(pl.col("latency") > found["latency"].min())
            found = pl.concat([found, part.top_k(_KEPT, by="latency")]).top_k(_KEPT, by="latency")
    found = found.with_columns(pl.col("disk", "time").fill_null(0))
    found = found.sort("latency", "time", descending=[True, False])
    # Summary mode sends a request each second while it waits, and again when it completes.
    return _without_mismatches(
        assessment, found.unique(_IDENTITY, keep="first", maintain_order=True)
    )


def _without_mismatches(assessment: Assessment, rows: pl.DataFrame) -> pl.DataFrame:
    """Leave out the long requests whose completion was really that of a later one.

    A tracer that knows requests only by their sector pairs them so if it has missed a completion.
    The sign is an untimed request to the same sector in the last tenth of the long one.
    """
    end = pl.col("time") + pl.col("latency")
    long = rows.filter(pl.col("latency") >= _STALL_BOUNDS[0] * NANOSECONDS, pl.col("sectors") > 0)
    for part in assessment.capture.parts("io", [*_IDENTITY, "latency"]) if long.height else ():
        later = part.filter(pl.col("latency").is_null()).select("disk", "sector", later="time")
        mismatched = long.join(later, on=["disk", "sector"]).filter(
            pl.col("later").is_between(end - pl.col("latency") // 10, end)
        )
        rows = rows.join(mismatched, on=_IDENTITY, how="anti", maintain_order="left")
    return rows


def slowest_requests(assessment: Assessment) -> list[SlowRequest]:
    """Return the few longest requests."""
    return _described(assessment, assessment.of(slowest_rows).head(_LISTED))


def _described(assessment: Assessment, rows: pl.DataFrame) -> list[SlowRequest]:
    manifest = assessment.manifest
    labeller = assessment.of(analyse_labels) if rows["path"].has_nulls() else None
    if labeller:
        rows = labeller.label(rows)

    def clock(time: int) -> str | None:
        moment = manifest.wall_clock(time)
        return moment.isoformat(timespec="milliseconds") if moment else None

    def shown(name: bytes | None) -> str | None:
        return printable(name) if name else None

    return [
        SlowRequest(
            time=clock(row["time"]),
            at_seconds=(row["time"] - (manifest.start or 0)) / NANOSECONDS,
            seconds=row["latency"] / NANOSECONDS,
            unfinished=bool((row["flags"] or 0) & IoFlag.UNFINISHED),
            disk=manifest.disk_name(row["disk"]),
            op=row["op"] or "unknown",
            bytes=(row["sectors"] or 0) * SECTOR,
            pid=row["pid"],
            process=shown(row["comm"]),
            writer=shown(row["writer"]),
            cgroup=shown(row["cgroup"]),
            file=shown(
                row["path"]
                or (labeller.path(row["file"]) if labeller and row["file"] is not None else None)
            ),
        )
        for row in rows.iter_rows(named=True)
    ]


@dataclasses.dataclass(frozen=True)
class Stall:
    """A stretch in which one disk had a request that took far longer than is usual there."""

    disk: int
    start: int
    end: int
    requests: int  # That stalled. Summary mode knows only the slowest of each second.
    worst: SlowRequest

    @property
    def seconds(self) -> float:
        """How long it lasted."""
        return (self.end - self.start) / NANOSECONDS


def find_stalls(assessment: Assessment) -> list[Stall]:
    """Return the stalls, the longest first."""
    latency = assessment.of(analyse_latency)
    least, most = _STALL_BOUNDS
    usual = latency.median if latency and latency.requests > 1 else 0
    threshold = min(max(_STALL_FACTOR * usual, least), most) * NANOSECONDS
    rows = assessment.of(slowest_rows).filter(
        pl.col("latency") >= threshold, pl.col("op").is_in(AWAITED_OPS)
    )
    if rows.is_empty() or not assessment.manifest.has_clock:
        return []
    held_up = _held_up(assessment, threshold / 2)
    end = pl.col("time") + pl.col("latency")
    begins = (pl.col("time") > end.cum_max().shift()).fill_null(value=True).over("disk")
    rows = rows.sort("disk", "time").with_columns(stall=begins.cum_sum(), end=end)
    stalls = rows.group_by("stall", maintain_order=True).agg(
        pl.first("disk"), pl.min("time"), pl.max("end"), pl.len()
    )
    worst = rows.sort("stall", "latency").unique("stall", keep="last", maintain_order=True)
    found = [
        Stall(disk, start, end, count, request)
        for (_, disk, start, end, count), request in zip(
            stalls.rows(), _described(assessment, worst), strict=True
        )
    ]
    real = (stall for stall in found if held_up is None or _has_any(stall, held_up))
    return sorted(real, key=lambda stall: -stall.seconds)


def _held_up(assessment: Assessment, nanoseconds: float) -> pl.DataFrame | None:
    """Return the requests that went on this long after all the earlier ones had completed.

    The others only waited their turn in a queue that was moving. Summary mode cannot tell.
    """
    if assessment.manifest.mode == "summary":
        return None
    busy, found = collections.defaultdict[int, BusyTime](BusyTime), [empty("io").select(_WAIT)]
    for part in assessment.capture.parts("io", [*_WAIT, "op", "flags"]):
        part = part.with_columns(latency_so_far(assessment.manifest), pl.col("disk").fill_null(0))
        timed = part.filter(pl.col("op").is_in(AWAITED_OPS)).select(_WAIT).drop_nulls()
        for disk, rows in each_disk(timed):
            starts = rows["time"].to_numpy()
            own = busy[disk].add(starts, starts + rows["latency"].to_numpy())
            found.append(rows.filter(own >= nanoseconds))
    return pl.concat(found)


def _has_any(stall: Stall, requests: pl.DataFrame) -> bool:
    overlaps = (pl.col("time") < stall.end) & (pl.col("time") + pl.col("latency") > stall.start)
    return not requests.filter(overlaps, disk=stall.disk).is_empty()


def stalled_seconds(assessment: Assessment) -> float:
    """Return the time during which any disk was stalled."""
    seconds, covered = 0, -(1 << 63)
    for stall in sorted(assessment.of(find_stalls), key=lambda stall: stall.start):
        seconds += max(stall.end - max(stall.start, covered), 0)
        covered = max(covered, stall.end)
    return seconds / NANOSECONDS
