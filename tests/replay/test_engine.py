# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Under every policy, no block or inode is lost or given out twice, whatever the workload."""

import dataclasses
import itertools

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scripts.cases.setups import ffs
from seekscope.analyses.history import CREATE, DELETE, Steps
from seekscope.base.errors import SeekscopeError
from seekscope.policies.shape import Shape
from seekscope.policies.volume import DoesNotFitError, Volume
from seekscope.replay.result import capture_of
from seekscope.replay.tuned_policy import builtin_policies, choose_policy
from tests.support.replays import SMALL, data_blocks, flat, ports, replayed

POLICIES = list(builtin_policies())


def assert_consistent(capture):
    columns = ["offset", "length"]
    held = pl.concat(capture.table(name, columns) for name in ("extents", "free", "regions"))
    offsets, lengths = (column.to_numpy() for column in held.sort("offset"))
    assert (offsets[1:] >= (offsets + lengths)[:-1]).all(), "two things share a place"
    assert (offsets + lengths).max() <= capture.manifest.filesystem.size
    assert capture.table("free")["length"].sum() == capture.manifest.filesystem.free
    files = capture.table("files").with_row_index("file")
    assert files["ino"].is_unique().all()
    assert files["inode_offset"].is_unique().all()
    stored = capture.table("extents").filter(pl.col("role") != "indirect")
    files = files.join(stored.group_by("file").agg(pl.sum("length")), on="file", how="left")
    spare = files["length"].fill_null(0) - files["size"]
    assert spare.is_between(0, capture.manifest.filesystem.block_bytes - 1).all()


@pytest.mark.parametrize("policy", POLICIES)
def test_a_tree_survives_ageing_with_no_block_given_twice(policy):
    workload, tuned = ports().concurrent(3), choose_policy(policy)
    replay = tuned.replay(workload, dataclasses.replace(SMALL, fill=0.3))
    before = capture_of(replay, policy)
    tuned.resume(replay, workload.ageing())
    after = capture_of(replay, policy)
    assert_consistent(before)
    assert_consistent(after)
    assert after.table("files", ["name", "size"]).equals(before.table("files", ["name", "size"]))
    assert not after.table("extents").equals(before.table("extents"))


@settings(max_examples=40)
@given(
    st.sampled_from(POLICIES),
    st.lists(st.tuples(st.integers(1, 4), st.integers(0, 20_000) | st.integers(0, 700_000))),
)
def test_deleting_everything_gives_all_the_space_back(policy, writes):
    workload, tuned = flat(0, 0, 0, 0), choose_policy(policy)
    replay = tuned.replay(workload, ffs(8, 1 << 20))
    free = list(replay.volume.free_runs())
    tuned.resume(replay, Steps(*np.array(writes, np.int64).reshape(-1, 2).T))
    assert_consistent(capture_of(replay, policy))
    tuned.resume(replay, Steps(np.arange(1, 5), np.full(4, DELETE)))
    assert list(replay.volume.free_runs()) == free


@given(st.sets(st.integers(0, 119)), st.lists(st.tuples(st.integers(0, 119), st.integers(1, 9))))
def test_searches_agree_with_a_plain_scan(used, searches):
    volume = Volume(ffs(1, 1 << 20))
    start, end = volume.start(0), volume.blocks_per_group
    used = {start + block for block in used}
    volume.take_blocks(start, end)
    for block in set(range(start, end)) - used:
        volume.release_blocks(block, 1)
        volume.find(start, 3, aligned=True)
    for (goal, run), aligned in itertools.product(searches, (False, True)):
        fits = [
            block
            for block in range(start, end - run + 1)
            if not (aligned and block % run) and used.isdisjoint(range(block, block + run))
        ]
        wanted = [block for block in fits if block >= start + goal] or fits or [None]
        assert volume.find(start + goal, run, aligned=aligned) == wanted[0]


def test_small_files_share_a_block():
    first, second = (
        replayed("ffs-old", flat(3000, 2000)).table("extents").filter(role="data").rows()
    )
    assert (first[4], second[4]) == (3072, 2048)
    assert second[3] == first[3] + 3072


def test_an_indirect_block_follows_the_twelfth():
    extents = replayed("ffs-old", flat(20 * 8192)).table("extents").filter(file=1)
    assert extents["role"].to_list() == ["data", "indirect", "data"]
    assert extents["length"].to_list() == [12 * 8192, 8192, 8 * 8192]


def test_a_directory_grows_with_its_names():
    capture = replayed("ffs-old", flat(*[0] * 900))
    assert capture.table("extents").filter(role="dir")["length"].sum() >= 900 * 12


def test_the_fill_is_not_free():
    empty, half = (Volume(dataclasses.replace(SMALL, fill=fill)) for fill in (0, 0.5))
    assert half.total_free_blocks == pytest.approx(empty.total_free_blocks / 2, abs=16)
    assert half.total_free_inodes == empty.total_free_inodes / 2


def test_a_full_group_spills_into_the_next():
    (blocks,) = data_blocks(replayed("sequential", flat(12 << 20)))
    assert {block // 1024 for block in blocks} == {0, 1}


@pytest.mark.parametrize(
    ("workload", "what"), [(flat(2 << 20), "blocks"), (flat(*[0] * 300), "inodes")]
)
def test_what_does_not_fit_says_what_ran_out(workload, what):
    with pytest.raises(DoesNotFitError, match=f"ran out of {what}"):
        replayed("ffs-old", workload, ffs(1, 1 << 20))


def test_addresses_on_a_petabyte_are_exact():
    shape = Shape().changed(size=1 << 50, groups=1024)
    capture = replayed("ffs-old", ports(), shape)
    assert_consistent(capture)
    assert capture.table("extents")["offset"].max() > 1 << 47


@pytest.mark.parametrize(
    "change",
    [
        {"block_bytes": 0},
        {"block_bytes": 3000},
        {"fragment_bytes": 512},
        {"size": 0},
        {"groups": 10**9},
    ],
)
def test_impossible_geometries_are_refused(change):
    with pytest.raises(SeekscopeError, match="impossible geometry"):
        Shape().changed(**change)


def test_writers_take_turns():
    steps = flat(100_000, 100_000).concurrent(2).steps
    assert steps.nodes.tolist() == [1, 2, 1, 2, 1, 2]
    assert steps.sizes.tolist() == [CREATE, CREATE, 65536, 65536, 100_000, 100_000]
