# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Files that were filled out of order, as downloads are, so that their pieces lie shuffled."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.tree_source import WalkedTree
from seekscope.base.units import format_count, format_share
from seekscope.findings import evidence
from seekscope.findings.file_gaps import finding_of_gaps
from seekscope.findings.finding import Finding
from seekscope.remedies import defragment, fresh_copy, no_cow, preallocate
from seekscope.remedies.remedy import Remedy

TITLE = "files that were written out of order"
NEEDS = (evidence.TREE,)
PART_OF = "walk"


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if joining the pieces would speed up a walk."""
    return finding_of_gaps(assessment, "out-of-order-writes", "out-of-order", _describe)


def _describe(_tree: WalkedTree, gaps: pl.DataFrame) -> str:
    backward = format_share(gaps.filter(pl.col("distance") < 0).height / gaps.height)
    return (
        f"{format_count(gaps['file'].n_unique(), 'file has', 'files have')} {gaps.height:,} gaps, "
        f"and {backward} of them lead backwards: the pieces lie in the order of their writing."
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return what gives each piece its place beforehand, and what joins those of old files."""
    return [
        preallocate.whole_file(assessment),
        # A file that has been overwritten once, all over, looks the same.
        no_cow.offer(assessment, "out-of-order") if assessment.filesystem.copies_on_write else None,
        defragment.offer(assessment) or fresh_copy.offer(assessment),
    ]
