# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Disk requests and the facts about the disk, against the image and against known patterns."""

import re

import numpy as np
import polars as pl
import pytest

from seekscope.capture.addresses import AddressMap
from seekscope.capture.schema import IoFlag
from seekscope.disk.choice import select_model
from seekscope.disk.simulator import Simulator
from seekscope.sources.open import open_input
from seekscope.sources.ufs.scan import scan_image
from tests.support.needs import shared
from tests.support.ufs import MIB, files_by_path, unpack


@pytest.mark.parametrize("scenario", ["ufs2", "ufs1"])
def test_the_agent_describes_what_the_image_holds(results, scenario):
    with (
        open_input(results(scenario) / "read.spool") as trace,
        scan_image(results(scenario) / "disk") as scan,
    ):
        told, read = trace.manifest.filesystem, scan.manifest.filesystem
    for fact in ("geometry", "segments", "features", "size", "block_bytes", "fragment_bytes"):
        assert getattr(told, fact) == getattr(read, fact)
    assert trace.manifest.settings.items() >= scan.manifest.settings.items()
    assert trace.manifest.disks[0].size == scan.manifest.disks[0].size
    assert told.mount_point.endswith("/a \\\\n 'mount' (point)")
    assert "noatime" in told.options


def test_each_read_lies_in_its_owner(results):
    with (
        open_input(results("ufs2") / "read.spool") as trace,
        scan_image(results("ufs2") / "disk") as scan,
    ):
        reads, files = trace.table("io"), files_by_path(scan)
    owners = {
        offset: (file["ino"], extent["role"] != "data")
        for file in files.values()
        for extent in file["extents"]
        for offset in range(extent["offset"], extent["offset"] + extent["length"], 4096)
    }
    start = scan.manifest.filesystem.segments[0].disk_offset
    for sector, ino, flags in reads.select("sector", "ino", "flags").iter_rows():
        inode_table = (None, True)
        assert (ino, bool(flags & IoFlag.METADATA)) == owners.get(sector * 512 - start, inode_table)
    assert set(reads["ino"]) >= {file["ino"] for file in files.values() if file["extents"]} - {2}
    assert reads["latency"].null_count() == 0


@pytest.mark.parametrize("scenario", ["ufs2", "ufs1"])
def test_the_image_predicts_its_cold_read(results, cli, scenario):
    predicted = cli("score", results(scenario) / "disk", "--json").json["layout"]["walk_seconds"]
    traced = cli("report", results(scenario) / "read.spool", "--disk=hdd", "--json").json["io"]
    assert predicted == pytest.approx(traced["modelled_seconds"], rel=0.15)


def test_an_image_predicts_a_read_in_the_order_of_bsdtar(tmp_path, cli):
    image = unpack(shared("freebsd/images/ufs2-15.1.img.xz"), tmp_path)
    trace = shared("freebsd/captures/15.1/ufs2/read.io.out").read_text()
    reads = np.array(re.findall(r"START ada0 \w+ 1 (\d+) (\d+)", trace), np.int64)
    with scan_image(image) as scan:
        disk = Simulator(select_model(scan.manifest, None, None))
    served = disk.price_extents(AddressMap([]), reads[:, 0] - MIB, reads[:, 1])
    predicted = cli("score", image, "--json").json["layout"]["walk_seconds"]
    assert predicted == pytest.approx(served["seconds"].sum(), rel=0.15)


def test_marks_part_the_phases(results):
    with open_input(results("ufs2") / "write.spool") as capture:
        marks = dict(capture.table("marks").select("label", "time").iter_rows())
        inodes = capture.table("allocs").filter(event="inode")
    untarred = pl.col("time").is_between(marks["untar"], marks["writers"])
    assert inodes.filter(untarred)["name"][0] == b"src"
    assert inodes.filter(untarred).height == 256
    assert capture.manifest.start < marks["untar"] < marks["writers"] < capture.manifest.end


def test_summary_mode_counts_a_known_pattern(results, cli):
    report = cli("report", results("pattern") / "summary.spool", "--json").json
    figures = [report["io"][key] for key in ("reads", "writes", "seeks", "read_bytes")]
    assert (report["mode"], figures) == ("summary", [101, 0, 100, 101 * 4096])
    assert report["io"]["seek_bytes"]["mean"] == 8192
    assert report["io"]["processes"][0]["name"] == "dd"


def test_drops_are_counted_and_make_no_seeks(results, cli):
    report = cli("report", results("pattern") / "drops.spool", "--json").json
    assert 0 < report["io"]["reads"] < 2003 <= report["io"]["reads"] + report["lost_events"]
    assert report["io"]["seeks"] == 0


def test_the_report_shows_how_directories_spread(results, cli):
    lines = (results("ufs2") / "inodes").read_text().splitlines()
    dirs = [line.split() for line in lines if line.endswith("Directory") and line[:2] != "3 "]
    beside = sum(int(ino) // 512 == int(parent) // 512 for ino, parent, *_ in dirs)
    spool = results("ufs2") / "write.spool"
    assert cli("report", spool, "--json").json["alloc"]["dir_locality"] == beside / len(dirs)
    assert "Directory spread" in cli("report", spool, "--details").out
