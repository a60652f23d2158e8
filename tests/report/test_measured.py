# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Measured figures lead, choose the model, and expose one that is wrong."""

import json
import subprocess
import sys

import numpy as np
import pytest
from msgspec.structs import replace

from seekscope import Capture, open_input
from seekscope.capture.manifest import TimedWalk
from seekscope.capture.writer import save_capture
from tests.support.needs import REPOSITORY, shared
from tests.support.requests import requests_capture

CSV = "time:us,op,offset:bytes,size:bytes,latency:us"
DISKSIM = "op,-,offset:sectors,size:sectors,latency:us,-"
MS = 1_000_000


@pytest.fixture
def trace(tmp_path):
    def save(latencies, name="a.seek", reach=1 << 31, **columns):
        count = len(latencies)
        sectors = np.random.default_rng(1).integers(0, reach, count).tolist()
        columns = {"time": [100 * MS * index for index in range(count)]} | columns
        capture = requests_capture(sectors, latency=[*map(int, latencies)], **columns)
        capture.manifest.disks[0].size = reach * 512
        save_capture(capture, tmp_path / name)
        return tmp_path / name

    return save


def codes(report):
    return [notice["code"] for notice in report["notices"]]


@pytest.mark.parametrize(
    ("least", "most", "medium"),
    [(0.05, 0.2, "flash"), (0.7, 2.5, "remote"), (3, 4.5, "remote"), (4, 16, "rotating")],
)
def test_latencies_choose_the_model(cli, trace, least, most, medium):
    latencies = np.random.default_rng(2).uniform(least, most, 50) * MS
    report = cli("report", trace(latencies), "--json").json
    assert (report["model"]["medium"], report["model"]["basis"]) == (medium, "latencies")
    assert report["io"]["busy_seconds"] == pytest.approx(latencies.sum() / 1e9, rel=1e-4)
    assert report["verdict"].startswith("50 requests kept the disk busy for ")
    assert codes(report) == []


def test_returns_to_a_drives_cache_do_not_make_it_flash(cli, tmp_path):
    """Twelve places are read in turn, a hundred blocks at a time. Only the first visits seek."""
    rows = (
        f"R,{(place << 30) + (turn * 100 + block) * 512},512,"
        f"{100 if turn or block else 4000 + 700 * place}\n"
        for turn in range(8)
        for place in range(12)
        for block in range(100)
    )
    (tmp_path / "a.csv").write_text("".join(rows))
    columns = "--columns=op,offset:bytes,size:bytes,latency:us"
    model = cli("report", tmp_path / "a.csv", columns, "--json").json["model"]
    assert (model["medium"], model["basis"]) == ("rotating", "latencies")


def test_a_queue_does_not_hide_flash_nor_make_a_drive(cli, trace):
    for latency, name in ((100_000, "ssd"), (9 * MS, "hdd")):
        path = trace([latency] * 50, f"{name}.seek", time=list(range(0, 50_000, 1000)))
        model = cli("report", path, "--json").json["model"]
        assert (model["name"], model["basis"] == "latencies") == (name, name == "ssd")


def test_an_input_with_few_far_reads_takes_the_model_of_the_one_beside_it(cli, tmp_path):
    for name, step in (("before.csv", 1 << 26), ("after.csv", 4096)):
        rows = (f"{row * 1000},R,{row * step},4096,80\n" for row in range(50))
        (tmp_path / name).write_text("".join(rows))
    inputs = (tmp_path / "before.csv", tmp_path / "after.csv", "--columns", CSV)
    before, after = cli("report", *inputs, "--json").json["reports"]
    assert before["model"] == after["model"]
    assert (after["model"]["name"], after["io"]["flushes"]) == ("ssd", None)
    assert cli("heatmap", *inputs).out.count("modelled on ssd") == 2


