# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Which blocks of a tree of metadata lead to each file's part of it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from seekscope.base.arrays import expand_counts


def on_the_way(blocks: pl.DataFrame, ranges: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Yield the file, offset and length of the `blocks` that each needs, a level at a time.

    Each has a level, and the position at which it begins. `ranges` has the first and last position
    of each file. An inner block goes only to the first file that needs it.
    """
    by_level = blocks.sort("level", "position", descending=[True, False], maintain_order=True)
    for (level,), own in by_level.partition_by("level", as_dict=True).items():
        positions = own["position"].to_numpy()
        first, last = (
            np.searchsorted(positions, ranges[end].to_numpy(), side="right") - 1
            for end in ("first", "last")
        )
        first = np.maximum(first, 0)
        row, step = expand_counts(np.maximum(last - first + 1, 0))
        rows = own["offset", "length"][first[row] + step].with_columns(ranges["file"].gather(row))
        yield rows.unique("offset" if level else None, keep="first", maintain_order=True)
