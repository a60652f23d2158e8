# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Files that are whole, but lie apart from the other files of their directory."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.gaps import describe_gaps, gaps_between_files
from seekscope.analyses.savings import saved_by_closing_gaps
from seekscope.analyses.tree_source import WalkedTree, walked_tree
from seekscope.base.units import format_share
from seekscope.findings import evidence
from seekscope.findings.finding import FEWEST_GAPS, Finding, gap_severity, severity_of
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
    return _among_other_space(tree, pairs) or _among_other_directories(tree, pairs)


def _among_other_space(tree: WalkedTree, pairs: pl.DataFrame) -> Finding | None:
    """Return the finding for gaps that hold free space, or files from outside the tree."""
    gaps = pairs.filter(pl.col("distance") > 0)
    if not _are_most(gaps.height, pairs):
        return None
    cost = saved_by_closing_gaps(tree.assessment)
    severity = gap_severity(tree, gaps, cost)
    if severity is None:
        return None
    return Finding(
        id="inter-file-gaps",
        severity=severity,
        evidence=f"{_lie_apart(gaps.height, pairs)}, and "
        f"{describe_gaps(tree, gaps, 'between files')}.",
        cost_seconds=cost,
        paths=tree.worst(gaps, "directory"),
    )


def _among_other_directories(tree: WalkedTree, pairs: pl.DataFrame) -> Finding | None:
    """Return the finding for gaps that hold the tree's own files, as in a mail store or a cache."""
    mixed = int(pairs["mixed"].sum())
    if not _are_most(mixed, pairs):
        return None
    cost = saved_by_closing_gaps(tree.assessment)
    severity = severity_of(cost, tree.layout.walk_seconds)
    if severity is None:
        return None
    return Finding(
        id="inter-file-gaps",
        severity=severity,
        evidence=f"{_lie_apart(mixed, pairs)}, with files of other directories between them.",
        cost_seconds=cost,
        paths=tree.worst(tree.walk.lazy().filter(cause="between_files"), "directory"),
    )


def _are_most(count: int, pairs: pl.DataFrame) -> bool:
    return count >= max(FEWEST_GAPS, _LEAST_SHARE * pairs.height)


def _lie_apart(count: int, pairs: pl.DataFrame) -> str:
    share = format_share(count / pairs.height)
    return f"{share} of {pairs.height:,} files lie apart from the previous one in their directory"


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return the way to lay the files side by side."""
    return [relayout.offer(assessment) or fresh_copy.offer(assessment)]
