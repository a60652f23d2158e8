# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The figures of disk requests: their counts, seek distances, modelled time and measured latency.

They come from the requests themselves or, in summary mode, from the kernel's counters. There,
counts and the mean are exact, and the rest takes distances as evenly spread over each bin.
"""

import numpy as np
import polars as pl
from msgspec import Struct

from seekscope.analyses.accumulators import LogHistogram, Totals
from seekscope.analyses.activity import analyse_activity
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.latency import (
    Latencies,
    Latency,
    analyse_latency,
    latency_octaves,
    latency_of,
)
from seekscope.analyses.parallel_disks import serial_share
from seekscope.base.escape import printable
from seekscope.base.limits import MAX_SECTOR
from seekscope.base.prefetch import prefetched
from seekscope.base.units import SECTOR
from seekscope.capture.addresses import Integers
from seekscope.capture.counters import (
    LATENCIES,
    OFFSETS,
    PROCESS_REQUESTS,
    READ_BLOCKS,
    SECTORS,
    SEEK_SECTORS,
    SEEKS,
    summary_counters,
)
from seekscope.capture.manifest import UNFINISHED_REQUESTS, Manifest
from seekscope.disk.models import DiskModel
from seekscope.disk.simulator import seconds_on_each


class SeekBytes(Struct):
    """The absolute seek distances, with the zeros."""

    mean: float | None
    median: float | None
    p99: float | None


class Distances(Struct):
    """The requests whose absolute distance is at least `from_bytes`, and less than twice that."""

    from_bytes: int
    requests: int


class Device(Struct):
    """The requests of one disk."""

    name: str
    requests: int
    reads: int
    writes: int
    seeks: int
    modelled_seconds: float
    busy_seconds: float | None = None
    busy_share: float | None = None
    queue_depth: float | None = None


class ProcessIo(Struct):
    """The requests of all processes of one name."""

    name: str | None
    requests: int
    seeks: int | None
    modelled_seconds: float | None


class Io(Struct, kw_only=True):
    """Reads and writes, and what they cost."""

    requests: int
    reads: int
    writes: int
    read_bytes: int
    write_bytes: int
    seeks: int
    seek_bytes: SeekBytes
    flushes: int | None = None
    discards: int | None = None
    discard_bytes: int | None = None
    # Measured: the time during which a request was under way on any of the disks.
    busy_seconds: float | None = None
    busy_share: float | None = None  # Of the recording, for the busiest disk.
    queue_depth: float | None = None  # The mean number of requests under way on a busy disk.
    modelled_seconds: float
    modelled_seek_seconds: float  # Arm and rotation: the rest is transfer and flushes.
    modelled_flush_seconds: float | None = None
    dynamic_layout_score: float | None
    latency: Latency | None = None  # Of the reads and writes.
    latency_by_op: dict[str, Latency] = {}  # Of the reads, the writes and the flushes.
    latencies: list[Latencies] = []
    unfinished: int | None = None  # Requests that had not completed when the recording ended.
    distances: list[Distances]
    devices: list[Device]
    processes: list[ProcessIo]  # The busiest first, and only those.
    approximate: bool = False  # The median, p99 and modelled times come from histograms.


_BUSIEST = 10
_READ = pl.col("op") == "read"
_SEEK = pl.col("distance") != 0
_SECTORS = pl.col("sectors").cast(pl.Int64)
_COSTS = {
    "requests": pl.len(),
    "seeks": _SEEK.sum(),
    "positioning": pl.col("positioning").sum(),
    "seconds": pl.col("seconds").sum(),
}


def analyse_io(assessment: Assessment) -> Io | None:
    """Return the figures, or None if requests were not recorded."""
    if assessment.why_not_recorded("io"):
        return None
    is_summary = assessment.manifest.mode == "summary"
    io = analyse_summary(assessment) if is_summary else _analyse_requests(assessment)
    _add_measurements(io, assessment)
    if len(io.devices) > 1:
        busiest = max(device.modelled_seconds for device in io.devices)
        # Counters do not show which requests overlapped.
        share = busiest / (io.modelled_seconds or 1) if is_summary else assessment.of(serial_share)
        io.modelled_seconds *= share
        io.modelled_seek_seconds *= share
        io.modelled_flush_seconds = io.modelled_flush_seconds and io.modelled_flush_seconds * share
    return io


def _add_measurements(io: Io, assessment: Assessment) -> None:
    """Fill in the figures that come from latencies, and the cost of flushes."""
    manifest, activity = assessment.manifest, assessment.of(analyse_activity)
    # Many tools leave flushes out of their traces, as did the summaries of release 0.1.0.
    timed_summary = manifest.mode == "summary" and activity.timeline["requests"].sum() > 0
    recorded = manifest.source != "import" and manifest.mode == "full"
    if recorded or timed_summary or activity.flushes.total():
        io.flushes = activity.flushes.total()
        io.modelled_flush_seconds = io.flushes * assessment.model.flush_seconds
        io.modelled_seconds += io.modelled_flush_seconds
    indexes = {
        manifest.disk_name(disk): disk for disk in activity.flushes.keys() | activity.busy_by_disk
    }
    for device in io.devices:
        disk = indexes.get(device.name, -1)
        device.modelled_seconds += activity.flushes[disk] * assessment.model.flush_seconds
        device.busy_seconds = activity.busy_by_disk.get(disk)
        device.busy_share = _share_of_recording(device.busy_seconds, manifest)
        device.queue_depth = activity.queue_depth(disk)
    io.busy_seconds, io.queue_depth = activity.busy_seconds, activity.queue_depth()
    io.busy_share = _share_of_recording(max(activity.busy_by_disk.values(), default=None), manifest)
    io.latency, io.latencies = assessment.of(analyse_latency), latency_octaves(assessment)
    io.latency_by_op = {op: each for op in LATENCIES if (each := latency_of(assessment, op))}
    io.unfinished = manifest.number(UNFINISHED_REQUESTS)


def _share_of_recording(seconds: float | None, manifest: Manifest) -> float | None:
    if seconds is None or not (manifest.seconds and manifest.has_clock):
        return None
    return min(seconds / manifest.seconds, 1.0)


def _analyse_requests(assessment: Assessment) -> Io:
    disks = Totals(
        "disk",
        **_COSTS,
        reads=_READ.sum(),
        sectors=_SECTORS.sum(),
        read_sectors=(_SECTORS * _READ).sum(),
        read_blocks=((_SECTORS + 7) // 8 * _READ).sum(),
        read_seeks=(_SEEK & _READ).sum(),
    )
    processes = Totals("comm", **_COSTS)
    distances = LogHistogram()
    for rows in prefetched(assessment.requests.parts(["comm"])):
        disks.add(rows)
        processes.add(rows)
        distances.add(_magnitudes(rows["distance"]))
    again = (_magnitudes(rows["distance"]) for rows in prefetched(assessment.requests.parts()))
    blocks = disks.count("read_blocks")
    discards = Totals("op", requests=pl.len(), sectors=_SECTORS.sum())
    for rows in assessment.capture.parts("io", ["op", "sectors"]):
        discards.add(rows.filter(op="discard"))
    sees_discards = assessment.manifest.source != "import" or discards.count("requests") > 0
    return Io(
        requests=disks.count("requests"),
        reads=disks.count("reads"),
        writes=disks.count("requests") - disks.count("reads"),
        read_bytes=disks.count("read_sectors") * SECTOR,
        write_bytes=(disks.count("sectors") - disks.count("read_sectors")) * SECTOR,
        seeks=disks.count("seeks"),
        seek_bytes=SeekBytes(distances.mean, *distances.exact([0.5, 0.99], again)),
        discards=discards.count("requests") if sees_discards else None,
        discard_bytes=discards.count("sectors") * SECTOR if sees_discards else None,
        modelled_seconds=disks.amount("seconds"),
        modelled_seek_seconds=disks.amount("positioning"),
        dynamic_layout_score=1 - disks.count("read_seeks") / blocks if blocks else None,
        distances=[Distances(*octave) for octave in distances.octaves().items()],
        devices=_devices(assessment, disks),
        processes=[
            ProcessIo(printable(row["comm"]), row["requests"], row["seeks"], row["seconds"])
            for row in processes.top("seconds", _BUSIEST).iter_rows(named=True)
            if row["comm"]
        ],
    )


def modelled_range(assessment: Assessment) -> tuple[float, float] | None:
    """Return the low and the high end of the requests' modelled time, if they were recorded."""
    io, model = assessment.of(analyse_io), assessment.model
    if io is None:
        return None
    added_up = sum(device.modelled_seconds for device in io.devices)
    share = io.modelled_seconds / added_up if len(io.devices) > 1 and added_up else 1
    if not io.approximate:
        totals = zip(seconds_on_each(assessment.capture, model.ends), model.ends, strict=True)
        at_ends = [
            share * (seconds + (io.flushes or 0) * end.flush_seconds) for seconds, end in totals
        ]
        return model.range_of(io.modelled_seconds, at_ends)
    ends = [analyse_summary(Assessment(assessment.capture, end)) for end in model.ends]
    flushing = ((io.flushes or 0) * end.flush_seconds for end in model.ends)
    at_ends = [
        share * (end.modelled_seconds + more) for end, more in zip(ends, flushing, strict=True)
    ]
    if model.spec.cache_segments:  # Counters do not show returns, so any seek may have been a hit.
        at_ends.append(io.modelled_seconds - io.modelled_seek_seconds)
    return model.range_of(io.modelled_seconds, at_ends)


