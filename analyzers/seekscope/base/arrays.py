# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Array steps that NumPy and Polars have no single call for."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray


def expand_counts(counts: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return, for runs of these lengths laid end to end, each item's run and its place in it.

    The counts [2, 0, 3] give [0, 0, 2, 2, 2] and [0, 1, 0, 1, 2].
    """
    runs = np.repeat(np.arange(len(counts)), counts)
    return runs, np.arange(len(runs)) - (np.cumsum(counts) - counts)[runs]


def places_in(order: ArrayLike) -> NDArray[np.uint32]:
    """Return the place of each row in `order`, which has every row once."""
    rows = np.asarray(order)
    places = np.empty(len(rows), np.uint32)
    places[rows] = np.arange(len(rows), dtype=np.uint32)
    return places


def is_constant(column: pl.Series) -> bool:
    """Return whether all of a column's values are the same, or all are null."""
    return bool(column.eq_missing(column.head(1)).all())


def commonest(values: pl.Series, limit: int) -> pl.Series:
    """Return the `limit` commonest values that are not null. In a tie, the lower comes first."""
    counts = values.drop_nulls().value_counts()
    return counts.sort("count", values.name, descending=[True, False])[values.name].head(limit)
