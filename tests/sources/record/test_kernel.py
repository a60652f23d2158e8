# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Recordings of the real kernel, against the workload, filefrag and the device's own counters."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest

from seekscope import open_input
from seekscope.lab.scratch import SECOND_PARTITION_OFFSET, scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tree
from seekscope.sources.agent import RecordOptions, describe
from seekscope.sources.record import recording
from tests.support.needs import need_tools
from tests.support.sshd import sshd

pytestmark = pytest.mark.live

BLOCK = 4096
OPTIONS = RecordOptions(probes=("io", "alloc"), backend="bpftrace", mode="full")
_EXTENT = re.compile(r"^ *\d+: +(\d+)\.\. *\d+: +(\d+)\.\. *\d+: +(\d+):", re.MULTILINE)


def device_reads(disk):
    fields = Path(f"/sys/block/{disk.name}/stat").read_text().split()
    return int(fields[0]), int(fields[2])


def churn(top):
    """Two interleaved writers, a hole, a reservation, a truncation, a link and a removal."""
    with open(top / "a", "wb", 0) as first, open(top / "b", "wb", 0) as second:
        for _ in range(11):
            for file in (first, second):
                file.write(bytes(17 * BLOCK))
                os.fsync(file.fileno())
        first.seek(1000 * BLOCK)
        first.write(b"x")
        second.truncate(50 * BLOCK)
    (top / "gone").write_bytes(bytes(9 * BLOCK))
    with open(top / "reserved", "wb") as file:
        os.posix_fallocate(file.fileno(), 0, 23 * BLOCK)
    subprocess.run(["sync", "-f", top], check=True)
    (top / "gone").unlink()
    (top / "link").hardlink_to(top / "a")
    (top / "link").rename(top / "renamed")
    (top / "symlink").symlink_to("a")


