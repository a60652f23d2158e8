# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.analyses.layout import analyse_layout
from seekscope.analyses.seek_tree import analyse_seek_tree
from tests.support.patterns import capture, requests, sequential, tree_capture

TREE = {b"a": [b"x", b"y", b"z"], b"b": [b"w"]}


def test_traced_seeks_add_up_to_the_report():
    assessment = Assessment(tree_capture(TREE))
    tree = analyse_seek_tree(assessment)
    root, a, b = tree.branches
    assert tree.traced
    assert [(a.name, a.parent, a.entries), (b.name, b.entries)] == [("a", 0, 4), ("b", 2)]
    assert root.seconds == pytest.approx(a.seconds + b.seconds)
    assert root.seconds == pytest.approx(assessment.of(analyse_io).modelled_seek_seconds)


def test_a_scan_alone_gives_the_seeks_of_a_walk():
    assessment = Assessment(tree_capture(TREE, traced=False))
    tree, layout = analyse_seek_tree(assessment), assessment.of(analyse_layout)
    assert not tree.traced
    assert tree.branches[0].seconds == pytest.approx(
        layout.walk_seconds - layout.causes["transfer"]
    )


def test_there_is_no_tree_without_a_scan():
    assert analyse_seek_tree(Assessment(capture(requests(sequential())))) is None
