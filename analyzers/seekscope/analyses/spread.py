# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How far directories lie from their parents, level by level."""

import dataclasses

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.placed import PlacedTree, first_allocations, placed_tree

__all__ = ["DEEPEST", "Level", "analyse_spread"]

DEEPEST = 6  # It stands for all levels below it too.


@dataclasses.dataclass(frozen=True)
class Level:
    """The directories at one depth below the tree's root."""

    depth: int
    dirs: int
    groups: int
    beside_parent: int


def analyse_spread(assessment: Assessment) -> list[Level]:
    """One entry per level that has directories whose group is known."""
    tree = assessment.of(placed_tree)
    if tree is None:
        return []
    levels = (
        _directories(assessment, tree)
        .with_columns(home=pl.lit(tree.files["group"]).gather("parent"))
        .drop_nulls(["group", "home", "depth"])
        .group_by(pl.col("depth").clip(upper_bound=DEEPEST))
        .agg(
            pl.len(),
            pl.col("group").n_unique(),
            (pl.col("group") == pl.col("home")).sum().alias("beside"),
        )
    )
    return [Level(*row) for row in levels.sort("depth").iter_rows()]


def _directories(assessment: Assessment, tree: PlacedTree) -> pl.DataFrame:
    wanted = (pl.col("kind") == "dir") & (pl.col("parent") < tree.files.height)
    if tree.scanned:
        return tree.files.filter(wanted)
    # A recording does not tell the parent of a directory that is older than it.
    born = assessment.of(first_allocations).filter(event="inode", kind="dir")["ino"]
    new = tree.assessment.capture.table("files", ["ino"])["ino"].is_in(born.implode())
    return tree.files.filter(wanted, new)
