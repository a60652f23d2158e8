# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What happened in one short stretch of a live recording, for `top` and `serve`."""

from collections.abc import Mapping

import polars as pl
from msgspec import Struct

from seekscope.analyses.allocations import Alloc, analyse_alloc
from seekscope.analyses.arc import Arc, analyse_arc
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.consumers import Consumer, analyse_consumers, consumer_totals
from seekscope.analyses.io import Io, analyse_io
from seekscope.analyses.own_load import own_requests
from seekscope.analyses.slow_requests import SlowRequest, slowest_requests
from seekscope.base.escape import printable
from seekscope.base.units import NANOSECONDS, SECTOR
from seekscope.capture.counters import BUSY, HITS, NEGATIVE_HITS
from seekscope.capture.manifest import Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.schema import IoFlag, Table, has_flag
from seekscope.disk.models import DiskModel

_STALL_SECONDS = 0.5  # From then on, the tracer lists a request that is still under way.


class Lookups(Struct):
    """Name lookups. None means that the probes cannot tell."""

    hits: int | None
    negative_hits: int | None
    misses: int


class Activity(Struct):
    """What all processes of one name did."""

    name: str
    requests: int = 0
    inodes: int = 0
    misses: int = 0
    # None if the tracer counts only requests.
    read_bytes: int | None = None
    write_bytes: int | None = None
    latency_seconds: float | None = None


class FileSystemLoad(Struct):
    """One of several file systems. The last two figures are those of its busiest disk."""

    path: str
    disks: list[str]
    requests: int
    busy_share: float | None
    queue_depth: float | None


class Interval(Struct, kw_only=True):
    """The figures of each probe, or None for one that is not running."""

    io: Io | None
    alloc: Alloc | None
    names: Lookups | None
    rpcs: dict[str, int] | None  # By operation.
    arc: Arc | None
    processes: list[Activity]
    lost_events: int  # Since the recording began.
    pids: list[Consumer] | None
    files: list[Consumer] | None
    cgroups: list[Consumer] | None
    writers: list[Consumer] | None
    slowest: list[SlowRequest]  # Those that are still under way too.
    filesystems: list[FileSystemLoad]  # If there are several, the busiest first.

    @property
    def waiting_seconds(self) -> float | None:
        """How long the oldest request that is still under way has waited, if it is a slow one."""
        return max((each.seconds for each in self.slowest if each.unfinished), default=None)


def measure_interval(
    manifest: Manifest, model: DiskModel, tables: Mapping[Table, pl.DataFrame]
) -> Interval:
    """Return the figures of the rows that arrived during one interval."""
    capture = Capture.from_tables(manifest, {**tables, **_still_waiting(tables)})
    assessment = Assessment(capture, model)
    io = assessment.of(analyse_io) if "io" in manifest.probes else None
    slowest = assessment.of(slowest_requests)
    if io:
        _set_shares_of_a_second(io, manifest)
        if "io.unfinished" not in manifest.not_recorded:
            _forget_depth_after_stall(io, slowest)
    consumers = assessment.of(analyse_consumers)
    return Interval(
        io=io,
        pids=consumers.pids,
        files=consumers.files,
        cgroups=consumers.cgroups,
        writers=consumers.writers,
        slowest=slowest,
        filesystems=_filesystems(capture, io) if io else [],
        alloc=analyse_alloc(assessment),
        names=_lookups(capture) if "names" in manifest.probes else None,
        rpcs=_rpcs(capture) if "nfs" in manifest.probes else None,
        arc=analyse_arc(assessment),
        processes=_processes(assessment),
        lost_events=manifest.lost_events,
    )


def _still_waiting(tables: Mapping[Table, pl.DataFrame]) -> dict[Table, pl.DataFrame]:
    """Return "slowest" without the unfinished requests that the last reading no longer had."""
    if "slowest" not in tables or "counters" not in tables:
        return {}
    last_reading = tables["counters"].filter(name=BUSY)["time"].max()
    is_current = pl.col("time") + pl.col("latency") >= pl.lit(last_reading, pl.Int64)
    return {"slowest": tables["slowest"].filter(is_current | ~has_flag(IoFlag.UNFINISHED))}


