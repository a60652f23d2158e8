# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Seek distances and modelled time of the traced requests."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.heads import served_requests
from seekscope.analyses.io_figures import Device, Distances, Io, Latency, ProcessIo, SeekBytes
from seekscope.analyses.quantiles import LogHistogram
from seekscope.analyses.summary import analyse_summary
from seekscope.analyses.totals import Totals
from seekscope.base.names import printable
from seekscope.base.units import NANOSECONDS, SECTOR
from seekscope.capture.addresses import Integers

__all__ = ["analyse_io"]

_BUSIEST = 10
_READ = pl.col("op") == "read"
_SEEK = pl.col("distance") != 0
_SECTORS = pl.col("sectors").cast(pl.Int64)
_COSTS = {
    "requests": pl.len(),
    "seeks": _SEEK.sum(),
    "positioning": pl.col("positioning").sum(),
    "seconds": (pl.col("positioning") + pl.col("transfer")).sum(),
}


def analyse_io(assessment: Assessment) -> Io | None:
    """Return the figures, or None if requests were not recorded."""
    capture, model = assessment.capture, assessment.model
    if "io" not in capture.manifest.probes and "io" not in capture.tables:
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
    distances, latencies = LogHistogram(), LogHistogram()
    for rows in served_requests(capture, model, ["latency", "comm"]):
        disks.add(rows)
        processes.add(rows)
        distances.add(_magnitudes(rows["distance"]))
        latencies.add(_magnitudes(rows["latency"]))
    again = (_magnitudes(rows["distance"]) for rows in served_requests(capture, model))
    blocks = disks.count("read_blocks")
    return Io(
        requests=disks.count("requests"),
        reads=disks.count("reads"),
        writes=disks.count("requests") - disks.count("reads"),
        read_bytes=disks.count("read_sectors") * SECTOR,
        write_bytes=(disks.count("sectors") - disks.count("read_sectors")) * SECTOR,
        seeks=disks.count("seeks"),
        seek_bytes=SeekBytes(distances.mean, *distances.exact([0.5, 0.99], again)),
        modelled_seconds=disks.amount("seconds"),
        modelled_seek_seconds=disks.amount("positioning"),
        dynamic_layout_score=1 - disks.count("read_seeks") / blocks if blocks else None,
        latency=_latency(latencies),
        distances=[Distances(*octave) for octave in distances.octaves().items()],
        devices=_devices(disks, [disk.name for disk in capture.manifest.disks]),
        processes=[
            ProcessIo(printable(row["comm"]), row["requests"], row["seeks"], row["seconds"])
            for row in processes.top("seconds", _BUSIEST).iter_rows(named=True)
            if row["comm"]
        ],
    )


def _magnitudes(values: pl.Series) -> Integers:
    return values.drop_nulls().abs().to_numpy()


def _latency(latencies: LogHistogram) -> Latency | None:
    if latencies.mean is None:
        return None
    mean = latencies.mean / NANOSECONDS
    median, p99 = ((latencies.approximate(share) or 0) / NANOSECONDS for share in (0.5, 0.99))
    return Latency(latencies.count, mean * latencies.count, mean, median, p99)


def _devices(disks: Totals, names: list[str]) -> list[Device]:
    return [
        Device(
            name=names[row["disk"]] if row["disk"] < len(names) else f"disk {row['disk']}",
            requests=row["requests"],
            reads=row["reads"],
            writes=row["requests"] - row["reads"],
            seeks=row["seeks"],
            modelled_seconds=row["seconds"],
        )
        for row in disks.table.sort("disk").iter_rows(named=True)
    ]
