# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The cost of writes, on disks whose time is simply a count of requests or of bytes."""

import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.disk.models import DiskModel, DiskSpec
from seekscope.replay.write_cost import WriteCost
from tests.support.replays import flat, ports, replayed

# A second per request, and next to nothing for anything else.
COUNTER = DiskSpec(rpm=0, track_seek_ms=0, full_seek_ms=0, transfer_mb_s=1e9, request_ms=1000)


def requests(workload, policy="ffs-dirpref", **options):
    model = DiskModel("counter", COUNTER, (None,))
    return WriteCost(Assessment(replayed(policy, workload), model), **options)


@pytest.mark.parametrize(
    ("phase", "per_file"),
    [
        # The inode and the entry at once, and the data; a sync mount writes the inode again.
        ("create_seconds", {"normal": 3, "sync": 4, "async": 1, "soft-updates": 1}),
        ("remove_seconds", {"normal": 2, "sync": 2, "async": 0, "soft-updates": 0}),
    ],
)
def test_each_further_file_costs_the_writes_of_its_mode(phase, per_file):
    ten, twenty = (getattr(requests(flat(*[1024] * count)), phase)() for count in (10, 20))
    assert {mode: round(twenty[mode] - ten[mode]) / 10 for mode in ten} == per_file


def test_atimes_cost_one_write_for_each_block_of_inodes():
    capture = replayed("ffs-dirpref", flat(*[1] * 200))
    blocks = (capture.table("files")["inode_offset"] // 8192).n_unique()
    assert round(requests(flat(*[1] * 200)).atime_seconds()) == blocks == 4


def test_a_cache_too_small_for_the_groups_hurts_the_scattered_tree_most():
    def extra(policy):
        small, large = (requests(ports(), policy, cache_bytes=size) for size in (200_000, 1 << 30))
        return small.create_seconds()["async"] - large.create_seconds()["async"]

    assert extra("ffs-old") > 3 * extra("ffs-dirpref") > 0


def test_a_cache_of_no_size_still_ends():
    seconds = requests(flat(1 << 20, 0), cache_bytes=0).create_seconds()
    assert seconds["async"] >= requests(flat(1 << 20, 0)).create_seconds()["normal"]
