# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Files that grew at the same time, and so lie in pieces between each other's."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.gaps import gaps_inside_files
from seekscope.analyses.tree_source import WalkedTree
from seekscope.base.units import format_count, format_share
from seekscope.findings import evidence
from seekscope.findings.file_gaps import finding_of_gaps
from seekscope.findings.finding import Finding
from seekscope.remedies import defragment, fresh_copy, preallocate
from seekscope.remedies.remedy import Remedy

TITLE = "files that were written at the same time"
NEEDS = (evidence.TREE,)
PART_OF = "walk"


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if joining the pieces would speed up a walk."""
    every = assessment.of(gaps_inside_files)

    def describe(_tree: WalkedTree, gaps: pl.DataFrame) -> str:
        assert every is not None
        return (
            f"{format_count(gaps['file'].n_unique(), 'file')} take turns on the disk: "
            f"{format_share(gaps.height / every.height)} of {every.height:,} gaps inside files "
            "start with a piece of another growing file."
        )

    return finding_of_gaps(assessment, "interleaved-writers", "interleaved", describe)


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return what keeps new files apart, and what joins the pieces of the old ones."""
    return [
        preallocate.offer(assessment),
        defragment.offer(assessment) or fresh_copy.offer(assessment),
    ]
