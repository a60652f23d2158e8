# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One directory with very many entries, or with nearly as many subdirectories as it can have."""

import math

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.tree_source import placed_tree
from seekscope.base.units import format_share
from seekscope.capture.manifest import Manifest
from seekscope.findings import remedies
from seekscope.findings.finding import Finding, Fix, severity_of

TITLE = "a huge directory"

_HUGE = 25_000
_NEAR = 0.8


def check(assessment: Assessment) -> Finding | None:
    """The cost is that of the seeks to the directory's own blocks and to its entries."""
    tree = assessment.of(placed_tree)
    if tree is None:
        return None
    sizes = tree.files.group_by("parent").agg(
        entries=pl.len(), subdirs=(pl.col("kind") == "dir").sum()
    )
    huge = sizes.drop_nulls().filter(
        pl.col("entries") >= _HUGE, pl.col("parent") < tree.files.height
    )
    if huge.is_empty():
        return None
    directory, entries, subdirs = huge.sort("subdirs", "entries").row(-1)
    limit = _subdirectory_limit(assessment.manifest, subdirs)
    near = limit is not None and subdirs >= _NEAR * limit
    if not near:
        directory, entries, subdirs = huge.sort("entries").row(-1)
    ids = huge["parent"].implode()
    parent = pl.lit(tree.files["parent"]).gather("file")
    reads = tree.walk.with_columns(
        huge=pl.when(parent.is_in(ids)).then(parent).when(pl.col("file").is_in(ids)).then("file")
    ).drop_nulls("huge")
    cost = float(reads["positioning"].sum())
    severity = "high" if near else severity_of(cost, tree.layout.walk_seconds)
    if severity is None:
        return None
    evidence = (
        f"{tree.path(directory)} has {entries:,} entries, of which {subdirs:,} are directories"
    )
    if near and limit:
        evidence += f": {format_share(subdirs / limit)} of the {limit:,} at which mkdir fails"
    summary = f"Split it into two levels of about {math.isqrt(entries):,} entries each."
    return Finding(
        id="huge-directory",
        severity=severity,
        evidence=f"{evidence}.",
        cost_seconds=cost,
        paths=tree.worst(reads, "huge"),
        fixes=[
            Fix(id="split-directory", summary=summary),
            remedies.disk_order(assessment.manifest),
        ],
    )


def _subdirectory_limit(manifest: Manifest, subdirs: int) -> int | None:
    """Each subdirectory is a link to its parent, and "." and its own name are two more."""
    filesystem, family = manifest.filesystem, remedies.family(manifest)
    if family == "ufs":
        # FreeBSD 15 allows 65,500 links, and 13 allows 32,767. An image does not say which it had.
        raised = (manifest.host.kernel or "").partition(".")[0] not in ("", "12", "13", "14")
        return 65_498 if raised or subdirs > 32_765 else 32_765
    if filesystem and family in ("ext", "ext2fs"):
        features = filesystem.features
        unlimited = "dir_nlink" in features if features else filesystem.type == "ext4"
        return None if unlimited or subdirs > 64_998 else 64_998
    return None
