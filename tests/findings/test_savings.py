# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A finding costs what really removing its cause saves, and only a real share is the main cause."""

import os
import subprocess

import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, source_tree, write_tree
from tests.analyses.test_walk_against_traces import emptied
from tests.support import recordings
from tests.support.needs import REPOSITORY
from tests.support.replays import saved

LIVE = pytest.mark.live


@pytest.fixture
def score(cli):
    def scan(scratch, path, *options):
        scratch.remount()
        report = cli("score", path, "--json", *options).json
        report["costs"] = {each["id"]: each["cost_seconds"] for each in report["findings"]}
        return report | {"seconds": report["layout"]["walk_seconds"]}

    return scan


@LIVE
@pytest.mark.parametrize("disk", ["hdd", "hdd-uncached"])
def test_scatter_costs_what_its_well_placed_twin_saves(score, disk):
    reports = []
    for scatter in (True, False):
        with scratch_filesystem("ext4", 16 << 30) as scratch:
            top = write_tree(ports_tree(0.25), scratch.path, scatter=scatter)
            reports.append(score(scratch, top, "--disk", disk))
    scattered, twin = reports
    assert scattered["costs"]["dir-scatter"] == pytest.approx(
        scattered["seconds"] - twin["seconds"], rel=0.25
    )
    assert "dir-scatter" not in twin["costs"]


@pytest.mark.parametrize("disk", ["hdd", "hdd-uncached"])
def test_so_does_that_of_the_demos_recordings(cli, disk):
    scattered, twin = (
        cli("report", REPOSITORY / f"contrib/captures/{side}.seek", "--disk", disk, "--json").json
        for side in ("scattered", "together")
    )
    saving = scattered["layout"]["walk_seconds"] - twin["layout"]["walk_seconds"]
    first = scattered["findings"][0]
    assert (first["id"], first["cost_seconds"]) == ("dir-scatter", pytest.approx(saving, rel=0.1))


@pytest.mark.parametrize("disk", ["hdd", "hdd-uncached"])
def test_on_freebsd_15_it_costs_what_the_same_tree_saved_on_13(cli, tmp_path, disk):
    untar = saved(recordings.untar("15.1"), tmp_path)
    first = cli("report", untar, "--disk", disk, "--json").json["findings"][0]
    old, new = (
        Assessment.on_disk(recordings.cold_read(release), disk, None).of(analyse_io)
        for release in ("13.2", "15.1")
    )
    saving = new.modelled_seconds - old.modelled_seconds
    assert (first["id"], first["cost_seconds"]) == ("dir-scatter", pytest.approx(saving, rel=0.25))


@LIVE
def test_an_emptied_directory_costs_what_e2fsck_saves(score, cli, tmp_path):
    with scratch_filesystem() as scratch:
        (top := scratch.path / "queue").mkdir()
        emptied(top)
        before = score(scratch, top)
        hidden = tmp_path / "redacted.seek"
        cli("record", top, "-o", hidden, "--scan", "--redact", "--probes=io", "--", "true")
        scratch.unmount()
        assert (
            subprocess.run(["e2fsck", "-fDy", scratch.device], capture_output=True).returncode < 2
        )
        scratch.mount()
        after = score(scratch, top)
    assert "redacted" in cli("report", hidden, "--json").json["not_checked"]["emptied-directory"]
    assert (before["main_cause"], after["findings"]) == ("emptied-directory", [])
    assert before["costs"] == {
        "emptied-directory": pytest.approx(before["seconds"] - after["seconds"], rel=0.1)
    }


@LIVE
def test_a_few_broken_logs_are_not_blamed_for_a_tree_that_is_read_out_of_order(score):
    with scratch_filesystem("ext4", 200 << 20) as scratch:
        top = write_tree(source_tree(0.15), scratch.path)
        for turn in range(24):
            with open(top / f"log{turn % 3}", "ab", buffering=0) as log:
                log.write(bytes(4096))
                os.fsync(log.fileno())
        report = score(scratch, top)
    readers, (first, *_) = report["layout"]["readers"], report["findings"]
    assert report["main_cause"] == first["id"] == "read-order"
    assert "the main cause is files that lie in another order" in report["verdict"]
    assert first["share"] == pytest.approx(first["cost_seconds"] / report["seconds"])
    assert first["cost_seconds"] == pytest.approx(readers["readdir"] - readers["inode"], rel=0.25)
    assert [fix["id"] for fix in first["fixes"]] == ["relayout", "inode-order", "disk-order"]


@LIVE
def test_files_that_are_listed_as_they_lie_have_no_read_order(score):
    with scratch_filesystem("xfs") as scratch:
        assert (
            "read-order" not in score(scratch, write_tree(source_tree(0.15), scratch.path))["costs"]
        )


@LIVE
@pytest.mark.parametrize(("reader", "cause"), [("", "read-order"), ("--sort=inode", None)])
def test_a_recording_is_blamed_on_the_layout_only_if_its_reader_suffered(
    cli, tmp_path, reader, cause
):
    with scratch_filesystem(mount_options=["noatime"]) as scratch:
        top = write_tree(source_tree(0.15), scratch.path)
        scratch.remount()
        tar = ["tar", *reader.split(), "-cf", "/dev/zero", "-C", top, "."]
        assert (
            cli(
                "record", top, "-o", tmp_path / "a.seek", "--scan", "--probes=io", "--", *tar
            ).status
            == 0
        )
    report = cli("report", tmp_path / "a.seek", "--disk=hdd", "--json").json
    assert ([each["id"] for each in report["findings"]], report["main_cause"]) == (
        ["read-order"],
        cause,
    )


def test_a_walk_that_was_not_recorded_is_no_cause(cli, tmp_path):
    report = cli("report", saved(recordings.untar("15.1"), tmp_path), "--json").json
    assert "dir-scatter" in [each["id"] for each in report["findings"]]
    assert (report["main_cause"], "main cause" in report["verdict"]) == (None, False)
