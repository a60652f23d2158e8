# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Disk requests as events, whether they were traced one by one or counted in the kernel."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from seekscope.analyses.attribution import COLUMNS
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.units import NANOSECONDS, SECTOR, format_count, format_seconds
from seekscope.capture.counters import OFFSETS, SEEKS, offset_bin_sectors, summary_counters
from seekscope.heatmap.axes import DISK_SHIFT, MAX_DISKS
from seekscope.heatmap.folding import Folded
from seekscope.heatmap.plot import Events
from seekscope.heatmap.subject import Subject

LAYERS = ("reads", "writes")

_BLOCK_SECTORS = 8
_DISK_START = pl.col("disk").fill_null(0).cast(pl.Int64) * (1 << DISK_SHIFT)


def obstacle(subject: Subject, *, single: bool = False) -> str | None:
    """Why the requests of `subject` cannot be drawn. Some plots need each `single` request."""
    options = subject.options
    if subject.summary and (single or options.processes or options.paths):
        return "it was recorded in summary mode, which counts requests but does not keep them"
    if not {"io", "counters" if subject.summary else "io"} & set(subject.capture.tables):
        return subject.lack("disk requests", "io")
    return subject.why_no_paths()


def addresses(subjects: Sequence[Subject], title: str = "disk offset") -> Folded:
    """A scale for the column "address"."""
    disks = max((subject.manifest.disks for subject in subjects), key=len)
    if len(disks) > MAX_DISKS:
        raise SeekscopeError(f"a heatmap shows at most {MAX_DISKS} disks, not {len(disks):,}")
    grains = [
        offset_bin_sectors(disk.size)
        for subject in subjects
        if subject.summary
        for disk in subject.manifest.disks
    ]
    return Folded(
        title,
        "address",
        fold=subjects[0].options.fold,
        grain=max([_BLOCK_SECTORS, *grains]),
        names=[printable(disk.name) for disk in disks] if len(disks) > 1 else (),
    )


def _traced(subject: Subject, extra: Sequence[str]) -> Iterator[pl.DataFrame]:
    options = subject.options
    labeller = subject.labeller if options.owners or options.paths else None
    columns = ["time", *extra, *subject.process_columns, *(COLUMNS if labeller else ())]
    address = _DISK_START + pl.col("sector")
    for part in subject.assessment.requests.parts(columns):
        rows = subject.in_paths(labeller.label(part), labeller.path) if labeller else part
        yield rows.with_columns(
            address=address,
            last=address + pl.col("sectors") - 1,
            distance=pl.col("distance") // SECTOR,
            write=pl.col("op") == "write",
            weight=pl.lit(1, pl.UInt8),
        )


def _counted(subject: Subject) -> Iterator[pl.DataFrame]:
    name, key = pl.col("name"), pl.col("key")
    address = pl.when(name.is_in(list(OFFSETS.values()))).then(_DISK_START + key)
    for part in summary_counters(subject.capture):
        yield part.filter(name.is_in([*OFFSETS.values(), *SEEKS.values()])).select(
            "disk",
            # A counter bears the time at which its second ended.
            time=pl.col("time") - NANOSECONDS // 2,
            address=address,
            last=address,
            distance=pl.when(name.is_in(list(SEEKS.values()))).then(key),
            write=name.is_in([OFFSETS["write"], SEEKS["write"]]),
            weight=pl.col("value").clip(lower_bound=0),
            seconds=0.0,
        )


def read_requests(subject: Subject, extra: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
    """Yield time, address, last, distance, write, weight and any `extra` columns of "io"."""
    # Filters come after distances: the head also moves for the requests that are not shown.
    disks, op = subject.disks(), subject.options.op
    for part in _counted(subject) if subject.summary else _traced(subject, extra):
        rows = subject.select(part)
        if disks:
            rows = rows.filter(pl.col("disk").is_in(disks))
        yield rows.filter(pl.col("write") == (op == "write")) if op else rows


def _caption(subject: Subject, totals: Mapping[str, float]) -> list[str]:
    facts = [format_count(int(totals[f"{noun}s"]), noun) for noun in ("request", "seek")]
    if totals["seconds"]:
        facts.append(
            f"{format_seconds(totals['seconds'])} modelled on {subject.assessment.model.name}"
        )
    return facts


def _weight_of(condition: pl.Expr) -> pl.Expr:
    return pl.col("weight").filter(condition).sum()


REQUESTS = Events(
    read_requests,
    {
        "requests": _weight_of(pl.col("address").is_not_null()),
        "seeks": _weight_of(pl.col("distance") != 0),
        "seconds": pl.col("seconds").sum(),
    },
    _caption,
)
