# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""ZFS on FreeBSD and Linux, against the system's counters, zdb, and workloads of known size."""

import functools
import os
import re

import polars as pl
import pytest

from seekscope.analyses.arc import analyse_arc
from seekscope.analyses.blame import analyse_blame
from seekscope.analyses.free_space import analyse_free
from seekscope.analyses.io import analyse_io
from seekscope.analyses.walk import walk_seconds
from seekscope.capture.writer import save_capture
from seekscope.findings.diagnose import diagnose
from seekscope.sources.open import open_input
from tests.support.phases import phase
from tests.support.zfs import TREE, play, scanned

pytestmark = pytest.mark.timeout(3600)
KINDS = pytest.mark.parametrize("kind", ["single", "mirror", "raidz", "classes"])
LIVE_LINUX = pytest.mark.skipif(
    "SEEKSCOPE_TEST_ZFS" not in os.environ, reason="needs SEEKSCOPE_TEST_ZFS"
)
NEW_FILES = len(TREE.entries) + 2


@pytest.fixture(
    scope="session",
    params=[
        "freebsd",
        "linux",
        pytest.param("freebsd live", marks=[pytest.mark.freebsd, pytest.mark.extended]),
        pytest.param("linux live", marks=[LIVE_LINUX, pytest.mark.extended]),
    ],
)
def results(request, tmp_path_factory):
    @functools.cache
    def directory_of(kind):
        directory = tmp_path_factory.mktemp(kind)
        play(request.param.split()[0], kind, directory, live="live" in request.param)
        return directory

    return directory_of


@KINDS
def test_requests_equal_the_systems_counters(results, kind):
    before, after = (
        [line.split() for line in (results(kind) / name).read_text().splitlines()]
        for name in ("before", "after")
    )
    with open_input(results(kind) / "trace.spool") as capture:
        assert (capture.manifest.complete, capture.manifest.probes) == (
            True,
            ["io", "alloc", "arc", "names"],
        )
        io = capture.table("io").filter(pl.col("time") >= capture.table("marks")["time"][0])
        names = [disk.name for disk in capture.manifest.disks]
    for (name, *old), (_, *new) in zip(before, after, strict=True):
        own = io.filter(disk=names.index(name))
        # Linux counts each request for a flush as a write too.
        writes = ["write", "flush"] if name.startswith("loop") else ["write"]
        traced = [own.filter(op="read").height, own.filter(pl.col("op").is_in(writes)).height]
        counted = [int(late) - int(early) for early, late in zip(old, new, strict=True)]
        if kind == "classes" and name == after[-1][0]:  # A cache device is fed without pause.
            assert (traced[0], traced[1] >= counted[1] > 0) == (counted[0], True)
        else:
            assert traced == counted


@KINDS
def test_new_objects_are_the_workloads_and_their_blocks_are_zdbs(results, kind):
    allocs = phase(results(kind), "write").capture.table("allocs")
    made = allocs.filter(event="inode")["ino"]
    listed = [int(word) for word in re.findall(r"\d+", (results(kind) / "inodes").read_text())]
    assert (sorted(made), len(made)) == (sorted(listed), NEW_FILES)

    held = {}
    for event, ino, offset, length in allocs["event", "ino", "offset", "length"].rows():
        if event == "blocks":
            held[offset] = (ino, length)
        elif event == "free_blocks":
            held.pop(offset, None)
    zdbs = {}
    for part in (results(kind) / "fresh.objects").read_text().split("    Object  lvl")[1:]:
        ino = int(part.split("\n")[1].split()[0])
        for vdev, offset, length in re.findall(r"DVA\[\d\]=<(\d+):(\w+):([1-9a-f]\w*)>", part) * (
            ino in listed
        ):
            zdbs[int(vdev) << 50 | int(offset, 16)] = (ino, int(length, 16))
    assert {offset: block for offset, block in held.items() if block[0] in listed} == zdbs


def assert_predicted(scan, traced):
    print(f"Predicted over traced: {walk_seconds(scan) / traced:.2f}")
    assert walk_seconds(scan) == pytest.approx(traced, rel=0.2)


@KINDS
def test_a_cold_read_is_predicted_and_its_requests_have_owners(results, kind, monkeypatch):
    trace, scan = phase(results(kind), "read"), scanned(results(kind), "fresh", "src", monkeypatch)
    assert len(scan.tree) == NEW_FILES
    assert b"a name\n= 1 (type: Directory)" in scan.tree.files["name"].to_list()
    assert trace.of(analyse_blame).unknown_share <= 0.05
    assert (
        trace.of(analyse_arc).data_misses
        >= scan.capture.table("extents").filter(role="data").height
    )
    io = trace.of(analyse_io)
    feeding_the_cache = io.devices[-1].modelled_seconds if kind == "classes" else 0
    assert_predicted(scan, io.modelled_seconds - feeding_the_cache)


def test_so_is_that_of_an_aged_tree(results, monkeypatch):
    trace, scan = (
        phase(results("single"), "read-aged"),
        scanned(results("single"), "aged", "src", monkeypatch),
    )
    assert_predicted(scan, trace.of(analyse_io).modelled_seconds)


@KINDS
def test_writes_have_their_dataset_or_the_log(results, kind):
    own, neighbours = (
        phase(results(kind), name).of(analyse_blame) for name in ("write", "neighbour")
    )
    assert {"file data", "intent log", "pool metadata"} <= {each.name for each in own.labels}
    assert own.unknown_share <= 0.05
    assert "dataset seekscope-test/other" in {each.name for each in neighbours.labels}


def test_free_space_is_that_of_zpool_list(results, monkeypatch):
    free = scanned(results("mirror"), "fresh", "src", monkeypatch, space=True).of(analyse_free)
    _, size, listed = (results("mirror") / "fresh.free").read_text().split()[:3]
    assert free.free_bytes == pytest.approx(int(listed), abs=0.001 * int(size))


def test_a_file_that_is_overwritten_at_random_gets_both_causes(results, monkeypatch):
    scan = scanned(results("single"), "overwritten", "db", monkeypatch)
    assert [(each.id, each.paths) for each in scan.of(diagnose)] == [
        ("cow-fragmentation", ["table"])
    ]

    large, small = (phase(results("single"), name) for name in ("overwrite", "overwrite-small"))
    (finding,) = [each for each in large.of(diagnose) if each.id == "large-records"]
    assert finding.fixes[0].id == "record-size"
    assert finding.fixes[0].command == "zfs set recordsize=8K seekscope-test/data"  # As was run.
    assert "large-records" not in [each.id for each in small.of(diagnose)]
    before, after = large.of(analyse_io), small.of(analyse_io)
    assert after.write_bytes + after.read_bytes < (before.write_bytes + before.read_bytes) / 3
    assert after.modelled_seconds < before.modelled_seconds


@pytest.mark.parametrize("command", ["fix", "whatif", "heatmap", "report"])
def test_other_commands_take_a_scan(results, monkeypatch, cli, tmp_path, command):
    scan = scanned(results("mirror"), "fresh", "src", monkeypatch, space=True)
    save_capture(scan.capture, tmp_path / "scan.seek")
    outcome = cli(command, tmp_path / "scan.seek")
    assert (outcome.status, bool(outcome.out)) == (0, True), outcome.err