def _magnitudes(values: pl.Series) -> Integers:
    return values.drop_nulls().abs().to_numpy()


def _devices(assessment: Assessment, disks: Totals) -> list[Device]:
    return [
        Device(
            name=assessment.manifest.disk_name(row["disk"]),
            requests=row["requests"],
            reads=row["reads"],
            writes=row["requests"] - row["reads"],
            seeks=row["seeks"],
            modelled_seconds=row["seconds"],
        )
        for row in disks.table.sort("disk").iter_rows(named=True)
    ]


# Where a bin is sampled, as multiples of its lower bound.
_SPREAD = 1 + (np.arange(16) + 0.5) / 16
_SUMMARISED = [
    *(*SEEKS.values(), *OFFSETS.values(), *SECTORS.values()),
    *(READ_BLOCKS, SEEK_SECTORS, PROCESS_REQUESTS),
]
_MOVED = pl.col("key") != 0


def analyse_summary(assessment: Assessment) -> Io:
    """Return the counts and the modelled time of a capture with summary mode's counters."""
    totals = Totals("name", "disk", "key", "label", value=pl.col("value").sum())
    # The distances of a long recording can add up to more than 64 bits hold.
    travelled = 0.0
    for part in summary_counters(assessment.capture):
        part = part.filter(pl.col("value") > 0, pl.col("name").is_in(_SUMMARISED))
        totals.add(part.filter(pl.col("name") != SEEK_SECTORS))
        travelled += float(part.filter(name=SEEK_SECTORS)["value"].cast(pl.Float64).sum())
    counters = totals.table.cast({"name": pl.String})
    bins = _bins(counters)
    octaves = _octaves(bins)
    measured = sum(octave.requests for octave in octaves)
    devices, positioning = _counted_devices(assessment, counters)
    blocks = _sum(counters, READ_BLOCKS)
    return Io(
        requests=_sum(counters, *OFFSETS.values()),
        reads=_sum(counters, OFFSETS["read"]),
        writes=_sum(counters, OFFSETS["write"]),
        read_bytes=_sum(counters, SECTORS["read"]) * SECTOR,
        write_bytes=_sum(counters, SECTORS["write"]) * SECTOR,
        seeks=sum(device.seeks for device in devices),
        seek_bytes=SeekBytes(
            travelled * SECTOR / measured if measured else None,
            _quantile(octaves, measured / 2),
            _quantile(octaves, measured * 0.99),
        ),
        modelled_seconds=sum((device.modelled_seconds for device in devices), 0.0),
        modelled_seek_seconds=positioning,
        dynamic_layout_score=(
            1 - _sum(bins.filter(_MOVED), SEEKS["read"]) / blocks if blocks else None
        ),
        distances=octaves,
        devices=devices,
        processes=_counted_processes(counters),
        approximate=True,
    )


