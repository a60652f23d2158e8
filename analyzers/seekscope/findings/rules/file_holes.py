# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Gaps between the blocks of one file, where neither its writer nor another file is to blame."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.free_space import analyse_free
from seekscope.analyses.gaps import describe_gaps
from seekscope.analyses.tree_source import WalkedTree
from seekscope.base.units import format_count
from seekscope.findings import evidence
from seekscope.findings.file_gaps import finding_of_gaps
from seekscope.findings.finding import Finding
from seekscope.remedies import advice, defragment, fresh_copy
from seekscope.remedies.remedy import Remedy

TITLE = "gaps inside files"
NEEDS = (evidence.TREE,)
PART_OF = "walk"

_FREE_SPACE_NOTES = {
    "roomy": " There is room in long runs now, so the allocator or an earlier shortage did this.",
    "fragmented": " Free space is in small pieces, so new files will fare the same.",
    "full": " The file system is nearly full, so new files will fare the same.",
}


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if joining the pieces would speed up a walk."""
    free = assessment.of(analyse_free)

    def describe(tree: WalkedTree, gaps: pl.DataFrame) -> str:
        files = format_count(gaps["file"].n_unique(), "file has", "files have")
        note = _FREE_SPACE_NOTES[free.condition] if free else ""
        return (
            f"{files} {gaps.height:,} gaps, and {describe_gaps(tree, gaps, 'inside files')}.{note}"
        )

    return finding_of_gaps(assessment, "file-holes", "other", describe)


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return a way to join the pieces, which takes long runs of free space."""
    free = assessment.of(analyse_free)
    if free and free.condition != "roomy":
        return [advice.COPY_ELSEWHERE]
    return [defragment.offer(assessment) or fresh_copy.offer(assessment)]
