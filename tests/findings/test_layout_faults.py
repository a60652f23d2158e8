# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Each fault is made on a real file system, beside a healthy twin, and found by a scan."""

import contextlib
import ctypes
import math
import os
import subprocess

import pytest

from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, source_tree, write_tree

pytestmark = pytest.mark.live

BLOCK = 4096
PUNCH_HOLE = 3  # FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE


@pytest.fixture
def findings(cli):
    def scan(scratch, path, *options):
        scratch.remount()
        report = cli("score", path, "--json", *options).json
        # Even a healthy ext4 lists its files out of order.
        return {each["id"]: each for each in report["findings"] if each["id"] != "read-order"}

    return scan


@pytest.mark.parametrize("fs", ["ext2", "ext4"])
def test_dir_scatter(findings, fs):
    size = {"ext2": 2 << 30, "ext4": 16 << 30}[fs]  # ext4 keeps 2 GiB of groups together.
    with scratch_filesystem(fs, size) as scratch:
        assert findings(scratch, write_tree(ports_tree(0.1), scratch.path)) == {}
    with scratch_filesystem(fs, size) as scratch:
        top = write_tree(ports_tree(0.1), scratch.path, scatter=True)
        found = findings(scratch, top)
        assert findings(scratch, top, "--disk", "ssd") == {}
        assert next(iter(found)) == "dir-scatter"
        assert found["dir-scatter"]["paths"]
        assert os.system(found["dir-scatter"]["fixes"][0]["command"]) == 0
        assert "chattr" not in findings(scratch, top)["dir-scatter"]["evidence"]


@pytest.mark.parametrize("fs", ["ext4", "xfs"])
def test_a_fresh_source_tree_has_no_gaps(findings, fs):
    with scratch_filesystem(fs) as scratch:
        assert findings(scratch, write_tree(source_tree(0.25), scratch.path)) == {}


def fill_and_punch(directory, holes):
    """Use up all space, then free the (block, blocks) ranges that `holes` gives for that many."""
    fallocate = ctypes.CDLL(None).fallocate
    fallocate.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_long, ctypes.c_long]
    with open(directory / "filler", "wb") as file:
        with contextlib.suppress(OSError):
            fallocate(file.fileno(), 0, 0, 1 << 30)
        for block, blocks in holes(os.fstat(file.fileno()).st_blocks // 8):
            assert fallocate(file.fileno(), PUNCH_HOLE, block * BLOCK, blocks * BLOCK) == 0
        os.fsync(file.fileno())


@pytest.mark.parametrize("faulty", [True, False])
def test_free_space_punched_to_one_block_in_eight(findings, faulty):
    def holes(blocks):
        return [(block, 1) for block in range(0, blocks, 8)] if faulty else [(0, blocks // 8)]

    with scratch_filesystem("ext4", 256 << 20, mkfs_options=["-m", "0"]) as scratch:
        fill_and_punch(scratch.path, holes)
        (top := scratch.path / "tree").mkdir()
        for index in range(8):
            (top / f"f{index}").write_bytes(bytes(1 << 20))
        found = findings(scratch, top)
    assert {*found} == ({"file-holes", "free-space-fragmented"} if faulty else set())
    if faulty:
        assert "of gaps inside files are exactly 7 blocks" in found["file-holes"]["evidence"]


@pytest.mark.parametrize("faulty", [True, False])
def test_inter_file_gaps_where_other_files_were_deleted(findings, faulty):
    with scratch_filesystem("ext4", mount_options=["nodelalloc"]) as scratch:
        (top := scratch.path / "tree").mkdir()
        for index in range(300):
            (top / f"kept{index}").write_bytes(bytes(BLOCK))
            if faulty:
                (top / f"gone{index}").write_bytes(bytes(7 * BLOCK))
        for path in top.glob("gone*"):
            path.unlink()
        found = findings(scratch, top)
    assert [*found] == (["inter-file-gaps"] if faulty else [])
    if faulty:
        assert "between files are exactly 7 blocks" in found["inter-file-gaps"]["evidence"]


def write_now(path, size):
    """Write and sync a file, so that it gets its blocks before the next one does."""
    with open(path, "wb", buffering=0) as file:
        file.write(bytes(size))
        os.fsync(file.fileno())


@pytest.mark.parametrize("faulty", [True, False])
def test_inter_file_gaps_where_directories_were_filled_in_turns(findings, faulty):
    mails = [(user, number) for user in range(25) for number in range(24)]
    with scratch_filesystem("btrfs") as scratch:
        top = scratch.path / "mail"
        for user, number in sorted(mails, key=lambda mail: mail[1]) if faulty else mails:
            (top / f"user{user}").mkdir(parents=True, exist_ok=True)
            write_now(top / f"user{user}/{number}", 4 * BLOCK)
        found = findings(scratch, top)
    assert [*found] == (["inter-file-gaps"] if faulty else [])
    if faulty:
        assert "with files of other directories between" in found["inter-file-gaps"]["evidence"]


def test_a_reflinked_copy_does_not_lie_between_the_files_that_it_shares(findings):
    with scratch_filesystem("btrfs") as scratch:
        mail = scratch.path / "tree/mail"
        for index in range(450):
            (user := mail / f"user{index // 30}").mkdir(parents=True, exist_ok=True)
            write_now(user / f"{index}", 4 * BLOCK)
            if index % 3 == 0:  # Costly gaps, but too few for the finding.
                for number in range(3):
                    write_now(scratch.path / f"outside{index}.{number}", 30 * BLOCK)
        subprocess.run(["cp", "-r", "--reflink=always", mail, mail.with_name("copy")], check=True)
        assert findings(scratch, mail.parent) == {}


@pytest.mark.parametrize("fs", ["ext4", "xfs"])
@pytest.mark.parametrize("faulty", [True, False])
def test_interleaved_writers(findings, fs, faulty):
    turns = [(turn, writer) for turn in range(32) for writer in range(8)]
    with scratch_filesystem(fs) as scratch:
        (top := scratch.path / "logs").mkdir()
        for _, writer in turns if faulty else sorted(turns, key=lambda turn: turn[1]):
            with open(top / f"log{writer}", "ab", buffering=0) as file:
                file.write(bytes(4 * BLOCK))
                os.fsync(file.fileno())
        found = findings(scratch, top)
    assert [*found] == (["interleaved-writers"] if faulty else [])


@pytest.mark.parametrize(
    ("fs", "count", "words"),
    [
        ("ext4", 25_000, "has 25,000 entries"),
        pytest.param("ext4", 150_000, "150,000 are directories.", marks=pytest.mark.extended),
        pytest.param("ext2", 60_000, "92% of the 64,998", marks=pytest.mark.extended),
    ],
)
def test_huge_directory(findings, fs, count, words):
    with scratch_filesystem(fs, 8 << 30) as scratch:
        for index in range(count):
            os.makedirs(f"{scratch.path}/flat/{index}")
            os.makedirs(f"{scratch.path}/split/{index // math.isqrt(count)}/{index}")
        assert words in findings(scratch, scratch.path / "flat")["huge-directory"]["evidence"]
        assert "huge-directory" not in findings(scratch, scratch.path / "split")
