# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Seeded trees, checked against tar and the file system."""

import subprocess

import pytest

from seekscope.base.errors import SeekscopeError
from seekscope.lab.trees import ports_tree, source_tree, write_tar, write_tree


def test_the_ports_tree_has_the_published_shape():
    tree = ports_tree()
    assert (tree.dirs, tree.files) == (6596, 13868)
    assert tree.size / tree.files == pytest.approx(58_243_000 / 32_575, rel=0.1)


@pytest.mark.parametrize("plan", [ports_tree, source_tree])
@pytest.mark.parametrize("scale", [1e-9, 0.003, 0.1])
def test_a_plan_is_depth_first_and_follows_its_seed(plan, scale):
    tree = plan(scale, seed=1)
    assert tree == plan(scale, seed=1) != plan(scale, seed=2)
    assert len({entry.path for entry in tree.entries}) == len(tree.entries)
    stack = [tree.name]
    for entry in tree.entries[1:]:
        del stack[stack.index(entry.path.rpartition("/")[0]) + 1 :]
        stack.append(entry.path)


@pytest.mark.parametrize("scale", [0, -1, float("nan"), float("inf")])
def test_a_senseless_scale_is_refused(scale):
    with pytest.raises(SeekscopeError, match="scale"):
        ports_tree(scale)


def test_the_tar_file_holds_what_is_written_out(tmp_path):
    tree = source_tree(0.02)
    top = write_tree(tree, tmp_path)
    write_tar(tree, tmp_path / "tree.tar")
    (tmp_path / "unpacked").mkdir()
    subprocess.run(["tar", "-xf", "../tree.tar"], cwd=tmp_path / "unpacked", check=True)
    subprocess.run(["diff", "-r", top, tmp_path / "unpacked" / tree.name], check=True)
    assert sum(path.stat().st_size for path in top.rglob("*.c")) == tree.size
