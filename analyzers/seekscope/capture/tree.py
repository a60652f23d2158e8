# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A directory tree as arrays: its paths, its subtrees, and its depth-first order."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.capture.addresses import Integers

_LONGEST_KEPT_PATH = 4096  # Keeping them all would take the square of the depth.
# A directory with this share of a figure says nothing about where that figure comes from.
_NEARLY_ALL = 0.9
_Number = TypeVar("_Number", bound=np.number[Any])
Rows = NDArray[np.integer[Any]]


class Tree:
    """The rows of a table "files": depth first, with the root in row 0. A row is a file's id.

    It needs the column parent, and for some methods name or kind.
    """

    def __init__(self, files: pl.DataFrame) -> None:
        self.files = files
        self.parents: Rows = files["parent"].fill_null(0).to_numpy()  # The root is its own.

    def __len__(self) -> int:
        return len(self.parents)

    @functools.cached_property
    def is_directory(self) -> NDArray[np.bool_]:
        """For each row, whether it is a directory."""
        return (self.files["kind"] == "dir").fill_null(False).to_numpy()

    @functools.cached_property
    def directories(self) -> Rows:
        """For each row, the directory that holds it, or itself if it is a directory."""
        return np.where(self.is_directory, np.arange(len(self), dtype=np.uint32), self.parents)

    @functools.cached_property
    def depths(self) -> Integers:
        """For each row, how many levels below the root it lies."""
        return _depths(self.parents)

    @functools.cached_property
    def sizes(self) -> Integers:
        """For each row, the number of rows in its subtree. They start with it, and are adjacent."""
        return self.subtree_totals(np.ones(len(self), np.int64))

    @functools.cached_property
    def _levels(self) -> Sequence[Rows]:
        depths = _depths(self.parents)  # Not `depths`, which would stay in memory.
        rows = np.argsort(depths, kind="stable").astype(np.uint32)
        return np.split(rows, np.flatnonzero(np.diff(depths[rows])) + 1)[1:]

    @functools.cached_property
    def _names(self) -> pl.Series:
        return self.files["name"].rechunk()

    def path(self, row: int) -> bytes:
        """Return the path of `row` below the root, or "." for the root."""
        names = []
        while row > 0:
            names.append(self._names[int(row)] or b"?")
            row = int(self.parents[row])
        return b"/".join(reversed(names)) or b"."

    def paths(self, rows: Iterable[int], root: bytes) -> Iterator[bytes]:
        """Yield the paths of many `rows`, each starting with `root`, faster than `path` would."""
        names = self._names.to_list()
        prefixes = {0: root if root.endswith(b"/") else root + b"/"}
        for row in np.unique(self.parents)[1:].tolist():
            above = prefixes.get(self.parents.item(row))
            if above and len(above) < _LONGEST_KEPT_PATH:
                prefixes[row] = above + names[row] + b"/"
        for row in rows:
            tail, directory = [names[row]], self.parents.item(row)
            while directory not in prefixes:
                tail.append(names[directory])
                directory = self.parents.item(directory)
            yield prefixes[directory] + b"/".join(reversed(tail)) if row else root

    def subtree_totals(self, own: NDArray[_Number]) -> NDArray[_Number]:
        """Return, for each row, the sum of `own` over it and all that is below it."""
        return _add_up(self.parents, self._levels, own)

    def subtree_minima(self, own: NDArray[_Number]) -> NDArray[_Number]:
        """Return, for each row, the least of `own` over it and all that is below it."""
        return _add_up(self.parents, self._levels, own, np.minimum)

    def turns_by(self, keys: Rows) -> Rows:
        """Return each row's place in a walk that takes a directory's entries in order of `keys`."""
        levels = [rows[np.lexsort((keys[rows], self.parents[rows]))] for rows in self._levels]
        return depth_first_places(self.parents, levels, np.ones(len(self), np.uint32))

    def main_branches(self, totals: NDArray[np.number[Any]], *, or_last: bool = False) -> list[int]:
        """Return the sibling directories among which `totals` first divide, the largest first.

        It descends through each directory that holds nearly everything. If the last of those has no
        subdirectories it returns none or, with `or_last`, that directory and its siblings.
        """
        candidates = np.flatnonzero(self.is_directory[1:] & (totals[1:] > 0)) + 1
        top, above = 0, list[int]()
        while True:
            children = candidates[self.parents[candidates] == top]
            ranked: list[int] = children[np.argsort(-totals[children], kind="stable")].tolist()
            if not ranked:
                return above if or_last else []
            if totals[ranked[0]] < _NEARLY_ALL * totals[0]:
                return ranked
            top, above = ranked[0], ranked


def depth_first_order(parents: Rows, keys: Rows) -> Integers:
    """Return the rows of a tree depth first, with each directory's entries in order of `keys`.

    Row 0 is the root. The other rows may come in any order.
    """
    return np.argsort(Tree(pl.DataFrame({"parent": parents})).turns_by(keys))


def depth_first_places(
    parents: Rows, levels: Sequence[Rows | slice], counted: NDArray[_Number]
) -> NDArray[_Number]:
    """Return each row's place in a depth-first walk of the rows whose `counted` is 1.

    `levels` has the rows of each depth from 1 down, with each directory's entries adjacent.
    """
    sizes = _add_up(parents, levels, counted)
    places = np.zeros_like(sizes)
    # An entry comes after its parent, and after the subtrees of its earlier siblings.
    for level in levels:
        before = np.cumsum(sizes[level], dtype=sizes.dtype) - sizes[level]
        is_first_sibling = np.concatenate(([True], np.diff(parents[level]) != 0))
        before -= np.maximum.accumulate(before * is_first_sibling)
        places[level] = places[parents[level]] + 1 + before
    return places


def _depths(parents: Rows) -> Integers:
    # Each round doubles the distance to the ancestor, until all have reached the root.
    depths = np.minimum(np.arange(len(parents)), 1)
    ancestors = parents * depths
    while ancestors.any():
        depths += depths[ancestors]
        ancestors = ancestors[ancestors]
    return depths


def _add_up(
    parents: Rows, levels: Sequence[Rows | slice], own: NDArray[_Number], add: np.ufunc = np.add
) -> NDArray[_Number]:
    totals = own.copy()
    for level in reversed(levels):
        add.at(totals, parents[level], totals[level].copy())
    return totals
