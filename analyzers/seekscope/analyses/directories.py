# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Adding up a figure over the directories of a tree."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

__all__ = ["main_branches", "subtree_totals"]


def subtree_totals(files: pl.DataFrame, own: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each row of `files` (columns parent, depth), the sum of `own` over it and all below."""
    parents = _parents(files)
    depths = files["depth"].fill_null(0).to_numpy()
    rows = np.argsort(depths, kind="stable")
    totals = own.astype(np.float64)
    for level in np.split(rows, np.flatnonzero(np.diff(depths[rows])) + 1)[:0:-1]:
        np.add.at(totals, parents[level], totals[level])
    return totals


def main_branches(files: pl.DataFrame, totals: NDArray[np.float64], count: int) -> list[int]:
    """The directories with the largest `totals`, at the first level where those divide.

    A directory that holds nearly everything says nothing, so its own are given instead.
    """
    directories = np.flatnonzero((files["kind"] == "dir").fill_null(False).to_numpy())
    directories = directories[(directories > 0) & (totals[directories] > 0)]
    parents = _parents(files)[directories]
    top = 0
    while True:
        children = directories[(parents == top) & (directories > top)]
        ranked: list[int] = children[np.argsort(-totals[children], kind="stable")[:count]].tolist()
        if not ranked or totals[ranked[0]] < 0.9 * totals[0]:
            return ranked
        top = ranked[0]


def _parents(files: pl.DataFrame) -> NDArray[np.uint32]:
    return files["parent"].fill_null(0).clip(upper_bound=files.height - 1).to_numpy()
