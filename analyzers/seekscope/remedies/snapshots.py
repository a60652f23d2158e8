# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What writing files anew costs where snapshots or reflinks keep their old blocks."""

from collections.abc import Collection

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.base.units import format_bytes
from seekscope.capture.schema import ExtentFlag, has_flag


def shared_bytes(assessment: Assessment, files: Collection[int] | None = None) -> int | None:
    """Return how much of these `files`, or of the tree, is shared. None if there is no scan."""
    if "files" not in assessment.capture.tables:
        return None
    extents = assessment.capture.table("extents").filter(has_flag(ExtentFlag.SHARED))
    if files is not None:
        extents = extents.filter(pl.col("file").is_in(files))
    return int(extents.unique(["offset", "length"])["length"].cast(pl.Float64).sum())


def snapshot_cost(assessment: Assessment, what: str, files: Collection[int] | None = None) -> str:
    """Return a sentence on the space that `what`, such as "The copies", will take."""
    shared = shared_bytes(assessment, files)
    if shared is None:
        return (
            f"{what} take space again while snapshots keep the old blocks. --scan tells how much."
        )
    if not shared:
        return "No snapshot holds these blocks now, so that takes no lasting space."
    return f"{what} take up to {format_bytes(shared)} more while snapshots keep the old blocks."
