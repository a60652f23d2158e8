# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Which files are in pieces because of the way in which they were written."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.capture.schema import ExtentFlag, has_flag

_FEWEST_PIECES = 16
# With no order at all, half of a file's pieces lie before the one that they follow.
_LEAST_BACKWARD = 0.25
_LEAST_REMNANTS = 0.03
_FEWEST_IN_ONE_RUN = 4
_LEAST_ADJACENT = 0.6
_LEAST_OLDER = 0.1


def write_patterns(assessment: Assessment) -> pl.DataFrame:
    """Return the columns file and pattern, which is "overwritten" or "out-of-order".

    Copy-on-write moves each overwritten block away, and leaves remnants of the first run around
    it: pieces that still lie as far apart on the disk as in the file. Once none is left, the dead
    blocks still keep the pieces apart. A file that was written once but out of order has its pieces
    side by side, in the order of their writing. ZFS also tells which piece is older.
    """
    shift = pl.col("offset") - pl.col("logical")
    extents = (
        assessment.capture.table("extents")
        .lazy()
        .filter(role="data")
        .filter(pl.len().over("file") >= _FEWEST_PIECES)
        .with_columns(
            shift=shift, shared=has_flag(ExtentFlag.SHARED), older=has_flag(ExtentFlag.OLDER)
        )
        .group_by(pl.struct("file", "shift").rle_id().alias("piece"), maintain_order=True)
        .agg(pl.first("file", "shift", "offset"), pl.sum("length"), pl.col("shared", "older").any())
        .filter(pl.len().over("file") >= _FEWEST_PIECES)
    )
    offset, end = pl.col("offset"), pl.col("offset") + pl.col("length")
    touches_own = (offset.is_in(end.implode()) | end.is_in(offset.implode())).over("file")
    in_run = (~pl.col("adjacent")).sum().over("file", "shift") >= _FEWEST_IN_ONE_RUN
    files = (
        extents.with_columns(adjacent=touches_own)
        .with_columns(remnant=~pl.col("adjacent") & in_run)
        .group_by("file")
        .agg(
            pl.col("remnant", "adjacent", "older").mean(),
            pl.col("shared").any(),
            backward=(offset.diff() < 0).mean(),
        )
    )
    copies = pl.lit(assessment.filesystem.copies_on_write)
    shuffled = pl.col("backward") >= _LEAST_BACKWARD
    overwritten = (copies | pl.col("shared")) & (pl.col("remnant") >= _LEAST_REMNANTS)
    overwritten |= copies & shuffled & (pl.col("adjacent") < _LEAST_ADJACENT)
    overwritten |= pl.col("older") >= _LEAST_OLDER
    pattern = (
        pl.when(overwritten).then(pl.lit("overwritten")).when(shuffled).then(pl.lit("out-of-order"))
    )
    return files.select("file", pattern=pattern).drop_nulls().collect()
