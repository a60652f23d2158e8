# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A recordsize far above the size of a program's writes, so that each moves a whole record."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.attribution import COLUMNS, analyse_labels
from seekscope.analyses.io import analyse_io
from seekscope.analyses.overwrites import amplified_files
from seekscope.analyses.parallel_disks import serial_share
from seekscope.base.escape import printable
from seekscope.base.units import format_bytes, format_count
from seekscope.findings import evidence
from seekscope.findings.finding import Finding, severity_of
from seekscope.remedies import record_size
from seekscope.remedies.remedy import Remedy

TITLE = "records that are much larger than the writes to them"
NEEDS = (evidence.RECORDS, evidence.REQUESTS)
PART_OF = "requests"

_WORST = 5


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if small overwrites made the pool move much more than they changed."""
    files, labeller = assessment.of(amplified_files), assessment.of(analyse_labels)
    io = assessment.of(analyse_io)
    if not (files.height and io and labeller):
        return None
    writes, written, allocated = files.select(pl.col("writes", "written", "allocated").sum()).row(0)
    ids = labeller.owners.identify(
        files["ino"], pl.Series([assessment.manifest.end] * files.height)
    )
    cost = _wasted_seconds(assessment, ids, writes, 1 - written / allocated)
    cost *= assessment.of(serial_share)
    severity = severity_of(cost, io.modelled_seconds)
    if severity is None:
        return None
    return Finding(
        id="large-records",
        severity=severity,
        evidence=f"{writes:,} overwrites of {format_bytes(written / writes)} each, in "
        f"{format_count(files.height, 'file')}, made ZFS write {format_bytes(allocated)}, which is "
        f"{allocated / written:.0f} times as much. A record that is not cached must be read first.",
        cost_seconds=cost,
        paths=[printable(labeller.path(file)) for file in ids.head(_WORST)],
    )


def _wasted_seconds(assessment: Assessment, files: pl.Series, writes: int, wasted: float) -> float:
    """Return the `wasted` share of the files' transfers, and the seek of a read for each write."""
    labeller = assessment.of(analyse_labels)
    assert labeller
    transfer = seeking = reads = 0.0
    for part in assessment.requests.parts(COLUMNS):
        own = labeller.label(part).filter(pl.col("file").is_in(files.implode()))
        transfer += float(own["transfer"].sum())
        seeking += float(own.filter(op="read")["positioning"].sum())
        reads += own.filter(op="read").height
    return wasted * transfer + seeking * min(writes / max(reads, 1), 1)


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return a recordsize that fits."""
    return [record_size.offer(assessment)]
