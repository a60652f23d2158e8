# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Which fixes are recommended for which tree, and which are not."""

import contextlib
import os

import pytest

from scripts.cases.setups import ext2, ffs, workload_of
from seekscope.analyses.assessment import Assessment
from seekscope.fix.ranking import rank_fixes
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import PlannedEntry, TreePlan, ports_tree, write_tree
from seekscope.sources.open import open_tree
from tests.support import recordings
from tests.support.replays import ports, replayed


def mounted(kind, policy, workload, shape, options=("noatime",), features=()):
    """The ranking for a modelled layout. It can show which fixes are offered, not their gains."""
    capture = replayed(policy, workload, shape)
    manifest, filesystem = capture.manifest, capture.manifest.filesystem
    manifest.source, manifest.settings = "scan", {}
    filesystem.type, filesystem.options, filesystem.features = kind, [*options], [*features]
    return rank_fixes(Assessment(capture))


def rejected(ranking):
    return ids(proposal for proposal in ranking.proposals if not proposal.recommended)


def ids(proposals):
    return [proposal.remedy.id for proposal in proposals]


@contextlib.contextmanager
def on_one_cpu():
    """ext4 picks groups by per-CPU counters, so a writer that migrates gets another layout."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def on_a_real(fs, plan, scatter=False, disk=None, size=4 << 30, **settings):
    """The ranking for a tree that the kernel has laid out."""
    with scratch_filesystem(fs, size, mount_options=["noatime"], **settings) as scratch:
        with on_one_cpu():
            top = write_tree(plan, scratch.path, scatter=scatter)
        scratch.remount()
        return rank_fixes(Assessment.on_disk(open_tree(top), disk, None))


@pytest.mark.live
def test_a_tidy_tree_needs_no_fix():
    files = [PlannedEntry(f"top/{number:02d}", False, 8192) for number in range(50)]
    ranking = on_a_real("xfs", TreePlan([PlannedEntry("top", True), *files]))
    assert ids(ranking.recommended) == []
    assert "fresh-copy" in rejected(ranking)


@pytest.mark.live
def test_scatter_by_chattr_is_ranked_and_each_flag_can_be_cleared():
    plan = ports_tree(0.2)
    ranking = on_a_real("ext4", plan, scatter=True, size=64 << 30)
    saved = [proposal.forecast.gain.seconds for proposal in ranking.recommended]
    assert set(ids(ranking.recommended)) == {
        "disk-order",
        "relayout",
        "fresh-copy",
        "clear-top-directories",
    }
    assert saved == sorted(saved, reverse=True)
    (clear,) = ranking.named(["clear-top-directories"])
    assert clear.remedy.new_files_only
    assert len(clear.remedy.settings()) == plan.dirs


@pytest.mark.parametrize(("release", "deeper"), [("13.2", False), ("15.1", True)])
def test_depth_is_advised_only_where_it_worked_and_tunefs_never_for_an_untar(release, deeper):
    ranking = rank_fixes(Assessment(recordings.untar(release)))
    assert ("deeper" in ids(ranking.recommended)) == deeper
    assert "tunefs" in rejected(ranking)


def test_ufs_without_soft_updates_is_told_to_turn_them_on():
    ranking = mounted("ufs", "ffs-dirpref", ports(), ffs(64, 4 << 20), features=["ufs1"])
    assert ranking.recommended[0].remedy.fix().command == "tunefs -n enable DEVICE"
    assert "mkfs-groups" in rejected(ranking)


@pytest.mark.live
def test_xfs_gains_from_more_groups_but_not_from_a_copy():
    ranking = on_a_real(
        "xfs", ports_tree(0.03), disk="hdd-uncached", mkfs_options=["-d", "agcount=4"]
    )
    assert "fresh-copy" in rejected(ranking)
    assert ids(ranking.recommended)[:2] == ["disk-order", "relayout"]
    (groups,) = ranking.named(["mkfs-groups"])
    assert groups.forecast.gain.worthwhile
    assert groups.remedy.fix().command is None, "a command that destroys data is never offered"


def test_giving_up_sync_is_applied_only_by_name():
    ranking = mounted("ext4", "ext4", ports(), ext2(4096), options=["sync", "noatime"])
    first = ranking.recommended[0]
    assert (first.remedy.id, first.forecast.gain.task, first.remedy.only_by_name) == (
        "no-sync",
        "create",
        True,
    )


def test_a_split_keeps_every_file_and_makes_parents_first():
    names = [PlannedEntry(f"top/flat/{number}", False, number % 7) for number in range(5041)]
    workload = workload_of([PlannedEntry("top", True), PlannedEntry("top/flat", True), *names])
    (split,) = mounted("ext4", "ext4", workload, ext2(4096)).named(["split-directory"])
    old, new = split.forecast.experiment
    assert new.tree.height == old.tree.height + 71
    assert new.tree.filter(kind="file")["parent"].value_counts()["count"].unique().to_list() == [71]
    assert new.tree["size"].sum() == old.tree["size"].sum()
    turn = new.order.argsort()
    assert (turn[new.tree["parent"][1:].to_numpy()] < turn[1:]).all()
