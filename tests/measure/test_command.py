# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`score --measure`. How close it comes to a stopwatch is a row of scripts/benchmark."""

import subprocess

import numpy as np
import pytest

from scripts.standin import Figures
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree
from seekscope.measure.walk import _extrapolate, _Part
from tests.support.layouts import as_nobody
from tests.support.needs import REPOSITORY
from tests.support.sshd import sshd
from tests.support.standins import counters, tree_on_standin

LIVE = pytest.mark.live
DELAY = 0.0015


@pytest.fixture(scope="module")
def timed():
    with tree_on_standin(ports_tree(0.05), Figures(overhead=DELAY, rate=1e9)) as scratch:
        yield scratch


@LIVE
def test_it_makes_the_reads_of_a_cold_tar_and_writes_nothing(cli, timed, tmp_path):
    timed.remount(["ro"])  # Or ext4 would write its superblock meanwhile.
    before = counters(timed)
    subprocess.run(["tar", "-cf", "/dev/zero", "-C", timed.path, "ports"], check=True)
    between = counters(timed)
    cli("score", timed.path / "ports")
    warm = counters(timed)
    report = cli(
        "score",
        timed.path / "ports",
        "--measure",
        "--budget=1m",
        "--json",
        "-o",
        tmp_path / "a.seek",
    ).json
    layout, (reads, changes) = report["layout"], np.subtract(counters(timed), warm)
    assert (reads, changes) == (pytest.approx(between[0] - before[0], rel=0.03), 0)
    assert (layout["measured_share"], layout["measured_margin_seconds"]) == (1, 0)
    assert layout["measured_seconds"] > reads * DELAY
    assert report["model"]["basis"] == "latencies"
    assert "(measured on the device)" in report["verdict"]
    assert cli("report", tmp_path / "a.seek", "--json").json["layout"] == layout


@LIVE
def test_a_short_budget_gives_a_sample_with_a_margin_also_on_a_host(
    cli, timed, tmp_path, monkeypatch
):
    with sshd(tmp_path) as ssh:
        monkeypatch.setenv("SEEKSCOPE_SSH", ssh)
        report = cli(
            "score", timed.path / "ports", "--measure", "--budget=1s", "--host=one", "--json"
        ).json
    layout = report["layout"]
    assert 0 < layout["measured_share"] < 1 / DELAY / (layout["files"] + layout["dirs"]) + 0.02
    assert layout["measured_seconds"] > (layout["files"] + layout["dirs"]) * DELAY
    assert " +/- " in report["verdict"]


@LIVE
def test_a_busy_device_is_noticed(cli, timed):
    dd = ["dd", f"if={timed.device}", "of=/dev/null", "bs=4k", "iflag=direct"]
    with subprocess.Popen(dd) as other:
        try:
            report = cli("score", timed.path / "ports", "--measure", "--budget=1s", "--json").json
        finally:
            other.kill()
    assert "device-busy" in [notice["code"] for notice in report["notices"]]


@LIVE
def test_what_cannot_be_measured_is_refused(cli, tmp_path):
    cli("score", "/dev/shm", "--measure").assert_refused("no block device")
    cli("score", REPOSITORY / "contrib/captures/together.seek", "--measure").assert_refused(
        "mounted tree"
    )
    cli("score", tmp_path, "--budget=5s").assert_refused("--measure")
    cli("score", tmp_path, "--measure", "--budget=0").assert_refused("from 1s to 1h")
    with scratch_filesystem("btrfs") as scratch:
        cli("score", scratch.path, "--measure").assert_refused("addresses of its own", "calibrate")
    with scratch_filesystem() as scratch:
        scratch.path.parent.chmod(0o755)
        assert b"run it as root" in as_nobody("score", scratch.path, "--measure").stderr


def test_the_margin_covers_the_truth_as_often_as_it_claims():
    draw, covered = np.random.default_rng(1), 0
    for _ in range(200):
        times = np.where(draw.random((13, 2000)) < 0.1, 0.01, 0.0002)
        parts = [_Part(2000, 2000, np.zeros(200), np.zeros(200)) for _ in times]
        seconds, margin = _extrapolate(parts, [each[:200] for each in times])
        covered += abs(seconds - times.sum()) <= margin
    assert 180 <= covered < 200
