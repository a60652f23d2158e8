# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Files that are whole, but lie apart from the other files of their directory."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.gaps import describe_gaps, gaps_between_files
from seekscope.analyses.savings import saved_by_closing_gaps
from seekscope.analyses.tree_source import walked_tree
from seekscope.base.units import format_share
from seekscope.findings import evidence
from seekscope.findings.finding import FEWEST_GAPS, Finding, gap_severity
from seekscope.remedies import fresh_copy, relayout
from seekscope.remedies.remedy import Remedy

TITLE = "gaps between the files of a directory"
NEEDS = (evidence.TREE,)
PART_OF = "walk"

_LEAST_SHARE = 0.5


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if most files lie apart, and closing the gaps would save much."""
    tree, pairs = assessment.of(walked_tree), assessment.of(gaps_between_files)
    if tree is None or pairs is None or not assessment.model.rotates:
        return None
    gaps = pairs.filter(pl.col("distance") > 0)
    if gaps.height < max(FEWEST_GAPS, _LEAST_SHARE * pairs.height):
        return None
    cost = saved_by_closing_gaps(tree.assessment)
    severity = gap_severity(tree, gaps, cost)
    if severity is None:
        return None
    return Finding(
        id="inter-file-gaps",
        severity=severity,
        evidence=f"{format_share(gaps.height / pairs.height)} of {pairs.height:,} files lie apart "
        "from the previous one in their directory, and "
        f"{describe_gaps(tree, gaps, 'between files')}.",
        cost_seconds=cost,
        paths=tree.worst(gaps, "directory"),
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return the way to lay the files side by side."""
    return [relayout.offer(assessment) or fresh_copy.offer(assessment)]
