# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How far the directories at each depth lie from their parents."""

import dataclasses

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.tree_source import WalkedTree, first_allocations, walked_tree

DEEPEST = 6  # Deeper levels are counted with this one.


@dataclasses.dataclass(frozen=True)
class Level:
    """The directories at one depth below the tree's root."""

    depth: int
    dirs: int
    groups: int
    beside_parent: int


def analyse_spread(assessment: Assessment) -> list[Level]:
    """Return, for each depth, how far its directories lie from their parents."""
    tree = assessment.of(walked_tree)
    if tree is None:
        return []
    levels = (
        _directories(assessment, tree)
        .with_columns(parent_group=pl.lit(tree.files["group"]).gather("parent"))
        .drop_nulls(["group", "parent_group", "depth"])
        .group_by(pl.col("depth").clip(upper_bound=DEEPEST))
        .agg(
            pl.len(),
            pl.col("group").n_unique(),
            (pl.col("group") == pl.col("parent_group")).sum().alias("beside"),
        )
    )
    return [Level(*row) for row in levels.sort("depth").iter_rows()]


def _directories(assessment: Assessment, tree: WalkedTree) -> pl.DataFrame:
    wanted = (pl.col("kind") == "dir") & pl.col("parent").is_not_null()
    if tree.scanned:
        return tree.files.filter(wanted)
    # A recording does not tell the parent of a directory that is older than it.
    created = assessment.of(first_allocations).filter(event="inode", kind="dir")["ino"]
    new = tree.files["ino"].is_in(created.implode())
    return tree.files.filter(wanted, new)
