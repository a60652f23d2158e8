# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Each policy does what its description says, and the FFS ones what real kernels did."""

import dataclasses

import numpy as np
import polars as pl
import pytest

from scripts.cases.setups import ext2, workload_of
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.analyses.layout import analyse_layout
from seekscope.lab.trees import PlannedEntry
from seekscope.replay.scenario import scenario_of
from tests.support import recordings
from tests.support.replays import data_blocks, flat, ports, replayed

KERNELS = {"13.2": "ffs-dirpref", "15.1": "ffs-depth"}


def layout(capture):
    return Assessment(capture).of(analyse_layout)


@pytest.fixture(scope="module")
def scenarios():
    return {release: scenario_of(recordings.untar(release)) for release in KERNELS}


@pytest.mark.parametrize(("release", "policy"), KERNELS.items())
def test_a_replay_places_directories_as_the_real_kernel_did(scenarios, release, policy):
    scenario = scenarios[release]
    result = layout(replayed(policy, scenario.workload, scenario.shape))
    assert (result.files, result.dirs) == (2034, 287)
    assert layout(scenario.actual).dir_locality == pytest.approx(recordings.locality(release))
    assert result.dir_locality == pytest.approx(recordings.locality(release), abs=0.05)


# The bounds are those of docs/accuracy.md. If one fails, do not tune the model to pass it.
@pytest.mark.parametrize("release", KERNELS)
def test_a_replays_read_time_is_near_that_of_the_real_trace(scenarios, release):
    scenario = scenarios[release]
    assert scenario.shape.type == "ufs", "both sides must be walked alike"
    trace = Assessment.on_disk(recordings.cold_read(release), "hdd", None)
    traced = trace.of(analyse_io).modelled_seconds
    replay = layout(replayed(KERNELS[release], scenario.workload, scenario.shape)).walk_seconds
    real_layout = layout(scenario.actual).walk_seconds
    print(f"{release}: traced {traced:.2f} s, replay {replay:.2f} s, layout {real_layout:.2f} s")
    assert real_layout == pytest.approx(traced, rel=0.02)
    assert replay == pytest.approx(traced, rel=0.1)


# What FreeBSD 15.1 did with the same tree, unpacked further down.
@pytest.mark.parametrize(("depth", "beside_parent"), [(1, 221), (2, 249), (4, 277), (6, 280)])
def test_depth_keeps_directories_together_as_on_freebsd_15(scenarios, depth, beside_parent):
    scenario = scenarios["15.1"]
    workload = dataclasses.replace(scenario.workload, depth=depth)
    result = layout(replayed("ffs-depth", workload, scenario.shape))
    assert result.dir_locality == pytest.approx(beside_parent / 286, abs=0.05)


@pytest.mark.parametrize(
    "setting", ["avgfpdir=4096", "avgfilesize=4M", "avgfpdir=8,avgfilesize=4K"]
)
def test_tunefs_does_nothing_for_an_untar_as_on_freebsd(scenarios, setting):
    scenario = scenarios["15.1"]
    plain, tuned = (
        replayed(policy, scenario.workload, scenario.shape).table("files")["group"]
        for policy in ("ffs-depth", f"ffs-depth:{setting}")
    )
    assert plain.equals(tuned)


def test_the_old_policy_takes_the_groups_in_turn():
    result = layout(replayed("ffs-old", ports()))
    assert result.dir_locality < 0.15
    assert result.groups_used == 16


def test_maxcontigdirs_keeps_room_for_files_that_come_later():
    entries = [PlannedEntry("top", True)]
    for number in range(40):
        entries.append(PlannedEntry(f"top/{number}", True))
        entries += [PlannedEntry(f"top/{number}/{file}", False, 16384) for file in range(64)]
    workload = workload_of(entries).directories_first()

    def share_at_home(policy):
        capture = replayed(policy, workload)
        data = capture.table("extents").filter(role="data")
        files = capture.table("files")
        homes = files["group"].gather(files["parent"].gather(data["file"]))
        return (data["offset"] // (8 << 20) == homes).mean()

    assert share_at_home("ffs-dirpref") > 0.95
    assert share_at_home("ffs-dirpref:avgfilesize=1,avgfpdir=1") < 0.3


def test_a_large_file_changes_group_at_maxbpg():
    (blocks,) = data_blocks(replayed("ffs-dirpref:maxbpg=64", flat(256 * 8192)))
    assert len({block // 1024 for block in blocks}) == 4


@pytest.mark.parametrize(
    ("policy", "inside", "between"),
    [("ext2-2010", 8, 8), ("ext2-goal", 1, 6), ("ext2-fixed", 1, 1)],
)
def test_the_ext2_faults_leave_their_gaps(policy, inside, between):
    first, second = data_blocks(replayed(policy, flat(3 * 4096, 3 * 4096), ext2(4096)))
    assert set(np.diff(first)) == set(np.diff(second)) == {inside}
    assert second[0] - first[-1] == between


def test_reservation_keeps_concurrent_writers_apart():
    workload = flat(*[4 << 20] * 4).concurrent(4)
    plain, reserved = (
        layout(replayed(p, workload, ext2(4096))) for p in ("ext2-fixed", "reservation")
    )
    assert reserved.extents * 8 < plain.extents
    assert reserved.walk_seconds * 1.4 < plain.walk_seconds


def test_sequential_fills_the_first_group():
    capture = replayed("sequential", ports())
    assert capture.table("extents").select(pl.col("offset").max()).item() < 8 << 20
