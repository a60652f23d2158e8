# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Measuring a run and its phases."""

import os
from collections.abc import Mapping

import polars as pl
from msgspec.structs import replace

from seekscope.analyses.accumulators import Totals
from seekscope.analyses.allocations import analyse_alloc
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.attribution import COLUMNS, UNKNOWN, Labeller, analyse_labels
from seekscope.analyses.io import analyse_io, modelled_range
from seekscope.base.units import SECTOR
from seekscope.bench.plans import RunPlan
from seekscope.bench.results import AllocationFigures, PartFigures, PhaseFigures, Run
from seekscope.bench.trace import cut_phases
from seekscope.capture.schema import IS_METADATA, PROBE_TABLES, IoFlag, has_flag
from seekscope.findings.diagnose import diagnose
from seekscope.sources.time_output import read_times

# The part of the file system that each label of a request belongs to. A run is traced from mkfs on,
# so metadata that no file holds is an inode or a bitmap, or one of the few superblocks.
_PARTS = {
    "file data": "data",
    "directories": "directories",
    "indirect blocks": "block maps",
    "inodes": "inodes",
    "other metadata": "inodes",
    "journal": "journal",
    "intent log": "journal",
}
# Where requests cannot be tied to files, as on btrfs.
_BY_FLAG = pl.when(IS_METADATA).then(pl.lit("metadata")).otherwise(pl.lit("data"))


def measure_run(whole: Assessment, seed: int, plan: RunPlan, files: Mapping[str, bytes]) -> Run:
    """Return the figures of a run. `files` are those of job.sh, which has timed each phase."""
    manifest, measured = whole.manifest, [phase.name for phase in plan.phases if phase.measured]
    labeller = _labeller(whole)
    phases = []
    for name, capture in cut_phases(whole.capture):
        if name in measured:
            phase = Assessment(capture, whole.model)
            times = read_times(os.fsdecode(files.get(f"{name}.time", b"")), name)
            figures = replace(measure_phase(phase, name), **times[0].by_name() if times else {})
            figures.parts = None if phase.why_not_recorded("io") else _parts(phase, labeller)
            phases.append(figures)
    flush = whole.model.flush_seconds
    flushes = [flush, *(end.flush_seconds for end in whole.model.ends)]
    return Run(
        seed=seed,
        phases=phases,
        alloc=measure_allocations(whole),
        model=whole.model.name,
        flush_seconds=(min(flushes), flush, max(flushes)),
        kernel=manifest.host.kernel,
        lost_events=manifest.lost_events,
        not_recorded=manifest.not_recorded,
        warnings=manifest.warnings,
        notices=manifest.notices,
        findings=diagnose(whole),
    )


def _labeller(whole: Assessment) -> Labeller | None:
    """Return what ties a run's requests to its files, if its allocations were recorded."""
    if whole.why_not_recorded("alloc") or whole.filesystem.why_unmatched():
        return None
    # A run is traced from mkfs on. With no allocation it has no file, so no request is for data.
    return whole.of(analyse_labels) or Labeller(whole)


def measure_phase(assessment: Assessment, name: str) -> PhaseFigures:
    """Return the figures that a phase's own events give: all but its times and its parts."""
    io = assessment.of(analyse_io)
    figures = PhaseFigures(name=name, modelled_seconds_range=assessment.of(modelled_range))
    if io:
        figures.modelled_seconds, figures.flushes = io.modelled_seconds, io.flushes
        figures.requests, figures.seeks = io.requests, io.seeks
        figures.read_bytes, figures.write_bytes = io.read_bytes, io.write_bytes
    miss_kind = (
        pl.when(pl.col("name") == b"..").then(pl.lit('".."'))
        .when(ino=0).then(pl.lit("absent names"))
        .otherwise(pl.lit("existing names"))
    )  # fmt: skip
    if (misses := _count_kinds(assessment, "names", miss_kind)) is not None:
        figures.name_misses, figures.misses_by_kind = sum(misses.values()), misses
    if (rpcs := _count_kinds(assessment, "nfs", pl.col("op").fill_null("unknown"))) is not None:
        figures.rpcs, figures.rpcs_by_op = sum(rpcs.values()), rpcs
    return figures


def _count_kinds(assessment: Assessment, probe: str, kind: pl.Expr) -> dict[str, int] | None:
    if assessment.why_not_recorded(probe):
        return None
    counts = Totals("kind", count=pl.len())
    for rows in assessment.capture.parts(PROBE_TABLES[probe]):
        counts.add(rows.select(kind=kind))
    return dict(sorted(counts.table.iter_rows()))


def _parts(phase: Assessment, labeller: Labeller | None) -> dict[str, PartFigures]:
    """Return a phase's requests by what they went to. The seconds add up to its modelled time."""
    # ext4 flags neither the inodes that it reads ahead nor all that it writes back.
    unflagged = {UNKNOWN: "inodes"} if phase.filesystem.has_inode_tables else {}
    part = pl.col("label").replace_strict(_PARTS | unflagged, default="other")
    if phase.filesystem.syncs_only_its_journal:
        is_journal = (part == "inodes") & (pl.col("op") == "write") & has_flag(IoFlag.SYNC)
        part = pl.when(is_journal).then(pl.lit("journal")).otherwise(part)
    totals = Totals(
        "part",
        seconds=pl.sum("seconds"),
        requests=pl.len(),
        seeks=(pl.col("distance") != 0).sum(),
        bytes=pl.col("sectors").cast(pl.Int64).sum() * SECTOR,
    )
    for rows in phase.requests.parts(COLUMNS):
        if labeller:
            totals.add(labeller.label(rows).with_columns(part=part))
        else:
            totals.add(rows.with_columns(part=_BY_FLAG))
    parts = {name: PartFigures(*figures) for name, *figures in sorted(totals.table.iter_rows())}
    if (io := phase.of(analyse_io)) and io.flushes:
        parts["flushes"] = PartFigures(io.modelled_flush_seconds or 0, io.flushes, 0, 0)
    return parts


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
