# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Cutting a job's recording into runs and phases, and measuring them."""

import itertools
from collections.abc import Iterator

import polars as pl
from msgspec.structs import replace

from seekscope.analyses.allocations import analyse_alloc
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io, modelled_range
from seekscope.base.errors import SeekscopeError
from seekscope.bench.results import AllocationFigures, PhaseFigures
from seekscope.capture.manifest import Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.schema import PROBE_TABLES, is_phase_mark
from seekscope.capture.writer import CaptureWriter, temporary_capture


def cut_run(recording: Capture, run: int) -> Capture:
    """Return run number `run` of a job's recording, as a capture of its own."""
    marks = {label: time for time, label in recording.table("marks").drop_nulls().rows()}
    start, end = marks.get(f"(run {run})"), marks.get(f"(end {run})")
    manifest = recording.manifest
    if start is None or end is None or manifest.end is None or manifest.end < end:
        raise SeekscopeError(
            "the trace ends before the workload does",
            " ".join(manifest.warnings) or "Check that `seekscope record` works there.",
        )
    return _cut(recording, start, end)


def cut_phases(run: Capture) -> Iterator[tuple[str, Capture]]:
    """Yield the name of each phase of `run`, and a capture of its events up to the next mark."""
    for (start, label), (end, _) in itertools.pairwise(run.table("marks").drop_nulls().rows()):
        if is_phase_mark(label):
            with _cut(run, start, end) as phase:
                yield label, phase


def _cut(whole: Capture, start: int, end: int) -> Capture:
    """Return the events of `whole` from `start` up to `end`, as a temporary capture."""
    losses = whole.table("losses")
    elsewhere = ((pl.col("end") < start) | (pl.col("time") >= end)).fill_null(False)

    def produce(writer: CaptureWriter) -> Manifest:
        for table in whole.tables:
            inside = pl.col("time").is_between(start, end, closed="left")
            for part in whole.parts(table):
                writer.add(table, part.filter(~elsewhere if table == "losses" else inside))
        # A loss counts against this stretch unless it is known to lie outside.
        lost = whole.manifest.lost_events - int(losses.filter(elsewhere)["count"].sum())
        return replace(
            whole.manifest,
            start=start,
            end=end,
            lost_events=max(lost, 0),
            command=None,
            tracer_cpu_seconds=None,
        )

    return temporary_capture(produce, whole.name)


def measure_phase(assessment: Assessment, name: str) -> PhaseFigures:
    """Return the figures of a phase that come from its trace, which are all but the times."""
    io = assessment.of(analyse_io)

    def count(probe: str) -> int | None:
        if assessment.why_not_recorded(probe):
            return None
        return assessment.capture.row_count(PROBE_TABLES[probe])

    return PhaseFigures(
        name=name,
        modelled_seconds=io.modelled_seconds if io else None,
        modelled_seconds_range=assessment.of(modelled_range),
        requests=io.requests if io else None,
        seeks=io.seeks if io else None,
        name_misses=count("names"),
        rpcs=count("nfs"),
    )


def measure_allocations(assessment: Assessment) -> AllocationFigures:
    """Return how scattered the allocations were."""
    alloc = assessment.of(analyse_alloc)
    if alloc is None:
        return AllocationFigures()
    return AllocationFigures(
        groups_used=alloc.groups_used,
        dir_locality=alloc.dir_locality,
        extents=sum(map(_count_extents, assessment.capture.parts("allocs"))),
    )


def _count_extents(allocs: pl.DataFrame) -> int:
    """Count the allocations of file data that do not continue the file's previous one."""
    data = allocs.filter((pl.col("event") == "blocks") & (pl.col("role") == "data"))
    last_end = (pl.col("offset") + pl.col("length")).shift().over("ino")
    return data.filter(pl.col("offset").ne_missing(last_end)).height
