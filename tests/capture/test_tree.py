# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The tree's arithmetic, against plain recursion."""

import os

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from seekscope.capture.tree import Tree, depth_first_order


@st.composite
def trees(draw):
    """The parent of each row, in no particular order but with the root first."""
    count = draw(st.integers(1, 40))
    rows = [0, *draw(st.permutations(range(1, count)))]
    parents = np.zeros(count, np.int64)
    for made, row in enumerate(rows[1:], start=1):
        parents[row] = rows[draw(st.integers(max(made - 3, 0), made - 1))]
    return parents


def walk(parents, row=0):
    entries = [entry for entry in range(1, len(parents)) if parents[entry] == row]
    return [row, *(below for entry in reversed(entries) for below in walk(parents, entry))]


@given(trees())
def test_order_depths_sizes_and_paths(parents):
    order = depth_first_order(parents, -np.arange(len(parents)))
    assert order.tolist() == walk(parents)

    names = [b"%d" % row for row in order]
    tree = Tree(pl.DataFrame({"parent": np.argsort(order)[parents[order]], "name": names}))
    paths = list(tree.paths(range(len(tree)), b"."))
    assert tree.sizes.tolist() == [len(walk(parents, row)) for row in order]
    assert tree.depths.tolist() == [path.count(b"/") for path in paths]
    assert [tree.path(row) for row in range(len(tree))] == list(map(os.path.normpath, paths))


def test_main_branches_pass_through_a_directory_that_holds_nearly_everything():
    files = {"parent": [None, 0, 1, 2, 1, 4], "kind": ["dir", "dir", "dir", "file", "dir", "file"]}
    tree = Tree(pl.DataFrame(files))
    assert tree.main_branches(tree.subtree_totals(np.array([0, 0, 0, 30, 0, 70]))) == [4, 2]
    assert tree.main_branches(tree.subtree_totals(np.array([0, 0, 0, 1, 0, 99]))) == []
