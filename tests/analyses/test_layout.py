# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The layout figures, on layouts small enough to work out by hand."""

import numpy as np
import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.free_space import analyse_free
from seekscope.analyses.layout import analyse_layout
from seekscope.analyses.walk import analyse_walk
from seekscope.capture.manifest import Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.schema import ExtentFlag, FileFlag
from seekscope.report.report import show_report
from tests.support.layouts import BLOCK, GROUP, made_up

ROOT = ("/", 2, [(1, 1)])


def layout(*entries):
    return made_up([ROOT, *entries]).of(analyse_layout)


def test_layout_score_is_summed_over_files_and_ignores_one_block_files():
    found = layout(
        ("/whole", 3, [(10, 5)]),
        ("/split", 4, [(20, 2), (30, 2), (32, 1)]),
        ("/one", 5, [(900, 1)]),
    )
    assert found.layout_score == 1 - 1 / 8
    assert (found.files, found.dirs, found.extents, found.fragmented_files) == (3, 1, 4, 1)


def test_no_score_without_a_file_of_two_placed_blocks():
    found = layout(
        ("/one", 3, [(10, 1)]),
        ("/empty", 4, []),
        ("/new", 5, [], {"size": 1 << 20, "flags": int(FileFlag.DELAYED)}),
        ("/reserved", 6, [(20, 50, ExtentFlag.UNWRITTEN)], {"flags": int(FileFlag.PREALLOCATED)}),
        ("/grown", 7, [(100, 50)], {"size": 1}),
    )
    assert (found.layout_score, found.dir_locality) == (None, None)
    assert [found.file_states[state] for state in ("empty", "delayed", "preallocated")] == [1, 1, 1]


def test_links_are_read_once_and_shared_extents_once_for_each_file():
    assessment = made_up([
        ROOT,
        ("/a", 3, [(10, 4, ExtentFlag.SHARED)]),
        ("/link", 3, [], {"size": 4 * BLOCK, "flags": int(FileFlag.LINK)}),
        ("/clone", 4, [(10, 4, ExtentFlag.SHARED)]),
        ("/part", 5, [(12, 3, ExtentFlag.SHARED)]),
    ])  # fmt: skip
    assert assessment.of(analyse_layout).files == 3
    assert assessment.of(analyse_walk).filter(role="data")["length"].sum() == 11 * BLOCK


def test_compressed_extents_that_follow_each_other_have_no_gap():
    runs = [(block, 32, ExtentFlag.ENCODED) for block in (10, 12, 15)]
    assert layout(("/text", 3, runs)).layout_score == 1


def test_locality_leaves_out_the_root():
    found = layout(("/near/", 3, []), ("/far/", 103, []), ("/far/x/", 104, []), ("/y/", 5, []))
    assert (found.dir_locality, found.groups_used) == (0.75, 2)


def test_each_seek_has_its_cause_and_the_causes_add_up():
    assessment = made_up([
        ROOT,
        ("/a", 3, [(1000, 1), (2000, 1)]),
        ("/d/", 4, [(3000, 1)]),
        ("/d/b", 101, [(4000, 1)]),
        ("/d/c", 102, [(4001, 1)]),
    ])  # fmt: skip
    walk, found = assessment.of(analyse_walk), assessment.of(analyse_layout)
    assert walk.filter(walk["distance"] != 0).select("cause", "distance").rows() == [
        ("between_files", 998 * BLOCK),
        ("inside_files", 999 * BLOCK),
        ("between_dirs", 999 * BLOCK),
        ("inodes", GROUP - 3001 * BLOCK),
        ("inodes", 3999 * BLOCK - GROUP),
    ]
    assert found.causes["inside_files"] == assessment.model.seek_cost(np.array([999 * BLOCK]))[0]
    assert sum(found.causes.values()) == pytest.approx(found.walk_seconds)
    assert [(cost.path, cost.files, cost.seeks) for cost in found.costliest] == [
        ("d", 2, 3),
        (".", 1, 2),
    ]


def test_an_indirect_block_that_is_not_in_line_costs_a_detour():
    assessment = made_up([ROOT, ("/long", 3, [(1000, 13)]), ("/short", 4, [(1013, 12)])])
    assessment.manifest.filesystem.type, assessment.manifest.probes = "ext2", ["layout"]
    walk = assessment.of(analyse_walk)
    assert (walk["offset"] // BLOCK).to_list() == [0, 1, 1000, 1, 1012, 1013]
    assert assessment.of(analyse_layout).layout_score == 1


@pytest.mark.parametrize(("kind", "place"), [("ext4", 3), ("ufs", 2)])
def test_freebsd_reads_a_directorys_inodes_before_its_files(kind, place):
    assessment = made_up([ROOT, ("/a", 3, [(1000, 1)]), ("/b", 101, [(1001, 1)])])
    assessment.manifest.filesystem.type = kind
    assert assessment.of(analyse_walk)["offset"][place] == GROUP


def test_a_tree_laid_end_to_end_has_no_slowdown():
    found = layout(("/a", 3, [(2, 3)]), ("/b", 4, [(5, 1)]))
    assert (found.slowdown, found.seeks, found.costliest) == (1, 0, [])


def test_subtrees_start_where_the_cost_divides():
    found = layout(
        ("/only/", 3, [(2, 1)]),
        ("/only/a/", 4, [(1000, 1)]),
        ("/only/b/", 5, [(2000, 1)]),
        ("/only/b/c/", 6, [(3000, 1)]),
    )
    assert [(cost.path, cost.seeks) for cost in found.subtrees] == [("only/b", 2), ("only/a", 1)]


def test_names_stay_text_in_the_report(capsys):
    show_report(made_up([ROOT, ("/[red]\x1b\udcff/", 3, [(1000, 1)])]), details=True)
    assert r"[red]\x1b\xff" in capsys.readouterr().out


def test_a_capture_without_a_tree_has_no_layout_and_no_free_space():
    assessment = Assessment(Capture.from_tables(Manifest(source="record"), {}))
    assert (assessment.of(analyse_layout), assessment.of(analyse_free)) == (None, None)


def free_space(*runs):
    return made_up([ROOT], free=[{"offset": at, "length": n} for at, n in runs]).of(analyse_free)


def test_a_free_extent_is_split_between_its_groups():
    free = free_space((GROUP // 2, 2 * GROUP), (3 * GROUP, BLOCK))
    assert free.group_fill == [0.5, 0, 0.5, 1]
    assert (free.condition, free.median_bytes, free.full_groups) == ("roomy", 2 * GROUP, 1)


def test_full_is_told_from_aged():
    assert free_space((0, GROUP // 4)).condition == "full"
    aged = free_space(*((at, BLOCK) for at in range(0, 4 * GROUP, 8 * BLOCK)))
    assert (aged.condition, aged.free_share, aged.small_share) == ("fragmented", 1 / 8, 1)
    assert [size.extents for size in aged.sizes] == [aged.extents, 0, 0, 0, 0, 0]