def test_flushes_are_named_and_a_picture_says_that_it_lacks_them(cli, tmp_path):
    capture = requests_capture([8 * (row // 2) for row in range(200)], op=["write", "flush"] * 100)
    save_capture(capture, tmp_path / "a.seek")
    report = cli("report", tmp_path / "a.seek", "--json").json
    assert "of it flushing" in report["verdict"]
    assert report["unexplained_share"] < 0.01
    assert "leaves out 830 ms for 100 flushes" in cli("heatmap", tmp_path / "a.seek").out


def test_measured_time_that_the_model_lacks_is_unexplained(cli, tmp_path):
    with open_input(REPOSITORY / "contrib/captures/scattered.seek") as recording:
        walk = TimedWalk(seconds=6, margin_seconds=0, requests=9, timed_requests=9)
        manifest = replace(recording.manifest, source="scan", probes=["layout"], timed_walk=walk)
        tables = {table: recording.table(table) for table in ("files", "extents")}
        save_capture(Capture.from_tables(manifest, tables), tmp_path / "a.seek")
    report = cli("report", tmp_path / "a.seek", "--json").json
    first = report["findings"][0]
    assert first["share"] == pytest.approx(first["cost_seconds"] / 6)
    assert report["unexplained_share"] >= 1 - report["layout"]["walk_seconds"] / 6
    assert report["main_cause"] is None


def test_a_given_model_that_the_latencies_refute_gets_a_warning(cli, trace):
    report = cli("report", trace([70_000] * 12), "--disk", "hdd", "--json").json
    assert "busy for 840 us (measured), but would take" in report["verdict"]
    assert (report["model"]["basis"], codes(report)) == ("given", ["model-contradicted"])


def test_overlapping_requests_and_mirrored_disks_are_not_added_up(cli, trace):
    path = trace([10 * MS] * 4, time=[0, 0, 5 * MS, 50 * MS], disk=[0, 1, 0, 1])
    io = cli("report", path, "--json").json["io"]
    assert (io["latency"]["total"], io["busy_seconds"]) == pytest.approx((0.04, 0.025))
    assert [device["busy_seconds"] for device in io["devices"]] == pytest.approx([0.015, 0.02])


def test_without_latencies_the_busy_time_is_unknown_and_the_model_has_a_range(cli, tmp_path):
    save_capture(requests_capture([0, 1 << 30, 8] * 5), tmp_path / "a.seek")
    io = cli("report", tmp_path / "a.seek", "--json").json["io"]
    low, high = io["modelled_seconds_range"]
    assert io["busy_seconds"] is None
    assert low <= io["modelled_seconds"] < high / 2


@pytest.mark.parametrize("disk", ["hdd", "hdd-uncached"])
def test_compared_inputs_share_one_span(cli, trace, disk):
    near, far = (trace([5 * MS] * 12, f"{power}.seek", 1 << power) for power in (21, 33))
    reports = cli("report", near, far, "--disk", disk, "--json").json["reports"]
    assert [each["model"]["span_bytes"] for each in reports] == [1 << 42] * 2
    assert reports[0]["source"]["name"] == str(far)
    assert reports[0]["io"]["modelled_seconds"] > 1.5 * reports[1]["io"]["modelled_seconds"]
    (metric, *_) = cli("compare", near, far, "--disk", disk, "--json").json["metrics"]
    assert metric["b"]["mean"] == pytest.approx(reports[0]["io"]["modelled_seconds"])
    assert metric["a"]["mean"] == pytest.approx(reports[1]["io"]["modelled_seconds"])


def test_a_fault_on_a_loop_device_is_still_a_risk_and_a_stretched_image_says_so(cli):
    scattered, together = (
        REPOSITORY / f"contrib/captures/{name}.seek" for name in ("scattered", "together")
    )
    outcome = cli("report", scattered, "--fail-on", "dir-scatter", "--json")
    assert (outcome.status, outcome.json["model"]["medium"], outcome.json["main_cause"]) == (
        1,
        "flash",
        None,
    )
    assert "the main risk is directories scattered" in outcome.json["verdict"]
    assert cli("report", together, "--fail-on", "any").status == 0
    assert "model-stretched" in codes(cli("report", together, "--disk=hdd-uncached", "--json").json)


@pytest.mark.parametrize(
    ("name", "columns", "medium", "busy"),
    [
        ("win-boot.csv.xz", CSV, "flash", 5.84),
        ("hyperv-x86.csv.xz", CSV, "rotating", 4.42),
        ("hyperv-x64.csv.xz", CSV, "rotating", 1.79),
        ("atlas10k.trace.xz", DISKSIM, "rotating", 38.93),
        ("cheetah4LP.trace.xz", DISKSIM, "rotating", 53.28),
    ],
)
def test_real_devices(cli, name, columns, medium, busy):
    report = cli("report", shared(f"disks/traces/{name}"), "--columns", columns, "--json").json
    print(name, report["io"]["modelled_seconds"], report["io"]["modelled_seconds_range"])
    assert 0.335 < report["io"]["modelled_seconds"] / busy < 1
    assert (report["model"]["medium"], report["model"]["basis"]) == (medium, "latencies")
    assert report["io"]["busy_seconds"] == pytest.approx(busy, abs=0.01)
    assert (
        report["io"]["modelled_seconds_range"][0]
        < busy
        < 2 * report["io"]["modelled_seconds_range"][1]
    )


def test_compare_opens_a_folders_captures_one_at_a_time(tmp_path):
    for run in range(30):
        save_capture(requests_capture([0, run + 100]), tmp_path / f"{run}.seek")
    command = f"ulimit -n 24; {sys.executable} -m seekscope compare . . --json"
    result = json.loads(subprocess.check_output(command, shell=True, cwd=tmp_path))
    assert result["metrics"][0]["difference"] == 0
