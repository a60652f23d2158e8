# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Files whose small overwrites each made ZFS write a whole record."""

import polars as pl

from seekscope.analyses.accumulators import Totals
from seekscope.analyses.arc import in_own_dataset
from seekscope.analyses.assessment import Assessment

_FEWEST = 100
_LEAST_AMPLIFICATION = 3


def amplified_files(assessment: Assessment) -> pl.DataFrame:
    """Return the files for which far more was allocated than overwritten, the worst first.

    The columns are ino, writes, written (bytes, by programs), and records and allocated (by ZFS).
    """

    def counted(name: str) -> pl.Expr:
        return pl.col("value").filter(pl.col("name") == name).sum()

    asked = Totals(
        "key", writes=counted("alloc.overwrites"), written=counted("alloc.overwritten_bytes")
    )
    for part in assessment.capture.parts("counters"):
        asked.add(part.filter(pl.col("name").str.starts_with("alloc.overwr")))
    made = Totals("ino", records=pl.len(), allocated=pl.sum("length"))
    for part in assessment.capture.parts("blocks"):
        made.add(part.filter(in_own_dataset(assessment.manifest), op="write", role="data", copy=0))
    files = asked.table.cast({"key": pl.UInt64}).join(
        made.table.cast({"ino": pl.UInt64}), left_on="key", right_on="ino"
    )
    # A file that also grew has blocks that no overwrite accounts for.
    caused = pl.col("allocated") * (pl.col("writes") / pl.col("records")).clip(upper_bound=1)
    return (
        files.rename({"key": "ino"})
        .with_columns(allocated=caused)
        .filter(
            pl.col("writes") >= _FEWEST,
            pl.col("allocated") >= _LEAST_AMPLIFICATION * pl.col("written"),
        )
        .sort("allocated", "ino", descending=True)
    )
