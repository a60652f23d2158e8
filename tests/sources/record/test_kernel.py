# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Recordings of the real kernel, against the workload, filefrag and the device's own counters."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from seekscope import open_input
from seekscope.capture.addresses import AddressMap
from seekscope.lab.scratch import SECOND_PARTITION_OFFSET, scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tree
from seekscope.sources.agent.connection import describe
from seekscope.sources.agent.script import RecordOptions, agent_script
from seekscope.sources.record.session import recording
from tests.support.disks import disk_counts
from tests.support.guests import run_job
from tests.support.needs import need_tools
from tests.support.sshd import sshd

pytestmark = pytest.mark.live

BLOCK = 4096
OPTIONS = RecordOptions(probes=("io", "alloc"), backend="bpftrace", mode="full")
BOTH_BACK_ENDS = pytest.mark.parametrize("backend", ["bcc", "bpftrace"])
BCC_FIRST = pytest.mark.parametrize(
    "backend", ["bcc", pytest.param("bpftrace", marks=pytest.mark.extended)]
)
_WRITES = "dd if=/dev/zero of=busy oflag=direct bs=4096 count=64 conv=notrunc status=none"
_EXTENT = re.compile(r"^ *\d+: +(\d+)\.\. *\d+: +(\d+)\.\. *\d+: +(\d+):", re.MULTILINE)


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
@BOTH_BACK_ENDS
def test_a_recording_equals_what_happened(tmp_path, fs, partition, scale, backend):
    need_tools("filefrag")
    tree, output = ports_tree(scale), tmp_path / "x.seek"
    with scratch_filesystem(fs, 1 << 30, partition=partition) as scratch:
        with recording(scratch.path, output, replace(OPTIONS, backend=backend)) as session:
            before = disk_counts(scratch.disk)
            top = write_tree(tree, scratch.path)
            churn(top)
            scratch.remount()
            session.mark("read")
            session.run(["sh", "-c", 'tar -cf - -C "$1" . | cat >/dev/null', "sh", str(top)])
            after = disk_counts(scratch.disk)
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
    assert reads.height == after.reads - before.reads
    assert reads["sectors"].sum() == after.sectors_read - before.sectors_read
    start = SECOND_PARTITION_OFFSET if partition else 0
    assert manifest.filesystem.segments[0].disk_offset == start
    by_tar = reads.filter(comm=b"tar")
    assert by_tar["time"].min() > marked
    assert by_tar["latency"].null_count() < by_tar.height / 10
    # tar's reads of file contents begin at blocks that filefrag knows.
    places = (by_tar.filter(pl.col("flags") & 1 == 0)["sector"] * 512 - start) // BLOCK
    assert places.is_in(list(actual.values())).sum() >= 0.9 * tree.files


@BCC_FIRST
def test_xfs_blocks_of_directories_and_of_attributes_are_told_apart(tmp_path, backend):
    options = RecordOptions(probes=("alloc",), backend=backend)
    with scratch_filesystem("xfs", 320 << 20) as scratch:
        with recording(scratch.path, tmp_path / "x.seek", options):
            for number in range(601):
                (scratch.path / f"a-long-name-{number}").touch()
            file = scratch.path / "a-long-name-0"
            os.setxattr(file, "user.large", bytes(20_000))
        stored = {"dir": scratch.path.stat(), "indirect": file.stat()}
    with open_input(tmp_path / "x.seek") as capture:
        blocks = capture.table("allocs").filter(event="blocks")
    found = blocks.group_by("role", "ino").agg(pl.col("length").sum())
    assert set(found.rows()) == {(role, s.st_ino, s.st_blocks * 512) for role, s in stored.items()}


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


@contextlib.contextmanager
def repeating(command, directory):
    loop = f"while [ ! -e stop ]; do {command}; done; rm stop"
    with subprocess.Popen(["sh", "-c", loop], cwd=directory):
        try:
            yield
        finally:
            (directory / "stop").touch()


