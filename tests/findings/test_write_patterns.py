# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Files that their own writer breaks up, with the printed fixes checked by filefrag."""

import os
import random
import subprocess

import pytest

from seekscope.lab.scratch import scratch_filesystem
from tests.support.needs import need_tools

pytestmark = pytest.mark.live
SIZE, PIECE = 16 << 20, 128 << 10


def extents(file):
    need_tools("filefrag")
    return int(subprocess.check_output(["filefrag", "-s", file]).split()[-3])


def write_at_random(file, pieces):
    descriptor = os.open(file, os.O_CREAT | os.O_WRONLY)
    os.ftruncate(descriptor, SIZE)
    for count, index in enumerate(random.Random(1).sample(range(SIZE // PIECE), pieces), start=1):
        os.pwrite(descriptor, b"z" * PIECE, index * PIECE)
        if count % 4 == 0:
            os.fdatasync(descriptor)
    os.close(descriptor)


def fill(file):
    with file.open("wb") as opened:
        opened.write(b"a" * SIZE)
        os.fsync(opened.fileno())


@pytest.mark.parametrize("fs", ["xfs", "btrfs"])
def test_a_file_written_out_of_order_is_kept_whole_by_fallocate(cli, fs):
    with scratch_filesystem(fs, 400 << 20) as scratch:
        broken, reserved = scratch.path / "download", scratch.path / "reserved"
        write_at_random(broken, 128)
        report = cli("score", broken, "--json").json
        (finding,) = report["findings"]
        assert (finding["id"], finding["paths"]) == ("out-of-order-writes", ["download"])
        (listed,) = report["layout"]["worth_defragmenting"]
        assert (listed["path"], listed["bytes"], listed["pieces"]) == (
            "download",
            SIZE,
            extents(broken),
        )
        assert "Worth defragmenting" in cli("score", scratch.path, "--details").out

        reserved.touch()
        command = (
            finding["fixes"][0]["command"].replace("SIZE", "16M").replace("FILE", str(reserved))
        )
        subprocess.run(command, shell=True, check=True)
        write_at_random(reserved, 128)
        twin = cli("score", reserved, "--json").json
        assert (extents(reserved), twin["findings"], twin["layout"]["worth_defragmenting"]) == (
            1,
            [],
            [],
        )


def test_only_the_worst_files_are_rewritten_and_their_snapshots_space_is_stated(cli):
    with scratch_filesystem("btrfs", 400 << 20) as scratch:
        broken, whole = scratch.path / "it's broken", scratch.path / "whole"
        fill(broken)
        fill(whole)
        write_at_random(broken, 60)
        take_snapshot = ["btrfs", "-q", "subvolume", "snapshot", ".", "kept"]
        subprocess.run(take_snapshot, cwd=scratch.path, check=True)
        scratch.remount()
        (finding,) = cli("score", broken, "--json").json["findings"]
        (fix,) = [each for each in finding["fixes"] if each["id"] == "rewrite-files"]
        assert "up to 16 MiB more" in fix["caveat"]

        before = os.statvfs(scratch.path)
        subprocess.run(fix["command"], shell=True, check=True)
        scratch.remount()
        taken = (before.f_bfree - os.statvfs(scratch.path).f_bfree) * before.f_frsize
        assert (extents(broken), taken) == (1, pytest.approx(SIZE, rel=0.02))


@pytest.mark.parametrize("pieces", [40, 120])
def test_a_file_overwritten_on_btrfs_is_kept_whole_by_chattr(cli, pieces):
    with scratch_filesystem("btrfs", 400 << 20) as scratch:
        top = scratch.path / "it's data"
        top.mkdir()
        fill(top / "old.db")
        write_at_random(top / "old.db", pieces)
        (finding,) = cli("score", top, "--json").json["findings"]
        assert (finding["id"], extents(top / "old.db") > pieces) == ("cow-fragmentation", True)

        assert finding["fixes"][0]["id"] == "no-cow"
        subprocess.run(finding["fixes"][0]["command"], shell=True, check=True)
        subprocess.run(["cp", "-a", "--reflink=never", top / "old.db", top / "new.db"], check=True)
        subprocess.run(["sync", top / "new.db"], check=True)
        write_at_random(top / "new.db", pieces)
        assert (
            extents(top / "new.db"),
            cli("score", top / "new.db", "--json").json["findings"],
        ) == (1, [])
