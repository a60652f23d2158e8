# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Directories that keep the blocks of entries which are long gone, and are still read whole."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.savings import saved_by_shrinking
from seekscope.analyses.tree_source import walked_tree
from seekscope.base.units import format_bytes, format_count
from seekscope.findings import evidence
from seekscope.findings.finding import Finding, severity_of
from seekscope.remedies import advice
from seekscope.remedies.remedy import Remedy
from seekscope.replay.engine import entry_bytes

TITLE = "a directory that keeps the blocks of deleted entries"
NEEDS = (evidence.ENTRIES,)
PART_OF = "walk"

# An indexed directory's blocks are at least half full, unless entries were deleted.
_USUAL_SLACK = 2
_LEAST_EXCESS = 3
_FEWEST_BLOCKS = 8


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if a walk would gain much from directories of the size that they need."""
    tree, block = assessment.of(walked_tree), assessment.filesystem.block_bytes
    if tree is None:
        return None
    held = tree.walk.select("file", "length").filter(tree.walk["role"] == "dir")
    held = held.group_by("file").agg(held=pl.col("length").sum())
    held = held.filter(pl.col("held") >= _FEWEST_BLOCKS * block)
    entries = tree.files.select("parent", "name").filter(
        pl.col("parent").is_in(held["file"].implode())
    )
    used = entries.group_by(file="parent").agg(
        entries=pl.len(), used=entry_bytes(pl.col("name")).sum()
    )
    emptied = (
        held.join(used, on="file", how="left")
        .fill_null(0)
        .with_columns(needed=(pl.col("used") * _USUAL_SLACK // block + 1) * block)
        .filter(pl.col("held") >= _LEAST_EXCESS * pl.col("needed"))
        .sort("held", "file", descending=[True, False])
    )
    if emptied.is_empty():
        return None
    cost = saved_by_shrinking(assessment, emptied.select("file", "needed"))
    severity = severity_of(cost, tree.layout.walk_seconds)
    if severity is None:
        return None
    worst = emptied.row(0, named=True)
    others = format_count(emptied.height - 1, "other directory is", "other directories are")
    return Finding(
        id="emptied-directory",
        severity=severity,
        evidence=f"{tree.path(worst['file'])} takes {format_bytes(worst['held'])} for "
        f"{format_count(worst['entries'], 'entry', 'entries')}, and every listing reads it all"
        f"{f'; {others} like it' if emptied.height > 1 else ''}.",
        cost_seconds=cost,
        paths=[tree.path(file) for file in emptied["file"].head(5)],
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return the way to shrink them."""
    return [advice.RECREATE_DIRECTORY]
