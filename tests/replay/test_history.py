# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning recorded allocations into a workload and into the layout that they made."""

import polars as pl
import pytest

from seekscope.analyses.history import CREATE, DELETE
from seekscope.base.errors import SeekscopeError
from seekscope.capture.reader import Capture
from seekscope.replay.result import manifest_of_shape
from seekscope.replay.scenario import scenario_of
from tests.support.replays import SMALL, replayed

K = 8192


def made(ino, parent, kind="file"):
    return {"event": "inode", "ino": ino, "parent": parent, "kind": kind, "name": b"n%d" % ino}


def blocks(ino, logical, offset, length, event="blocks"):
    place = {"logical": logical * K, "offset": offset * K, "length": length * K}
    return {"event": event, "ino": ino, "role": "data", **place}


def freed(ino):
    return {"event": "free_inode", "ino": ino}


def scenario(*events, lost=0):
    manifest = manifest_of_shape(SMALL)
    manifest.lost_events = lost
    rows = pl.DataFrame(events, infer_schema_length=None)
    return scenario_of(Capture.from_tables(manifest, {"allocs": rows}))


def test_growth_deletes_and_a_reused_inode_keep_their_order():
    workload = scenario(
        made(5, 2), blocks(5, 0, 100, 1), made(6, 2), blocks(5, 1, 101, 2), freed(5), made(5, 2)
    ).workload
    steps = list(zip(workload.steps.nodes, workload.steps.sizes, strict=True))
    assert steps == [(1, CREATE), (1, K), (2, CREATE), (1, 3 * K), (1, DELETE), (3, CREATE)]
    for each in (workload, workload.directories_first(), workload.concurrent(2)):
        assert replayed("ffs-old", each).table("files")["name"].to_list() == [b"", b"n6", b"n5"]


def test_moves_and_cuts_change_the_actual_layout():
    actual = scenario(
        made(5, 2),
        blocks(5, 0, 100, 6),
        blocks(5, 1, 200, 2, "move"),
        blocks(5, 5, 105, 1, "free_blocks"),
    ).actual
    extents = actual.table("extents").select(pl.col("logical", "offset", "length") // K)
    assert extents.rows() == [(0, 100, 1), (1, 200, 2), (3, 103, 2)]


def test_rows_are_depth_first_whatever_the_order_of_creation():
    tree = scenario(made(5, 2, "dir"), made(6, 2, "dir"), made(7, 6), made(8, 5)).workload.tree
    assert tree["ino"].to_list() == [2, 5, 8, 6, 7]
    assert tree["parent"].to_list() == [None, 0, 1, 0, 3]


def test_a_directory_whose_entry_was_renamed_away_is_kept():
    workload = scenario(made(5, 2, "dir"), made(6, 5), freed(5)).workload
    assert replayed("ffs-old", workload).table("files").height == 3


def test_what_is_not_replayed_is_said():
    warnings = " ".join(scenario(made(5, 2), blocks(99, 0, 100, 1), lost=7).warnings)
    assert "1 allocation for files that the recording did not see" in warnings
    assert "7 events were lost" in warnings


def test_a_recording_that_keeps_nothing_is_refused():
    with pytest.raises(SeekscopeError, match="no tree to replay"):
        scenario(made(5, 2), freed(5))
