# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The tree's arithmetic, against plain recursion."""

import os
import tracemalloc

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


def test_the_paths_of_a_deep_tree_take_little_memory():
    levels, name = 700, b"n" * 255
    tree = Tree(pl.DataFrame({"parent": [None, *range(levels)], "name": [name] * (levels + 1)}))
    tracemalloc.start()
    try:
        lengths = [len(path) for path in tree.paths(range(levels + 1), b".")]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert lengths == [1 + 256 * level for level in range(levels + 1)]
    assert peak < sum(lengths) / 20