def replayed_blocks(allocs):
    """{(inode, block of the file): block of the file system}"""
    owners = {}
    for row in allocs.filter(pl.col("offset").is_not_null()).iter_rows(named=True):
        for step in range(row["length"] // BLOCK):
            place = row["offset"] // BLOCK + step
            if row["event"] == "free_blocks":
                owners.pop(place, None)
            elif row["role"] == "data":
                owners[place] = (row["ino"], row["logical"] // BLOCK + step)
    return {owner: place for place, owner in owners.items()}


def filefrag_blocks(files):
    listing = subprocess.run(
        ["filefrag", "-v", f"-b{BLOCK}", *files], capture_output=True, text=True, check=True
    ).stdout
    blocks = {}
    for file, section in zip(files, listing.split("File size of ")[1:], strict=True):
        for logical, physical, length in (map(int, found) for found in _EXTENT.findall(section)):
            blocks |= {(file.stat().st_ino, logical + n): physical + n for n in range(length)}
    return blocks


@pytest.mark.parametrize(
    ("fs", "partition", "scale"),
    [
        ("ext4", True, 0.02),
        ("xfs", False, 0.02),
        pytest.param("ext4", False, 1, marks=pytest.mark.extended),
        pytest.param("xfs", True, 1, marks=pytest.mark.extended),
        pytest.param("ext2", False, 0.1, marks=pytest.mark.extended),
    ],
)
def test_a_recording_equals_what_happened(tmp_path, fs, partition, scale):
    need_tools("filefrag")
    tree, output = ports_tree(scale), tmp_path / "x.seek"
    with scratch_filesystem(fs, 1 << 30, partition=partition) as scratch:
        with recording(scratch.path, output, OPTIONS) as session:
            before = device_reads(scratch.disk)
            top = write_tree(tree, scratch.path)
            churn(top)
            scratch.remount()
            session.mark("read")
            session.run(["sh", "-c", 'tar -cf - -C "$1" . | cat >/dev/null', "sh", str(top)])
            after = device_reads(scratch.disk)
        entries = [top, *top.rglob("*")]
        files = [entry for entry in entries if entry.is_file() and not entry.is_symlink()]
        actual = filefrag_blocks(files)
        parents = {(entry.lstat().st_ino, entry.parent.stat().st_ino) for entry in entries}
    with open_input(output) as capture:
        manifest, io, allocs = capture.manifest, capture.table("io"), capture.table("allocs")
        (marked,) = capture.table("marks")["time"]
    assert (manifest.probes, manifest.lost_events, manifest.skipped) == (["io", "alloc"], 0, {})

    inodes = allocs.filter(event="inode")
    assert dict(inodes["kind"].value_counts().rows()) == {
        "dir": tree.dirs, "file": tree.files + 4, "symlink": 1
    }  # fmt: skip
    assert parents <= set(inodes.select("ino", "parent").rows())
    assert allocs.filter(event="free_inode").height == 1
    assert replayed_blocks(allocs) == actual

    reads = io.filter(op="read")
    assert (reads.height, reads["sectors"].sum()) == (after[0] - before[0], after[1] - before[1])
    start = SECOND_PARTITION_OFFSET if partition else 0
    assert manifest.filesystem.segments[0].disk_offset == start
    by_tar = reads.filter(comm=b"tar")
    assert by_tar["time"].min() > marked
    assert by_tar["latency"].null_count() < by_tar.height / 10
    # tar's reads of file contents begin at blocks that filefrag knows.
    places = (by_tar.filter(pl.col("flags") & 1 == 0)["sector"] * 512 - start) // BLOCK
    assert places.is_in(list(actual.values())).sum() >= 0.9 * tree.files


@pytest.mark.parametrize("fs", ["ext4", "xfs"])
def test_geometry_equals_the_file_systems_own_tools(fs):
    with scratch_filesystem(fs, 1000 << 20) as scratch:
        filesystem = describe(scratch.path).filesystem
        command = ["xfs_db", "-r", "-c", "sb", "-c", "p"] if fs == "xfs" else ["dumpe2fs", "-h"]
        listing = subprocess.run([*command, scratch.device], capture_output=True, text=True).stdout
    told = {key: int(n) for key, n in re.findall(r"^([\w ]+?)(?::| =)\s+(\d+)$", listing, re.M)}
    if fs == "xfs":
        inodes = 1 << told["agblklog"] + told["inopblog"]
        expected = (told["dblocks"], told["agblocks"], inodes, told["inodesize"])
    else:
        keys = ("Block count", "Blocks per group", "Inodes per group", "Inode size")
        expected = tuple(told[key] for key in keys)
    geometry = filesystem.geometry
    assert expected == (
        filesystem.size // BLOCK,
        geometry.group_bytes // BLOCK,
        geometry.inodes_per_group,
        geometry.inode_bytes,
    )


def test_recording_through_a_real_sshd(cli, scratch, tmp_path, monkeypatch):
    top = scratch.path / 'it\'s "quoted", with  spaces'
    top.mkdir()
    (top / "file").write_bytes(bytes(211 * BLOCK))
    scratch.remount()
    reader = tmp_path / "a\nb\tc\udcff"
    shutil.copy(shutil.which("dd"), reader)
    workload = [reader, f"if={top}/file", "of=/dev/null", "iflag=direct", f"bs={BLOCK}"]
    with sshd(tmp_path) as ssh:
        monkeypatch.setenv("SEEKSCOPE_SSH", ssh)
        options = ["--host", "one", "--probes", "io", "--backend", "bpftrace"]
        done = cli("record", top, "-o", tmp_path / "x.seek", *options, "--", *workload)
    assert done.status == 0, done.err
    io = open_input(tmp_path / "x.seek").table("io")
    assert io.filter(pl.col("flags") & 1 == 0, op="read", comm=b"a\nb\tc\xff").height == 211


def test_a_busy_disk_falls_back_to_summary_mode(scratch, tmp_path):
    (scratch.path / "busy").write_bytes(bytes(1 << 20))
    loop = 'while dd if="$1" of=/dev/null iflag=direct bs=4096 status=none; do :; done'
    options = RecordOptions(probes=("io",), backend="bpftrace", max_rate=1)
    output = tmp_path / "x.seek"
    with recording(scratch.path, output, options) as session:
        load = subprocess.Popen(["sh", "-c", loop, "sh", scratch.path / "busy"])
        try:
            while b"@io_read_offsets" not in Path(f"{output}.spool").read_bytes():
                assert not session.wait(0.2)
        finally:
            load.terminate()
            load.wait()
    assert (session.manifest.mode, session.manifest.lost_events) == ("summary", 0)
    assert "fell back to summary mode" in session.manifest.warnings[0]


@pytest.mark.extended
def test_btrfs_gives_inodes_and_logical_extents(tmp_path):
    need_tools("mkfs.btrfs", "filefrag")
    with scratch_filesystem("btrfs", 512 << 20) as scratch:
        files = [scratch.path / str(number) for number in range(13)]
        with recording(scratch.path, tmp_path / "x.seek", OPTIONS):
            for file in files:
                file.write_bytes(bytes(5 * BLOCK))
            subprocess.run(["sync", "-f", scratch.path], check=True)
        actual = filefrag_blocks(files)
    with open_input(tmp_path / "x.seek") as capture:
        assert capture.table("allocs").filter(event="inode").height == 13
        assert replayed_blocks(capture.table("allocs")) == actual
        assert capture.table("io").filter(op="write").height
        assert "alloc.dirs" in capture.manifest.not_recorded
