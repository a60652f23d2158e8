# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One directory with very many entries, or with nearly as many subdirectories as it can have."""

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.savings import saved_by_sorting
from seekscope.analyses.tree_source import walked_tree
from seekscope.base.units import format_share
from seekscope.findings import evidence
from seekscope.findings.finding import HUGE_DIRECTORY_ENTRIES, Finding, severity_of
from seekscope.remedies import disk_order, split_directory
from seekscope.remedies.remedy import Remedy

TITLE = "a huge directory"
NEEDS = (evidence.TREE,)
PART_OF = "walk"

_NEAR = 0.8


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if there is one. It costs the disorder in which its entries are read."""
    tree = assessment.of(walked_tree)
    if tree is None:
        return None
    parents = tree.assessment.tree.parents
    is_huge = np.bincount(parents[1:], minlength=1) >= HUGE_DIRECTORY_ENTRIES
    inside = tree.files.select("parent", "kind").filter(is_huge[parents]).drop_nulls("parent")
    huge = inside.group_by("parent").agg(entries=pl.len(), subdirs=(pl.col("kind") == "dir").sum())
    if huge.is_empty():
        return None
    directory, entries, subdirs = huge.sort("subdirs", "entries").row(-1)
    limit = assessment.filesystem.subdirectory_limit(subdirs)
    near = limit is not None and subdirs >= _NEAR * limit
    if not near:
        directory, entries, subdirs = huge.sort("entries").row(-1)
    ids = huge["parent"].implode()
    parent = pl.lit(tree.files["parent"]).gather("file")
    reads = tree.walk.with_columns(
        huge=pl.when(parent.is_in(ids)).then(parent).when(pl.col("file").is_in(ids)).then("file")
    ).drop_nulls("huge")
    cost = saved_by_sorting(
        tree.assessment, np.isin(np.arange(tree.files.height), huge["parent"].to_numpy())
    )
    severity = "high" if near else severity_of(cost, tree.layout.walk_seconds)
    if severity is None:
        return None
    facts = f"{tree.path(directory)} has {entries:,} entries, of which {subdirs:,} are directories"
    if near and limit:
        facts += f": {format_share(subdirs / limit)} of the {limit:,} at which mkdir fails"
    return Finding(
        id="huge-directory",
        severity=severity,
        evidence=f"{facts}.",
        cost_seconds=cost,
        paths=tree.worst(reads, "huge"),
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return what shrinks it, and what reads around it."""
    return [split_directory.offer(assessment), disk_order.offer(assessment)]