def until_spooled(session, output, text):
    while text not in Path(f"{output}.spool").read_bytes():
        assert not session.wait(0.2)


def test_a_busy_disk_falls_back_to_summary_mode(scratch, tmp_path):
    options = RecordOptions(probes=("io",), backend="bpftrace", max_rate=1)
    output = tmp_path / "x.seek"
    with recording(scratch.path, output, options) as session, repeating(_WRITES, scratch.path):
        until_spooled(session, output, b"@io_OP_offsets")
    assert (session.manifest.mode, session.manifest.lost_events) == ("summary", 0)
    assert "fell back to summary mode" in session.manifest.warnings[0]


@pytest.mark.extended
@pytest.mark.parametrize("backend", ["bpftrace", "auto"])
def test_a_busy_host_is_never_traced_in_full(scratch, tmp_path, monkeypatch, backend):
    options = RecordOptions(host="one", probes=("io",), backend=backend, max_rate=1)
    output = tmp_path / "x.seek"
    # With the disk's own counters off, only summary mode can tell how busy it is.
    switch = Path(f"/sys/block/{scratch.disk.name}/queue/iostats")
    with sshd(tmp_path) as ssh, repeating(_WRITES, scratch.path), contextlib.ExitStack() as stack:
        switch.write_text("0")
        stack.callback(switch.write_text, "1")
        monkeypatch.setenv("SEEKSCOPE_SSH", ssh)
        with recording(scratch.path, output, options) as session:
            until_spooled(session, output, b"_offsets")
    assert "fell back to summary mode" in session.manifest.warnings[0]
    assert {*open_input(output).tables} == {"counters", "slowest"}


@BCC_FIRST
def test_a_flood_of_allocations_stops_their_probe(scratch, tmp_path, backend):
    options = RecordOptions(probes=("alloc",), backend=backend, max_rate=1)
    output = tmp_path / "x.seek"
    with (
        recording(scratch.path, output, options) as session,
        repeating("mkdir d; rmdir d", scratch.path),
    ):
        session.wait()
    (warning,) = session.manifest.warnings
    assert "alloc probe saw" in warning
    assert session.manifest.lost_events == 0


@pytest.mark.extended
def test_a_real_loss_is_counted(tmp_path):
    options = RecordOptions(probes=("io",), backend="bpftrace", mode="full")
    output = tmp_path / "x.seek"
    with scratch_filesystem("ext4", 128 << 20, directory=Path("/dev/shm")) as scratch:
        (scratch.path / "f").write_bytes(bytes(50_000 * 512))
        scratch.remount()
        read = ["dd", f"if={scratch.path}/f", "of=/dev/null", "iflag=direct", "bs=512"]
        with recording(scratch.path, output, options) as session:
            before = disk_counts(scratch.disk).reads
            device = scratch.disk.stat().st_rdev
            own = f"^bpftrace .* {os.major(device) << 20 | os.minor(device)}$"
            tracer = int(subprocess.check_output(["pgrep", "-f", own]))
            os.kill(tracer, signal.SIGSTOP)
            try:
                for _ in range(2):
                    subprocess.run(read, check=True)
            finally:
                os.kill(tracer, signal.SIGCONT)
            served = disk_counts(scratch.disk).reads - before
    arrived = open_input(output).table("io").filter(op="read")
    # A request is two events. Each CPU has its own buffer, so a completion can be lost alone.
    missing, unfinished = served - arrived.height, arrived["latency"].null_count()
    assert 0 < missing <= session.manifest.lost_events <= 2 * missing + unfinished + 10


