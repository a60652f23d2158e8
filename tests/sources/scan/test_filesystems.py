# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Scans of real file systems, against what their own tools say."""

import fcntl
import json
import os
import re
import signal
import subprocess

import polars as pl
import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.free_space import analyse_free
from seekscope.analyses.layout import analyse_layout
from seekscope.capture.reader import open_capture
from seekscope.capture.schema import FileFlag
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tree
from seekscope.portable.scanner.wire import WORDS_PER_ROW, Tag
from seekscope.sources.scan import scan
from seekscope.sources.scan.program import ScanOptions
from seekscope.sources.scan.scan import scan_tree
from tests.support.layouts import BLOCK, NOBODY, as_nobody, paths_of
from tests.support.needs import need_tools

pytestmark = pytest.mark.live

KINDS = {
    "ext4": ("ext4", []),
    "ext2-1k": ("ext2", ["-b", "1024", "-g", "4096"]),
    "xfs": ("xfs", ["-d", "agcount=5"]),
}


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module", params=KINDS)
def scratch(request):
    need_tools("filefrag", "debugfs", "xfs_db")
    fs, options = KINDS[request.param]
    with scratch_filesystem(fs, 500 << 20, mkfs_options=options) as scratch:
        write_tree(ports_tree(0.01), scratch.path, scatter=fs != "xfs")
        with open(scratch.path / "holes", "wb") as file:
            for number in range(600):  # More extents than one call returns.
                os.pwrite(file.fileno(), bytes(BLOCK), 2 * BLOCK * number)
        (scratch.path / "wide").mkdir()
        for number in range(300):
            (scratch.path / "wide" / f"{number:0100}").touch()
        scratch.remount(["ro"])
        scratch.path.parent.chmod(0o755)
        yield scratch


@pytest.fixture(scope="module")
def capture(scratch):
    return scan_tree(scratch.path)


def row_of(capture, path):
    return paths_of(capture).index(path)


def test_extents_equal_those_of_filefrag(scratch, capture):
    paths = paths_of(capture)
    data = capture.table("extents").filter(role="data")
    files = data["file"].unique(maintain_order=True)
    text = output("filefrag", "-v", "-b1", *(scratch.path / paths[row].decode() for row in files))
    expected = re.findall(r"^ *\d+: *(\d+)\.\. *\d+: *(\d+)\.\. *\d+: *(\d+):", text, re.M)
    assert len(files) == ports_tree(0.01).files + 1
    assert data.select("logical", "offset", "length").rows() == [
        tuple(map(int, extent)) for extent in expected
    ]
    assert capture.table("files")["flags"][row_of(capture, b"holes")] & FileFlag.SPARSE


def test_a_directory_has_all_its_blocks(scratch, capture):
    extents = capture.table("extents").filter(file=row_of(capture, b"wide"), role="dir")
    with open(scratch.device, "rb") as device:
        held = b"".join(
            os.pread(device.fileno(), length, offset)
            for offset, length in extents.select("offset", "length").rows()
        )
    assert all(b"%0100d" % number in held for number in range(300))


def test_inode_positions_equal_those_of_the_debugger(scratch, capture):
    files = capture.table("files").gather_every(20)
    if scratch.fs == "xfs":
        commands = [word for ino in files["ino"] for word in ("-c", f"convert ino {ino} byte")]
        text = output("xfs_db", "-r", *commands, scratch.image)
        expected = [int(byte) for byte in re.findall(r"\((\d+)\)", text)]
    else:
        script = "".join(f"imap <{ino}>\n" for ino in files["ino"])
        debugfs = ["debugfs", "-f", "-", scratch.image]
        text = subprocess.run(debugfs, input=script, capture_output=True, text=True).stdout
        block = capture.manifest.filesystem.block_bytes
        places = re.findall(r"located at block (\d+), offset (\w+)", text)
        expected = [int(number) * block + int(offset, 16) for number, offset in places]
        assert files["group"].to_list() == list(map(int, re.findall(r"block group (\d+)", text)))
    assert files["inode_offset"].to_list() == expected
    assert capture.manifest.warnings == []


