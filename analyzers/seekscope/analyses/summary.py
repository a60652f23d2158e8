# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The report's I/O figures from the counters of summary mode.

Counts and the mean are exact. The median, the p99 and modelled times take the distances of each
power-of-two bin as evenly spread over it.
"""

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.disks import DiskModel
from seekscope.analyses.io_figures import Device, Distances, Io, ProcessIo, SeekBytes
from seekscope.analyses.totals import Totals
from seekscope.base.limits import MAX_SECTOR
from seekscope.base.names import printable
from seekscope.base.units import SECTOR
from seekscope.capture.summary import (
    OFFSETS,
    PROCESS_REQUESTS,
    READ_BLOCKS,
    SECTORS,
    SEEK_SECTORS,
    SEEKS,
    summary_counters,
)

__all__ = ["analyse_summary"]

_BUSIEST = 10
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
    devices, positioning = _devices(assessment, counters)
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
        processes=_processes(counters),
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
    for octave in octaves:
        if rank <= octave.requests:
            return octave.from_bytes * (1 + rank / octave.requests)
        rank -= octave.requests
    return None


def _devices(assessment: Assessment, counters: pl.DataFrame) -> tuple[list[Device], float]:
    """Each disk's figures, and the positioning time of them all."""
    names = dict(enumerate(disk.name for disk in assessment.manifest.disks))
    devices, total = [], 0.0
    for disk in counters["disk"].drop_nulls().unique().sort():
        own = counters.filter(disk=disk)
        reads, writes = _sum(own, OFFSETS["read"]), _sum(own, OFFSETS["write"])
        moves = _bins(own).filter(_MOVED)
        positioning = _positioning(assessment.model, disk, moves)
        transfer = _transfer(assessment.model, reads + writes, _sum(own, *SECTORS.values()))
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
    distances = np.outer(bins["key"].to_numpy() * SECTOR, _SPREAD).astype(np.int64)
    seconds = model.positioning(distances.ravel(), disk).reshape(distances.shape)
    return float(seconds.mean(axis=1) @ bins["value"].to_numpy())


def _transfer(model: DiskModel, requests: int, sectors: int) -> float:
    if not requests:
        return 0.0
    return requests * float(model.transfer(np.array([sectors * SECTOR // requests]))[0])


def _processes(counters: pl.DataFrame) -> list[ProcessIo]:
    named = counters.filter(name=PROCESS_REQUESTS).drop_nulls("label")
    busiest = named.sort(["value", "label"], descending=[True, False]).select("label", "value")
    return [
        ProcessIo(printable(label), requests, None, None)
        for label, requests in busiest.head(_BUSIEST).rows()
        if label
    ]