def _sum(counters: pl.DataFrame, *names: str) -> int:
    return int(counters.filter(pl.col("name").is_in(names))["value"].sum())


def _bins(counters: pl.DataFrame) -> pl.DataFrame:
    possible = pl.col("key").is_between(-MAX_SECTOR, MAX_SECTOR)
    return counters.filter(pl.col("name").is_in(list(SEEKS.values())), possible)


def _octaves(bins: pl.DataFrame) -> list[Distances]:
    octaves = bins.group_by(pl.col("key").abs() * SECTOR).agg(pl.col("value").sum())
    return [Distances(*row) for row in octaves.sort("key").rows()]


def _quantile(octaves: list[Distances], rank: float) -> float | None:
    """Return the distance of the request at `rank`, interpolated within its bin."""
    for octave in octaves:
        if rank <= octave.requests:
            return octave.from_bytes * (1 + rank / octave.requests)
        rank -= octave.requests
    return None


def _counted_devices(assessment: Assessment, counters: pl.DataFrame) -> tuple[list[Device], float]:
    """Return each disk's figures, and the positioning time of them all."""
    devices, total = [], 0.0
    # A disk that has stalled is busy, and has no new request.
    busy = (
        disk for disk, seconds in assessment.of(analyse_activity).busy_by_disk.items() if seconds
    )
    for disk in sorted({*counters["disk"].drop_nulls(), *busy}):
        own = counters.filter(disk=disk)
        reads, writes = _sum(own, OFFSETS["read"]), _sum(own, OFFSETS["write"])
        moves = _bins(own).filter(_MOVED)
        positioning = _positioning(assessment.model, disk, moves)
        transfer = _transfer(assessment.model, reads, _sum(own, SECTORS["read"]), writes=False)
        transfer += _transfer(assessment.model, writes, _sum(own, SECTORS["write"]), writes=True)
        total += positioning
        devices.append(
            Device(
                name=assessment.manifest.disk_name(disk),
                requests=reads + writes,
                reads=reads,
                writes=writes,
                seeks=int(moves["value"].sum()),
                modelled_seconds=positioning + transfer,
            )
        )
    return devices, total


