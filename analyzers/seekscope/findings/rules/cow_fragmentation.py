# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Files that were overwritten in small pieces, each of which copy-on-write put somewhere else."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.tree_source import WalkedTree
from seekscope.base.units import format_count
from seekscope.findings import evidence
from seekscope.findings.file_gaps import finding_of_gaps
from seekscope.findings.finding import Finding
from seekscope.remedies import defragment, fresh_copy, no_cow, rewrite_files
from seekscope.remedies.remedy import Remedy

TITLE = "files that were overwritten under copy-on-write"
NEEDS = (evidence.TREE,)
PART_OF = "walk"


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if joining the pieces would speed up a walk."""
    return finding_of_gaps(assessment, "cow-fragmentation", "overwritten", _describe)


def _describe(tree: WalkedTree, gaps: pl.DataFrame) -> str:
    filesystem = tree.assessment.filesystem
    blocks = "block" if filesystem.copies_on_write else "shared block"
    return (
        f"{format_count(gaps['file'].n_unique(), 'file has', 'files have')} {gaps.height:,} gaps "
        f"from being overwritten: {filesystem.name} writes each changed {blocks} elsewhere."
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return what keeps new files whole, and what joins the pieces of the old ones."""
    in_place = rewrite_files.offer(assessment) or defragment.offer(assessment)
    return [no_cow.offer(assessment), in_place or fresh_copy.offer(assessment)]
