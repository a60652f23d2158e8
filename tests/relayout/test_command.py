# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`relayout` on real file systems, against filefrag, fsck and a record of the tree."""

import io
import os
import random
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from seekscope.lab.scratch import scratch_filesystem
from seekscope.portable.mover import main as mover
from seekscope.relayout.moves import Relayout
from tests.support.aged import (
    FILE_SYSTEMS,
    check_filesystem,
    first_blocks,
    identity,
    in_walk_order,
    scatter,
    scattered,
    steps_back,
    sync,
)
from tests.support.awkward import awkward_tree, snapshot
from tests.support.sshd import sshd

pytestmark = pytest.mark.live
# A drive's cache would hold so small a tree whole.
MOVE = ("--disk", "hdd-uncached", "--json", "--yes")


@pytest.mark.parametrize("fs", FILE_SYSTEMS)
def test_it_orders_a_tree_and_changes_nothing_else(cli, fs):
    with scattered(fs) as (scratch, top, _):
        with awkward_tree(top / "awkward"):
            sync(top)
        walked = in_walk_order(top)
        before, free = identity(top), shutil.disk_usage(top).free
        assert steps_back(walked) > 100
        result = cli("relayout", top, *MOVE).json
        assert (result["left_alone"], result["stopped"]) == ({}, None)
        assert result["moved"]["files"] == result["planned"]["files"] > 300
        assert result["moved"]["gain"] == pytest.approx(result["planned"]["gain"], rel=0.25)
        assert cli("relayout", top, *MOVE).json["planned"]["bytes"] == 0
        check_filesystem(scratch)
        assert steps_back(walked) <= 2
        assert identity(top) == before
        assert shutil.disk_usage(top).free > free - (1 << 20)


def test_it_shows_the_plan_and_asks(cli, monkeypatch):
    with scattered("ext4") as (_, top, paths):
        command, places = ("relayout", top, "--disk", "hdd-uncached"), first_blocks(paths)
        assert re.search(r"To move +6.\d+ MiB of 300 files", cli(*command, "--dry-run").out)
        monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
        assert "Nothing was moved" in cli(*command).out
        unanswered = cli(*command)
        assert (unanswered.status, "Pass --yes" in unanswered.err) == (2, True)
        assert "Nothing is worth moving" in cli("relayout", top, "--disk", "remote").out
        assert first_blocks(paths) == places
        monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
        assert re.search(r"Moved +6.\d+ MiB of 300 files", cli(*command).out)


@pytest.mark.extended
def test_the_order_of_names_and_that_of_a_recording(cli, tmp_path):
    with scattered("ext4") as (scratch, top, paths):
        cli("relayout", top, "--order", "name", *MOVE)
        assert steps_back(sorted(paths)) == 0

        read, recording = random.Random(2).sample(paths, 200), tmp_path / "load.seek"
        unread = sorted({*paths} - {*read})
        places = first_blocks(unread)
        scratch.remount()
        cli("record", top, "-o", recording, "--scan", "--probes", "io", "--", "sha1sum", *read)
        assert cli("relayout", top, "--order", recording, *MOVE).json["moved"]["files"] == 200
        assert (steps_back(read), first_blocks(unread)) == (0, places)
        assert cli("relayout", top, "--order", recording, *MOVE).json["planned"]["files"] == 0
        cli("relayout", top, "--order", "size").assert_refused("Give walk, name or a recording")
        with scattered("xfs", files=10) as (_, other, _):
            cli("relayout", other, "--order", recording).assert_refused("not of this file system")


def test_what_must_stay_is_counted_and_stays(cli):
    with scattered("xfs") as (scratch, top, paths):
        immutable, appended, shared, written = paths[:4]
        swap, boot = top / "d0/swap", scratch.path / "boot/kernel"
        boot.parent.mkdir()
        for path in (swap, boot):
            path.write_bytes(b"x" * (64 << 10))
        subprocess.run(["mkswap", "-q", swap], check=True, capture_output=True)
        subprocess.run(["chattr", "+i", immutable], check=True)
        subprocess.run(["chattr", "+a", appended], check=True)
        subprocess.run(["cp", "--reflink=always", shared, top / "d1/twin"], check=True)
        sync(top)
        staying = [immutable, appended, written, swap, boot, shared]
        places = first_blocks(staying)
        with written.open("r+"):
            result = cli("relayout", scratch.path, *MOVE).json
        expected = {"immutable": 2, "shared": 2, "in-use": 1, "swap": 1, "boot-loader": 1}
        assert (result["left_alone"], first_blocks(staying)) == (expected, places)
        assert result["moved"]["files"] == 296


def test_a_file_that_is_replaced_after_the_plan_is_left_alone(tmp_path):
    with scattered("ext4") as (scratch, top, paths):
        job = Relayout(path=top, disk="hdd-uncached")
        plan = job.plan(job.scan())
        outside = (top / "d0").rename(scratch.path / "outside")
        (top / "d0").symlink_to(outside)
        paths[1].unlink()
        os.mkfifo(paths[1])
        with paths[2].open("a") as file:
            file.write("more")
        places = first_blocks(sorted(outside.iterdir()))
        moved = job.move(plan, lambda *_: None)
        assert first_blocks(sorted(outside.iterdir())) == places
        assert [each.value for each in moved.left_alone.values()] == ["changed"] * (len(places) + 2)
        assert len(moved.sizes) == 300 - len(places) - 2