def _positioning(model: DiskModel, disk: int, bins: pl.DataFrame) -> float:
    """Return the seconds for the seeks in `bins`, taking each bin as evenly filled."""
    distances = np.outer(bins["key"].to_numpy() * SECTOR, _SPREAD).astype(np.int64)
    writes = np.repeat((bins["name"] == SEEKS["write"]).to_numpy(), len(_SPREAD))
    seconds = model.positioning_cost(distances.ravel(), np.zeros_like(writes), writes, disk)
    seconds = seconds.reshape(distances.shape)
    return float(seconds.mean(axis=1) @ bins["value"].to_numpy())


def _transfer(model: DiskModel, requests: int, sectors: int, *, writes: bool) -> float:
    if not requests:
        return 0.0
    mean_length = np.array([sectors * SECTOR // requests])
    return requests * float(model.transfer_cost(mean_length, writes)[0])


def _counted_processes(counters: pl.DataFrame) -> list[ProcessIo]:
    named = counters.filter(name=PROCESS_REQUESTS).drop_nulls("label")
    named = named.group_by("label").agg(pl.col("value").sum())
    busiest = named.sort(["value", "label"], descending=[True, False]).select("label", "value")
    return [
        ProcessIo(printable(label), requests, None, None)
        for label, requests in busiest.head(_BUSIEST).rows()
        if label
    ]