def _set_shares_of_a_second(io: Io, manifest: Manifest) -> None:
    """Replace the busy shares, which are of the whole recording, by those of one second."""
    # No busy time means an idle disk, unless the tracer counts it only when requests complete.
    if io.busy_seconds is None and not {"io.busy_seconds", "io.unfinished"} & {
        *manifest.not_recorded
    }:
        io.busy_seconds = 0.0
    for device in io.devices:
        device.busy_share = None if device.busy_seconds is None else min(device.busy_seconds, 1.0)
    io.busy_share = None if io.busy_seconds is None else min(io.busy_seconds, 1.0)


def _forget_depth_after_stall(io: Io, slowest: list[SlowRequest]) -> None:
    """Make the queue depth unknown for a disk whose stall ended in this interval.

    A request's whole wait is counted when it completes, but the busy time as it passes. Only the
    slowest few are listed, so the earlier intervals' part of the waits cannot be taken out.
    """
    for device in io.devices:
        own = [each for each in slowest if each.disk == device.name]
        longest = max((each.seconds for each in own if each.op != "flush"), default=0)
        began_earlier = longest > max(device.busy_seconds or 0, _STALL_SECONDS)
        # While others still wait, as in a steadily deep queue, they make up for it.
        if began_earlier and not any(each.unfinished for each in own):
            device.queue_depth = io.queue_depth = None


def _filesystems(capture: Capture, io: Io) -> list[FileSystemLoad]:
    manifest, loads = capture.manifest, []
    idle = None if "io.busy_seconds" in manifest.not_recorded else 0.0
    for recorded in manifest.filesystems:
        names = [manifest.disk_name(disk) for disk in recorded.disks]
        devices = (device for device in io.devices if device.name in names)
        busiest = max(devices, key=lambda device: device.busy_share or 0, default=None)
        requests = own_requests(capture, recorded.filesystem, recorded.disks)
        figures = (busiest.busy_share or idle, busiest.queue_depth) if busiest else (idle, None)
        loads.append(FileSystemLoad(recorded.path, names, requests, *figures))
    return sorted(loads, key=lambda load: (-round(load.busy_share or 0, 1), -load.requests))


def _lookups(capture: Capture) -> Lookups:
    counters = capture.table("counters")

    def counted(name: str) -> int | None:
        if name in capture.manifest.not_recorded:
            return None
        return int(counters.filter(name=name)["value"].sum())

    return Lookups(
        counted(HITS),
        counted(NEGATIVE_HITS),
        capture.table("names").height,
    )


def _processes(assessment: Assessment) -> list[Activity]:
    found: dict[bytes | None, Activity] = {}

    def activity(comm: bytes | None) -> Activity:
        return found.setdefault(comm, Activity(printable(comm or b"")))

    by_name = assessment.of(consumer_totals)["process"].drop("pid").group_by("name").sum()
    for row in by_name.iter_rows(named=True):
        each = activity(row["name"])
        each.requests = row["requests"]
        if row["read_sectors"] or row["write_sectors"]:
            each.read_bytes = row["read_sectors"] * SECTOR
            each.write_bytes = row["write_sectors"] * SECTOR
            each.latency_seconds = row["latency"] / NANOSECONDS
    capture = assessment.capture
    for comm, count in capture.table("allocs").filter(event="inode")["comm"].value_counts().rows():
        activity(comm).inodes = count
    for comm, count in capture.table("names")["comm"].value_counts().rows():
        activity(comm).misses = count
    return [found[comm] for comm in sorted(filter(None, found))]


def _rpcs(capture: Capture) -> dict[str, int]:
    return dict(capture.table("rpcs")["op"].drop_nulls().value_counts().rows())