def test_btrfs_keeps_compression_and_leaves_snapshots_alone(cli):
    with scratch_filesystem("btrfs", 1 << 30) as scratch:
        top = scratch.path / "tree"
        subprocess.run(["btrfs", "-q", "subvolume", "create", top], check=True)
        paths = scatter(top)
        for name, flag in (("text", "+c"), ("table", "+C")):
            (top / name).touch()
            subprocess.run(["chattr", flag, top / name], check=True)
            (top / name).write_text("one line after another\n" * 5000)
        subprocess.run(["btrfs", "-q", "subvolume", "snapshot", top, f"{top}.old"], check=True)
        before, places = identity(top), first_blocks([top / "text", top / "table"])
        result = cli("relayout", top, *MOVE).json
        assert (result["left_alone"], result["moved"]) == ({"shared": len(paths) + 2}, None)
        assert cli("relayout", top, "--unshare", *MOVE).json["moved"]["files"] == len(paths) + 2
        assert not {*places} & {*first_blocks([top / "text", top / "table"])}
        assert b"encoded" in subprocess.check_output(["filefrag", "-v", top / "text"])
        assert identity(top) == before


def test_btrfs_loses_no_space_to_a_table_that_is_partly_scattered(cli):
    with scratch_filesystem("btrfs", 1 << 30) as scratch:
        path, draw = scratch.path / "table", random.Random(1)
        with path.open("wb", buffering=0) as file:
            file.write(bytes(40 << 20))
            os.fsync(file)
            for block in draw.sample(range(8000), 200):
                os.pwrite(file.fileno(), b"x" * 4096, block * 4096)
        sync(path)
        free = shutil.disk_usage(path).free
        cli("relayout", path, *MOVE)
        scratch.remount()
        assert shutil.disk_usage(path).free >= free - (1 << 20)


def test_a_mode_that_only_the_superblock_names_is_seen(cli):
    with scattered("ext4", 64 << 20, files=5) as (scratch, top, _):
        scratch.unmount()
        subprocess.run(["tune2fs", "-o", "journal_data_writeback", scratch.device], check=True)
        scratch.mount()
        cli("relayout", top).assert_refused("data=writeback")


def test_the_pieces_of_one_file_are_joined_on_small_blocks(cli):
    with scratch_filesystem("ext4", 256 << 20, mkfs_options=["-b", "1024"]) as scratch:
        path, draw = scratch.path / "table", random.Random(1)
        with path.open("wb", buffering=0) as file:
            for piece in draw.sample(range(200), 200):
                os.posix_fallocate(file.fileno(), piece * 51200, 51200)
                (scratch.path / f"between{piece}").write_bytes(bytes(200_000))
                os.pwrite(file.fileno(), draw.randbytes(51200), piece * 51200)
                sync(path)
        before = identity(scratch.path)

        def extents():
            return int(subprocess.check_output(["filefrag", path]).split()[-3])

        assert extents() > 50
        assert cli("relayout", path, *MOVE).json["moved"]["files"] == 1
        check_filesystem(scratch)
        assert (extents() <= 3, identity(scratch.path)) == (True, before)


def test_it_keeps_to_its_rate(monkeypatch, capsys):
    with scattered("ext4") as (_, top, _):
        job, slept = Relayout(path=top, disk="hdd-uncached"), []
        plan = job.plan(job.scan())
        (items,) = plan.batches()
        monkeypatch.setattr(mover.time, "monotonic", lambda: 0)
        monkeypatch.setattr(mover, "_sleep", slept.append)
        monkeypatch.setattr(mover, "_prepare_process", lambda: None)
        mover.main(os.fsencode(top), list(items), "exchange", unshare=False, rate=1 << 20)
        assert sum(slept) == pytest.approx(sum(item.size for item in items) / 2**20)


@pytest.mark.parametrize(
    ("fs", "settings", "reason"),
    [
        ("ext2", {}, "no extents"),
        ("ext4", {"mkfs_options": ["-O", "^has_journal"]}, "no journal"),
        ("ext4", {"mkfs_options": ["-O", "fast_commit"]}, "fast_commit"),
        ("ext4", {"mount_options": ["data=journal"]}, "data=journal"),
        ("xfs", {"mkfs_options": ["-m", "reflink=0"]}, "without reflink"),
    ],
)
def test_elsewhere_it_explains_and_offers_a_copy(cli, fs, settings, reason):
    with scattered(fs, 320 << 20, files=5, **settings) as (_, top, _):
        outcome = cli("relayout", top)
        outcome.assert_refused(reason)
        assert cli(*shlex.split(outcome.err.split(": seekscope ")[1])).status == 0
        assert snapshot(top.with_name("tree.new")) == snapshot(top)


@pytest.mark.extended
def test_on_a_host(cli, tmp_path, monkeypatch):
    with scattered("ext4") as (_, top, _), sshd(tmp_path) as ssh:
        monkeypatch.setenv("SEEKSCOPE_SSH", ssh)
        assert cli("relayout", top, "--host", "one", *MOVE).json["moved"]["files"] == 300
        assert steps_back(in_walk_order(top)) == 0
