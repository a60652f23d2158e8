# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning a capture, or the stretch of it between two marks, into figures."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import polars as pl

from seekscope.analyses.alloc import analyse_alloc
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.base.errors import SeekscopeError
from seekscope.capture.reader import Capture
from seekscope.capture.schema import Table
from seekscope.lab.bench.results import Figures, Placement

__all__ = ["measure", "measure_placement", "phases_of"]


class _Window(Capture):
    def __init__(self, whole: Capture, start: int, end: int) -> None:
        super().__init__(whole.manifest, {}, whole.name)
        self._whole = whole
        self._inside = pl.col("time").is_between(start, end, closed="left")

    def parts(self, table: Table, columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        wanted = columns and list(dict.fromkeys([*columns, "time"]))
        for part in self._whole.parts(table, wanted):
            rows = part.filter(self._inside)
            if rows.height:
                yield rows.select(columns or rows.columns)


def phases_of(assessment: Assessment, names: Sequence[str]) -> list[Assessment]:
    """Return the part of `assessment` that lies between each of these marks and the next."""
    capture = assessment.capture
    marks = capture.table("marks").drop_nulls().sort("time").rows()
    end = capture.manifest.end
    windows = {
        label: _Window(capture, start, stop)
        for (start, label), (stop, _) in itertools.pairwise(marks)
        if end is not None and stop <= end
    }
    if missing := [name for name in names if name not in windows]:
        raise SeekscopeError(
            f"the trace ends before phase {missing[0]} does",
            " ".join(capture.manifest.warnings) or "Check that `seekscope record` works there.",
        )
    return [Assessment(windows[name], assessment.model) for name in names]


def measure(assessment: Assessment, name: str) -> Figures:
    """Return the figures that come from the trace."""
    io = assessment.of(analyse_io)
    count = functools.partial(_count_events, assessment.capture)
    return Figures(
        name=name,
        modelled_seconds=io.modelled_seconds if io else None,
        requests=io.requests if io else None,
        seeks=io.seeks if io else None,
        name_misses=count("names", "names"),
        rpcs=count("nfs", "rpcs"),
    )


def _count_events(capture: Capture, probe: str, table: Table) -> int | None:
    if probe not in capture.manifest.probes or "names.misses" in capture.manifest.not_recorded:
        return None
    return sum(part.height for part in capture.parts(table, ["time"]))


def measure_placement(assessment: Assessment) -> Placement:
    """Return how scattered the allocations were."""
    alloc = assessment.of(analyse_alloc)
    if alloc is None:
        return Placement()
    return Placement(
        groups_used=alloc.groups_used,
        dir_locality=alloc.dir_locality,
        extents=sum(map(_count_extents, assessment.capture.parts("allocs"))),
    )


def _count_extents(allocs: pl.DataFrame) -> int:
    # An allocation that continues its file's last one is the same extent.
    data = allocs.filter((pl.col("event") == "blocks") & (pl.col("role") == "data"))
    last_end = (pl.col("offset") + pl.col("length")).shift().over("ino")
    return data.filter(pl.col("offset").ne_missing(last_end)).height
