# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Directories in other groups than their parents, so that a walk keeps crossing the disk."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.tree_source import PlacedTree, analyse_spread, placed_tree
from seekscope.base.units import format_count, format_share
from seekscope.capture.manifest import Manifest
from seekscope.capture.schema import FileFlag
from seekscope.findings import remedies
from seekscope.findings.finding import Finding, Fix, severity_of

TITLE = "directories scattered across the disk"

# Every allocator spreads the top level, and moves on when a group fills.
_FEWEST_AWAY = 16
_LEAST_SHARE_AWAY = 0.2


def check(assessment: Assessment) -> Finding | None:
    """The cost is that of the walk's seeks from one group to another."""
    tree, levels = assessment.of(placed_tree), assessment.of(analyse_spread)
    dirs = sum(level.dirs for level in levels)
    away = dirs - sum(level.beside_parent for level in levels)
    scattered = away >= max(_FEWEST_AWAY, _LEAST_SHARE_AWAY * dirs)
    if tree is None or not scattered or not assessment.model.rotates:
        return None
    group = pl.lit(tree.files["group"]).gather("file")
    hops = tree.walk.filter(group != group.shift())
    cost = float(hops["positioning"].sum())
    severity = severity_of(cost, tree.layout.walk_seconds)
    if severity is None:
        return None
    marked = int((tree.files["flags"] & FileFlag.TOP_DIRECTORY.value != 0).sum())
    reason = f"; chattr +T is set on {marked:,} of them" if marked else ""
    return Finding(
        id="dir-scatter",
        severity=severity,
        evidence=f"{format_share(away / dirs)} of {dirs:,} directories lie in another group than "
        f"their parent, so a walk changes group {format_count(hops.height, 'time')}{reason}.",
        cost_seconds=cost,
        paths=_spreaders(tree, hops),
        fixes=[*_prevention(assessment.manifest, marked), remedies.disk_order(assessment.manifest)],
    )


def _spreaders(tree: PlacedTree, hops: pl.DataFrame) -> list[str]:
    return tree.worst(hops.with_columns(pl.lit(tree.files["parent"]).gather("directory")), "parent")


def _prevention(manifest: Manifest, marked: int) -> list[Fix]:
    tree, family = remedies.tree_word(manifest), remedies.family(manifest)
    if marked:
        clear = Fix(
            id="clear-top-directories",
            summary="Clear chattr +T, which sends each new subdirectory to another group.",
            command=f"find {tree} -xdev -type d -exec chattr -T {{}} +",
            new_files_only=True,
        )
        return [clear, remedies.fresh_copy(manifest, " after that")]
    if family == "xfs":
        summary = "XFS sends each new directory to the next group. Give the tree a small file "
        summary += "system of its own, so that its groups lie close together."
        return [Fix(id="own-filesystem", summary=summary)]
    if family == "ufs":
        return [
            remedies.fresh_copy(manifest, " further down, as FreeBSD 15 spreads shallow levels")
        ]
    return [remedies.fresh_copy(manifest, " into a directory below the file system's root")]
