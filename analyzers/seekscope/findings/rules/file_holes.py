# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Gaps between the blocks of one file, where no other growing file is to blame."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.free_space import analyse_free
from seekscope.analyses.gaps import gaps_inside_files
from seekscope.analyses.tree_source import placed_tree
from seekscope.base.units import format_count
from seekscope.findings import remedies
from seekscope.findings.finding import Finding
from seekscope.findings.gap_evidence import gap_severity, gap_sizes

TITLE = "gaps inside files"

_BLAME = {
    "roomy": " There is room in long runs now, so the allocator or an earlier shortage did this.",
    "fragmented": " Free space is in small pieces, so new files will fare the same.",
    "full": " The file system is nearly full, so new files will fare the same.",
}


def check(assessment: Assessment) -> Finding | None:
    """The cost is that of crossing the gaps."""
    tree, gaps = assessment.of(placed_tree), assessment.of(gaps_inside_files)
    if tree is None or gaps is None:
        return None
    gaps = gaps.filter(~pl.col("interleaved"))
    severity = gap_severity(tree, gaps)
    if severity is None:
        return None
    manifest, free = assessment.manifest, assessment.of(analyse_free)
    cramped = free and free.condition != "roomy"
    files = format_count(gaps["file"].n_unique(), "file has", "files have")
    return Finding(
        id="file-holes",
        severity=severity,
        evidence=f"{files} {gaps.height:,} gaps, and {gap_sizes(tree, gaps, 'inside files')}."
        + (_BLAME[free.condition] if free else ""),
        cost_seconds=float(gaps["positioning"].sum()),
        paths=tree.worst(gaps, "file"),
        fixes=[
            remedies.fresh_copy(manifest, " to a file system with room")
            if cramped
            else remedies.defragment(manifest)
        ],
    )
