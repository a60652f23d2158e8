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
from seekscope.base.escape import printable
from seekscope.base.limits import MAX_SECTOR
from seekscope.base.units import NANOSECONDS, SECTOR
from seekscope.capture.addresses import Integers
from seekscope.capture.counters import (
    OFFSETS,
    PROCESS_REQUESTS,
    READ_BLOCKS,
    SECTORS,
    SEEK_SECTORS,
    SEEKS,
    summary_counters,
)
from seekscope.capture.manifest import UNFINISHED_REQUESTS
from seekscope.disk.models import DiskModel
from seekscope.disk.simulator import seconds_on_each


class SeekBytes(Struct):
    """The absolute seek distances, with the zeros."""

    mean: float | None
    median: float | None
    p99: float | None


class Latency(Struct):
    """Measured seconds from issue to completion, over the requests that have one."""

    requests: int
    total: float
    mean: float
    median: float
    p99: float
    max: float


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
    # Measured: the time during which a request was under way on any of the disks.
    busy_seconds: float | None = None
    modelled_seconds: float
    modelled_seek_seconds: float  # Arm and rotation: the rest is transfer and flushes.
    modelled_flush_seconds: float | None = None
    dynamic_layout_score: float | None
    latency: Latency | None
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
    capture = assessment.capture
    if assessment.why_not_recorded("io"):
        return None
    if capture.manifest.mode == "summary":
        return analyse_summary(assessment)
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
    distances, latencies, longest = LogHistogram(), LogHistogram(), 0
    for rows in assessment.requests.parts(["latency", "comm"]):
        disks.add(rows)
        processes.add(rows)
        distances.add(_magnitudes(rows["distance"]))
        measured = _magnitudes(rows["latency"])
        latencies.add(measured)
        longest = max(longest, int(measured.max(initial=0)))
    again = (_magnitudes(rows["distance"]) for rows in assessment.requests.parts())
    blocks, activity = disks.count("read_blocks"), assessment.of(analyse_activity)
    flushing = activity.flushes.total() * assessment.model.flush_seconds
    # Many tools leave flushes out of their traces.
    sees_flushes = capture.manifest.source != "import" or activity.flushes.total() > 0
    unfinished = capture.manifest.settings.get(UNFINISHED_REQUESTS, "")
    return Io(
        requests=disks.count("requests"),
        reads=disks.count("reads"),
        writes=disks.count("requests") - disks.count("reads"),
        read_bytes=disks.count("read_sectors") * SECTOR,
        write_bytes=(disks.count("sectors") - disks.count("read_sectors")) * SECTOR,
        seeks=disks.count("seeks"),
        seek_bytes=SeekBytes(distances.mean, *distances.exact([0.5, 0.99], again)),
        flushes=activity.flushes.total() if sees_flushes else None,
        busy_seconds=activity.busy_seconds,
        modelled_seconds=disks.amount("seconds") + flushing,
        modelled_flush_seconds=flushing if sees_flushes else None,
        modelled_seek_seconds=disks.amount("positioning"),
        dynamic_layout_score=1 - disks.count("read_seeks") / blocks if blocks else None,
        latency=_latency(latencies, longest),
        unfinished=int(unfinished) if unfinished.isdecimal() else None,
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
    if not io.approximate:
        totals = zip(seconds_on_each(assessment.capture, model.ends), model.ends, strict=True)
        at_ends = [seconds + (io.flushes or 0) * end.flush_seconds for seconds, end in totals]
        return model.range_of(io.modelled_seconds, at_ends)
    ends = [analyse_summary(Assessment(assessment.capture, end)) for end in model.ends]
    at_ends = [end.modelled_seconds for end in ends]
    if model.spec.cache_segments:  # Counters do not show returns, so any seek may have been a hit.
        at_ends.append(io.modelled_seconds - io.modelled_seek_seconds)
    return model.range_of(io.modelled_seconds, at_ends)


def _magnitudes(values: pl.Series) -> Integers:
    return values.drop_nulls().abs().to_numpy()


def _latency(latencies: LogHistogram, longest: int) -> Latency | None:
    if latencies.mean is None:
        return None
    mean = latencies.mean / NANOSECONDS
    median, p99 = ((latencies.approximate(share) or 0) / NANOSECONDS for share in (0.5, 0.99))
    return Latency(
        latencies.count, mean * latencies.count, mean, median, p99, longest / NANOSECONDS
    )


def _devices(assessment: Assessment, disks: Totals) -> list[Device]:
    names = [disk.name for disk in assessment.manifest.disks]
    activity, flush = assessment.of(analyse_activity), assessment.model.flush_seconds
    return [
        Device(
            name=names[row["disk"]] if row["disk"] < len(names) else f"disk {row['disk']}",
            requests=row["requests"],
            reads=row["reads"],
            writes=row["requests"] - row["reads"],
            seeks=row["seeks"],
            modelled_seconds=row["seconds"] + activity.flushes[row["disk"]] * flush,
            busy_seconds=activity.busy_by_disk.get(row["disk"]),
        )
        for row in disks.table.sort("disk").iter_rows(named=True)
    ]


# Where a bin is sampled, as multiples of its lower bound.
_SPREAD = 1 + (np.arange(16) + 0.5) / 16
_MOVED = pl.col("key") != 0


def analyse_summary(assessment: Assessment) -> Io:
    """Return the figures of a capture that was recorded, wholly or in part, in summary mode."""
    totals = Totals("name", "disk", "key", "label", value=pl.col("value").sum())
    # The distances of a long recording can add up to more than 64 bits hold.
    travelled = 0.0
    for part in summary_counters(assessment.capture):
        part = part.filter(pl.col("value") > 0)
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
        latency=None,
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
    names = dict(enumerate(disk.name for disk in assessment.manifest.disks))
    devices, total = [], 0.0
    for disk in counters["disk"].drop_nulls().unique().sort():
        own = counters.filter(disk=disk)
        reads, writes = _sum(own, OFFSETS["read"]), _sum(own, OFFSETS["write"])
        moves = _bins(own).filter(_MOVED)
        positioning = _positioning(assessment.model, disk, moves)
        transfer = _transfer(assessment.model, reads, _sum(own, SECTORS["read"]), writes=False)
        transfer += _transfer(assessment.model, writes, _sum(own, SECTORS["write"]), writes=True)
        total += positioning
        devices.append(
            Device(
                name=names.get(disk, f"disk {disk}"),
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
    busiest = named.sort(["value", "label"], descending=[True, False]).select("label", "value")
    return [
        ProcessIo(printable(label), requests, None, None)
        for label, requests in busiest.head(_BUSIEST).rows()
        if label
    ]
