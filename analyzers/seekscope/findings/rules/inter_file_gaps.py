# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Files that are whole, but lie apart from the other files of their directory."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.gaps import gaps_between_files
from seekscope.analyses.tree_source import placed_tree
from seekscope.base.units import format_share
from seekscope.findings import remedies
from seekscope.findings.finding import Finding
from seekscope.findings.gap_evidence import gap_severity, gap_sizes

TITLE = "gaps between the files of a directory"

_LEAST_SHARE = 0.5


def check(assessment: Assessment) -> Finding | None:
    """The cost is what the gaps add even to a read in disk order."""
    tree, pairs = assessment.of(placed_tree), assessment.of(gaps_between_files)
    if tree is None or pairs is None or not assessment.model.rotates:
        return None
    gaps = pairs.filter(pl.col("distance") > 0)
    severity = gap_severity(tree, gaps)
    if severity is None or gaps.height < _LEAST_SHARE * pairs.height:
        return None
    return Finding(
        id="inter-file-gaps",
        severity=severity,
        evidence=f"{format_share(gaps.height / pairs.height)} of {pairs.height:,} files lie apart "
        f"from the previous one in their directory, and {gap_sizes(tree, gaps, 'between files')}.",
        cost_seconds=float(gaps["positioning"].sum()),
        paths=tree.worst(gaps, "directory"),
        fixes=[remedies.fresh_copy(assessment.manifest, " in one go")],
    )
