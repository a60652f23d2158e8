# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What happened in one short stretch of a live recording, for `top` and `serve`."""

from collections.abc import Mapping

import polars as pl
from msgspec import Struct

from seekscope.analyses.allocations import Alloc, analyse_alloc
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import Io, analyse_io
from seekscope.base.escape import printable
from seekscope.capture.counters import HITS, NEGATIVE_HITS, PROCESS_REQUESTS
from seekscope.capture.manifest import Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.schema import Table
from seekscope.disk.models import DiskModel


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


class Interval(Struct, kw_only=True):
    """The figures of each probe, or None for one that is not running."""

    io: Io | None
    alloc: Alloc | None
    names: Lookups | None
    rpcs: dict[str, int] | None  # By operation.
    processes: list[Activity]
    lost_events: int  # Since the recording began.


def measure_interval(
    manifest: Manifest, model: DiskModel, tables: Mapping[Table, pl.DataFrame]
) -> Interval:
    """Return the figures of the rows that arrived during one interval."""
    capture = Capture.from_tables(manifest, tables)
    assessment = Assessment(capture, model)
    return Interval(
        io=analyse_io(assessment) if "io" in manifest.probes else None,
        alloc=analyse_alloc(assessment),
        names=_lookups(capture) if "names" in manifest.probes else None,
        rpcs=_rpcs(capture) if "nfs" in manifest.probes else None,
        processes=_processes(capture),
        lost_events=manifest.lost_events,
    )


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


def _processes(capture: Capture) -> list[Activity]:
    requests = capture.table("counters").filter(name=PROCESS_REQUESTS)
    counts = {
        "requests": requests.group_by("label").agg(pl.col("value").sum()),
        "inodes": capture.table("allocs").filter(event="inode")["comm"].value_counts(),
        "misses": capture.table("names")["comm"].value_counts(),
    }
    found: dict[bytes, dict[str, int]] = {}
    for figure, rows in counts.items():
        for comm, count in rows.rows():
            found.setdefault(comm or b"", {})[figure] = count
    return [Activity(printable(comm), **found[comm]) for comm in sorted(found) if comm]


def _rpcs(capture: Capture) -> dict[str, int]:
    return dict(capture.table("rpcs")["op"].drop_nulls().value_counts().rows())
