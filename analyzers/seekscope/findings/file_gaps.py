# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the rules about gaps inside files have in common."""

from collections.abc import Callable

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.gaps import gaps_inside_files
from seekscope.analyses.savings import saved_by_joining
from seekscope.analyses.tree_source import WalkedTree, walked_tree
from seekscope.findings.finding import FEWEST_GAPS, Finding, gap_severity


def finding_of_gaps(
    assessment: Assessment,
    name: str,
    cause: str,
    describe: Callable[[WalkedTree, pl.DataFrame], str],
) -> Finding | None:
    """Return the finding `name` if closing the gaps with this `cause` would speed up a walk.

    `describe` makes its evidence from those rows of `gaps_inside_files`.
    """
    tree, every = assessment.of(walked_tree), assessment.of(gaps_inside_files)
    if tree is None or every is None:
        return None
    gaps = every.filter(cause=cause)
    if gaps.height < FEWEST_GAPS:
        return None
    cost = saved_by_joining(tree.assessment, gaps, every)
    severity = gap_severity(tree, gaps, cost)
    if severity is None:
        return None
    return Finding(
        id=name,
        severity=severity,
        evidence=describe(tree, gaps),
        cost_seconds=cost,
        paths=tree.worst(gaps, "file"),
    )