def test_free_space_equals_that_of_the_debugger(scratch, capture):
    free = Assessment(capture).of(analyse_free)
    block = capture.manifest.filesystem.block_bytes
    if scratch.fs == "xfs":
        text = output("xfs_db", "-r", "-c", "freesp -s", scratch.image)
        blocks = int(re.search(r"total free blocks (\d+)", text)[1])
        # The debugger also counts the few blocks of each group's free list.
        assert free.free_bytes == pytest.approx(blocks * block, rel=0.001)
        assert "journal" in capture.table("regions")["label"]
    else:
        groups = re.findall(r"(\d+) free blocks,", output("dumpe2fs", scratch.image))
        per_group = capture.manifest.filesystem.geometry.group_bytes // block
        assert free.free_bytes == sum(map(int, groups)) * block
        assert len(free.group_fill) == len(groups)
        expected = [1 - int(count) / per_group for count in groups[:-1]]
        assert free.group_fill[:-1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.extended
def test_an_ordinary_user_gets_the_same_figures(scratch, capture):
    done = as_nobody("score", "--json", scratch.path / "ports")
    theirs = json.loads(done.stdout)["layout"]
    ours = Assessment(scan_tree(scratch.path / "ports")).of(analyse_layout)
    assert theirs["walk_seconds"] == pytest.approx(ours.walk_seconds)
    assert theirs["dir_locality"] == ours.dir_locality


def test_without_the_map_of_space_positions_are_estimated_and_said_to_be(scratch, capture):
    rough = scan_tree(scratch.path, ScanOptions(space=False))
    assert any("estimated" in line for line in rough.manifest.warnings) == (scratch.fs != "xfs")
    assert Assessment(rough).of(analyse_free) is None
    seconds = [Assessment(each).of(analyse_layout).walk_seconds for each in (rough, capture)]
    assert seconds[0] == pytest.approx(seconds[1], rel=0.25)


def test_unusual_files_are_reported_as_what_they_are():
    with scratch_filesystem("ext4", 64 << 20, mkfs_options=["-O", "inline_data"]) as scratch:
        top = scratch.path / "top"
        top.mkdir()
        (top / "inline").write_bytes(b"x")
        with open(top / "preallocated", "wb") as file:
            os.posix_fallocate(file.fileno(), 0, 1 << 20)
        with open(top / "sparse", "wb") as file:
            file.truncate(1 << 30)
        (top / "delayed").write_bytes(bytes(5 * BLOCK))
        capture = scan_tree(top)
    files = capture.table("files").filter(kind="file")
    assert {name: FileFlag(flags).name for name, flags in files.select("name", "flags").rows()} == {
        name.encode(): name.upper() for name in ("inline", "preallocated", "sparse", "delayed")
    }
    assert capture.table("extents").filter(pl.col("offset") == 0).is_empty()
    assert Assessment(capture).of(analyse_layout).layout_score is None
    assert "Run sync first" in capture.manifest.warnings[0]


def test_a_write_lease_is_recalled_and_has_its_own_reason(cli):
    leases = {"written": fcntl.F_WRLCK, "read": fcntl.F_RDLCK}
    with scratch_filesystem("ext4", 64 << 20) as scratch:
        for name in leases:
            (scratch.path / name).write_bytes(b"x" * 5000)
        scratch.remount()
        with open(scratch.path / "written") as written, open(scratch.path / "read") as read:
            for file, lease in zip((written, read), leases.values(), strict=True):
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # Unlike SIGIO, it is ignored.
                fcntl.fcntl(file, fcntl.F_SETLEASE, lease)
            capture = scan_tree(scratch.path)
            # During a recall, this gives the lease that the holder must step down to.
            assert fcntl.fcntl(written, fcntl.F_GETLEASE) == fcntl.F_RDLCK
            assert fcntl.fcntl(read, fcntl.F_GETLEASE) == fcntl.F_RDLCK
            ordered = cli("order", scratch.path)
        assert scan_tree(scratch.path).manifest.skipped == {}
    assert capture.manifest.skipped == {"leased files": 1}
    assert "1 file was under a write lease" in capture.manifest.warnings[-1]
    unmapped = capture.table("files").filter(flags=int(FileFlag.UNMAPPED))
    assert unmapped.select("name", "size").rows() == [(b"written", 5000)]
    assert (ordered.status, "/written\n" in ordered.out) == (0, True)
    assert "write lease" in " ".join(ordered.err.split())


def test_other_mounts_and_unreadable_entries_are_skipped_and_counted():
    with scratch_filesystem("ext4", 64 << 20) as scratch:
        scratch.path.parent.chmod(0o755)
        top, out = scratch.path / "top", scratch.path / "out"
        for name in ("top/open", "top/shut/inner", "top/bound here", "out"):
            (scratch.path / name).mkdir(parents=True)
        for name in ("open/file", "open/secret"):
            (top / name).write_bytes(b"x")
        (top / "shut").chmod(0o700)
        (top / "open/secret").chmod(0o600)
        os.chown(out, NOBODY, NOBODY)
        # The same device number on both sides, so only the table of mounts tells.
        subprocess.run(["mount", "--bind", top / "open", top / "bound here"], check=True)
        try:
            scored = as_nobody("score", "-o", out / "a.seek", top)
            ordered = as_nobody("order", top)
        finally:
            subprocess.run(["umount", top / "bound here"], check=True)
        assert scored.returncode == 0, scored.stderr
        with open_capture(out / "a.seek") as capture:
            assert sorted(paths_of(capture)) == [
                b".",
                b"open",
                b"open/file",
                b"open/secret",
                b"shut",
            ]
            assert capture.manifest.skipped == {
                "other mounts": 1,
                "unreadable directories": 1,
                "unreadable files": 1,
            }
            assert capture.manifest.why_incomplete == "part of the tree could not be read"
    assert b"/bound here\n" in ordered.stdout
    assert b"/open/secret\n" in ordered.stdout
    assert ordered.returncode == 2
    assert b"the list is incomplete: 1 directory could not be read (shut)" in ordered.stderr


def test_a_compressed_file_on_btrfs_is_scored_with_its_inode_and_the_free_space(cli):
    need_tools("mkfs.btrfs")
    with scratch_filesystem("btrfs", 300 << 20, mount_options=["compress-force"]) as scratch:
        (scratch.path / "text").write_bytes(b"text" * (1 << 18))
        scratch.remount()
        report = cli("score", "--json", scratch.path).json
    layout = report["layout"]
    assert (layout["files"], layout["dir_locality"]) == (1, None)
    assert "layout.dir_locality" in report["not_recorded"]
    assert layout["causes"]["inodes"] is not None
    assert report["free"] is not None
    assert not any("logical addresses" in line for line in report["warnings"])


def test_an_inode_with_many_names_is_mapped_once_and_listed_under_the_first(monkeypatch):
    sent, build = [], scan.build_tree
    monkeypatch.setattr(
        scan,
        "build_tree",
        lambda output: (sent.append(len(output.tables[Tag.EXTENTS])), build(output))[1],
    )
    with scratch_filesystem("ext4", 64 << 20) as scratch:
        (top := scratch.path / "top").mkdir()
        with (top / "file").open("wb") as file:
            for number in range(101):
                os.pwrite(file.fileno(), b"x", 2 * BLOCK * number)
                (top / str(number)).mkdir()
                os.link(top / "file", top / str(number) / "link")
            os.fsync(file.fileno())
        capture = scan_tree(top)
    files, extents = capture.table("files"), capture.table("extents").filter(role="data")
    assert extents["file"].to_list() == [files["kind"].to_list().index("file")] * 101
    assert sent[0] < 10 * 101 * 8 * WORDS_PER_ROW[Tag.EXTENTS]
