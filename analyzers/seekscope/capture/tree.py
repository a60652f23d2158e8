# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Paths of the rows of the table "files"."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.capture.addresses import Integers


class Paths:
    """Builds the path of a file id on demand, as a tree's paths together can be very large."""

    def __init__(self, files: pl.DataFrame) -> None:
        self._parents = files["parent"].fill_null(0).to_numpy()
        self._names = files["name"].rechunk()

    def relative(self, file: int) -> bytes:
        """The path below the tree's root, or "." for the root."""
        names = []
        while file > 0:
            names.append(self._names[int(file)] or b"?")
            # Parents come first in a sound capture; min() ends the loop in a damaged one too.
            file = min(int(self._parents[file]), file - 1)
        return b"/".join(reversed(names)) or b"."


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


def walk_order(parents: Integers, keys: Integers) -> Integers:
    """The rows of a tree depth first, with the entries of each directory in order of `keys`."""
    rows = np.lexsort((keys[1:], parents[1:])) + 1
    bounds = np.searchsorted(parents[rows], np.arange(parents.size + 1)).tolist()
    entries = rows.tolist()
    order, pending = [], [0]
    while pending:
        order.append(row := pending.pop())
        pending += entries[bounds[row] : bounds[row + 1]][::-1]
    return np.array(order)
