# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the findings about gaps share: how to grade them and how to describe their sizes."""

import polars as pl

from seekscope.analyses.tree_source import PlacedTree
from seekscope.analyses.walk import block_bytes
from seekscope.base.units import format_bytes, format_count, format_share
from seekscope.findings.finding import Severity, severity_of

_FEWEST_GAPS = 16


def gap_severity(tree: PlacedTree, gaps: pl.DataFrame) -> Severity | None:
    """Grade `gaps`, by their column positioning.

    Gaps that would still slow a read in disk order count, even if other seeks hide them today.
    """
    if gaps.height < _FEWEST_GAPS:
        return None
    cost, transfer = float(gaps["positioning"].sum()), tree.layout.causes["transfer"]
    hidden = severity_of(cost, transfer + cost) in ("medium", "high")
    return severity_of(cost, tree.layout.walk_seconds) or ("low" if hidden else None)


def gap_sizes(tree: PlacedTree, gaps: pl.DataFrame, place: str) -> str:
    """Name the stride that gives an allocator away, or else the median, of the column distance."""
    block = block_bytes(tree.assessment.manifest)
    distance, count = gaps["distance"].value_counts().sort("count", "distance").row(-1)
    if distance > 0 and distance % block == 0 and count >= gaps.height / 2:
        share, size = format_share(count / gaps.height), format_count(distance // block, "block")
        return f"{share} of gaps {place} are exactly {size}"
    median = gaps.select(pl.col("distance").abs().median()).item()
    return f"the median gap {place} is {format_bytes(median)}"
