# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Files that grew at the same time, and so lie in pieces between each other's."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.gaps import gaps_inside_files
from seekscope.analyses.savings import saved_by_joining
from seekscope.analyses.tree_source import walked_tree
from seekscope.base.units import format_count, format_share
from seekscope.findings import evidence
from seekscope.findings.finding import FEWEST_GAPS, Finding, gap_severity
from seekscope.remedies import defragment, fresh_copy, preallocate
from seekscope.remedies.remedy import Remedy

TITLE = "files that were written at the same time"
NEEDS = (evidence.TREE,)
PART_OF = "walk"


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if joining the pieces would speed up a walk."""
    tree, every = assessment.of(walked_tree), assessment.of(gaps_inside_files)
    if tree is None or every is None:
        return None
    gaps = every.filter("interleaved")
    if gaps.height < FEWEST_GAPS:
        return None
    cost = saved_by_joining(tree.assessment, gaps, every)
    severity = gap_severity(tree, gaps, cost)
    if severity is None:
        return None
    return Finding(
        id="interleaved-writers",
        severity=severity,
        evidence=f"{format_count(gaps['file'].n_unique(), 'file')} take turns on the disk: "
        f"{format_share(gaps.height / every.height)} of {every.height:,} gaps inside files start "
        "with a piece of another growing file.",
        cost_seconds=cost,
        paths=tree.worst(gaps, "file"),
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return what keeps new files apart, and what joins the pieces of the old ones."""
    return [
        preallocate.offer(assessment),
        defragment.offer(assessment) or fresh_copy.offer(assessment),
    ]
