# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Directories in other groups than their parents, so that a walk keeps crossing the disk."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.savings import saved_by_gathering
from seekscope.analyses.spread import analyse_spread
from seekscope.analyses.tree_source import WalkedTree, walked_tree
from seekscope.base.units import format_count, format_share
from seekscope.capture.schema import FileFlag, has_flag
from seekscope.findings import evidence
from seekscope.findings.finding import Finding, severity_of
from seekscope.remedies import advice, clear_top_directories, deeper, disk_order, fresh_copy
from seekscope.remedies.remedy import Remedy

TITLE = "directories scattered across the disk"
NEEDS = (evidence.TREE, evidence.GROUPS)
PART_OF = "walk"

# Every allocator spreads the top level, and moves on when a group fills.
_FEWEST_AWAY = 16
_LEAST_SHARE_AWAY = 0.2


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if many directories lie outside their parent's group, at a cost."""
    tree, levels = assessment.of(walked_tree), assessment.of(analyse_spread)
    dirs = sum(level.dirs for level in levels)
    away = dirs - sum(level.beside_parent for level in levels)
    scattered = away >= max(_FEWEST_AWAY, _LEAST_SHARE_AWAY * dirs)
    if tree is None or not scattered or not assessment.model.rotates:
        return None
    groups = tree.files["group"].gather(tree.walk["file"])
    hops = tree.walk.select("directory", "positioning").filter(groups != groups.shift())
    cost = saved_by_gathering(tree.assessment)
    severity = severity_of(cost, tree.layout.walk_seconds)
    if severity is None:
        return None
    # The top directory is not among those that `dirs` counts.
    marked = tree.files.slice(1).filter(has_flag(FileFlag.TOP_DIRECTORY)).height
    reason = f"; chattr +T is set on {marked:,} of them" if marked else ""
    return Finding(
        id="dir-scatter",
        severity=severity,
        evidence=f"{format_share(away / dirs)} of {dirs:,} directories lie in another group than "
        f"their parent, so a walk changes group {format_count(hops.height, 'time')}{reason}.",
        cost_seconds=cost,
        paths=_spreaders(tree, hops),
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return what stops the scatter, what undoes it, and what reads around it."""
    spreads = assessment.filesystem.spreads_directories
    lay_out = (
        advice.OWN_FILESYSTEM
        if spreads == "all"
        else deeper.offer(assessment) or fresh_copy.offer(assessment)
    )
    return [clear_top_directories.offer(assessment), lay_out, disk_order.offer(assessment)]


def _spreaders(tree: WalkedTree, hops: pl.DataFrame) -> list[str]:
    """Return the directories whose subdirectories cost the most changes of group."""
    return tree.worst(hops.with_columns(pl.lit(tree.files["parent"]).gather("directory")), "parent")