@pytest.mark.extended
@BOTH_BACK_ENDS
def test_btrfs_gives_inodes_and_logical_extents(tmp_path, backend):
    need_tools("mkfs.btrfs", "filefrag")
    with scratch_filesystem("btrfs", 512 << 20) as scratch:
        files = [scratch.path / str(number) for number in range(13)]
        with recording(scratch.path, tmp_path / "x.seek", replace(OPTIONS, backend=backend)):
            for file in files:
                file.write_bytes(bytes(5 * BLOCK))
            subprocess.run(["sync", "-f", scratch.path], check=True)
        actual = filefrag_blocks(files)
    with open_input(tmp_path / "x.seek") as capture:
        assert capture.table("allocs").filter(event="inode").height == 13
        assert replayed_blocks(capture.table("allocs")) == actual
        assert capture.table("io").filter(op="write").height
        assert "alloc.dirs" in capture.manifest.not_recorded


def in_the_guest(script, shared):
    (shared / "record.sh").write_bytes(agent_script(options=OPTIONS))
    run_job(script, shared)
    return open_input(shared / "x.spool")


@pytest.mark.guest
@pytest.mark.extended
def test_xfs_as_a_module_on_dm_on_a_partition(tmp_path):
    need_tools("dmsetup", "sfdisk", "filefrag")
    capture = in_the_guest(
        """
        modprobe -a xfs dm-mod
        printf 'start=2048,size=8192\\nstart=16384\\n' | sfdisk -q /dev/vda
        printf '0 204800 linear /dev/vda2 1000000\\n204800 614400 linear /dev/vda2 4096\\n' |
            dmsetup create --noudevsync lv
        mkfs.xfs -q /dev/dm-0 && mkdir /m && mount /dev/dm-0 /m
        sh record.sh -o x.spool /m -- sh -ec '
            cat /sys/block/vda/stat >before
            for n in 1 2 3 4 5; do mkdir /m/$n; head -c 28672 /dev/zero >/m/$n/f; done
            sync -f /m
            for n in 1 2 3 4 5; do dd if=/m/$n/f of=/dev/null iflag=direct bs=1M; done
            cat /sys/block/vda/stat >after'
        filefrag -v -b4096 /m/*/f >extents
        """,
        tmp_path,
    )
    manifest = capture.manifest
    assert ([disk.name for disk in manifest.disks], manifest.lost_events) == (["vda"], 0)
    assert capture.table("allocs").filter(event="inode").height == 10
    starts = [int(found[1]) for found in _EXTENT.findall((tmp_path / "extents").read_text())]
    blocks = sorted(start + step for start in starts for step in range(7))
    assert sorted(replayed_blocks(capture.table("allocs")).values()) == blocks
    reads = capture.table("io").filter(op="read")
    before, after = (int((tmp_path / name).read_text().split()[0]) for name in ("before", "after"))
    assert reads.height == after - before
    _, addresses = AddressMap(manifest.filesystem.segments).starts(np.array(starts) * BLOCK)
    assert (reads.filter(comm=b"dd")["sector"] * 512).to_list() == addresses.tolist()


@pytest.mark.guest
@pytest.mark.extended
def test_a_stripe_has_one_head_per_member(tmp_path):
    need_tools("mdadm")
    capture = in_the_guest(
        """
        modprobe -a ext4 loop raid0
        for n in 0 1; do truncate -s 32M /tmp/$n.img; losetup /dev/loop$n /tmp/$n.img; done
        MDADM_NO_UDEV=1 mdadm --build /dev/md0 -l 0 -c 64 -n 2 /dev/loop0 /dev/loop1
        mkfs.ext4 -q -b 4096 /dev/md0 && mkdir /m && mount -o no_prefetch_block_bitmaps /dev/md0 /m
        dd if=/dev/zero of=/m/f bs=1M count=1 conv=fsync
        sh record.sh -p io -o x.spool /m -- dd if=/m/f of=/dev/null iflag=direct bs=4096
        """,
        tmp_path,
    )
    assert [disk.name for disk in capture.manifest.disks] == ["loop0", "loop1"]
    reads = capture.table("io").filter(op="read", comm=b"dd")
    assert dict(reads["disk"].value_counts().rows()) == {0: 128, 1: 128}
