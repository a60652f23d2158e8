# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The free space of a scanned file system."""

import numpy as np

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.free_space import FULL_GROUP, SMALL_BYTES, FreeSpace, analyse_free
from seekscope.base.units import format_bytes, format_count, format_share
from seekscope.render.blocks import Bar, Block, Cell, Facts, Listing, Section, Sparkline

_STRIP_WIDTH = 56
_CONDITIONS = {
    "full": "nearly full, so no policy has much choice",
    "fragmented": f"aged: most free space is in pieces under {format_bytes(SMALL_BYTES)}",
    "roomy": "roomy, so new files lie where the policy chooses",
}


def section(assessment: Assessment) -> Section | None:
    """The amount and the fill of the groups; the sizes too, unless there is room enough."""
    free = assessment.of(analyse_free)
    if free is None:
        return None
    amount = f"{format_bytes(free.free_bytes)} ({format_share(free.free_share)})"
    raw = " of the pool, parity included," if "metaslabs" in assessment.capture.tables else ""
    rows: list[tuple[str, Cell]] = [
        ("Condition", _CONDITIONS[free.condition]),
        ("Free", f"{amount}{raw} in {format_count(free.extents, 'extent')}"),
    ]
    if free.extents:
        median, largest = format_bytes(free.median_bytes), format_bytes(free.largest_bytes)
        rows.append(("Extent size", f"{median} at the median free byte; largest {largest}"))
    if free.group_fill:
        group = "metaslab" if "metaslabs" in assessment.capture.tables else "group"
        full = f"{format_count(free.full_groups)} of {format_count(len(free.group_fill), group)}"
        rows.append((f"{group.capitalize()} fill", f"{full} at {format_share(FULL_GROUP)} or more"))
        rows.append(("", _strip(free.group_fill)))
    return Section("Free space", [Facts(rows), _sizes(free) if free.condition != "roomy" else None])


def _strip(fill: list[float]) -> Sparkline:
    cells = np.array_split(np.clip(fill, 0, 1), min(len(fill), _STRIP_WIDTH))
    return Sparkline([float(cell.mean()) for cell in cells])


def _sizes(free: FreeSpace) -> Block | None:
    if not free.free_bytes:
        return None
    names = [f"under {format_bytes(larger.from_bytes)}" for larger in free.sizes[1:]] + ["larger"]
    rows = [
        (name, f"{own.extents:,}", format_bytes(own.bytes), Bar(own.bytes / free.free_bytes))
        for name, own in zip(names, free.sizes, strict=True)
        if own.extents
    ]
    return Listing(("Extent size", "Extents", "Free", ""), rows)
