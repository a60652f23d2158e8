# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Scratch file systems, checked against the kernel's view of mounts, loop devices and reads."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from seekscope.base.errors import SeekscopeError
from seekscope.filesystems.known import loop_types
from seekscope.lab.scratch import SECOND_PARTITION_OFFSET, scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tree
from tests.support.disks import disk_counts
from tests.support.old_mount import use_old_mount

pytestmark = pytest.mark.live

SIZE = 320 << 20


def assert_released(directory):
    deadline = time.monotonic() + 60
    while left := [
        *directory.iterdir(),
        *(
            line
            for command in ("losetup", "mount")
            for line in subprocess.check_output([command]).splitlines()
            if bytes(directory) in line
        ),
    ]:
        assert time.monotonic() < deadline, left
        time.sleep(0.05)


@pytest.mark.parametrize("fs", loop_types())
def test_a_remount_is_cold_even_while_another_namespace_holds_the_mount(fs, tmp_path):
    with scratch_filesystem(fs, SIZE, directory=tmp_path) as scratch:
        (scratch.path / "file").write_bytes(b"x" * (1 << 20))
        command = ["unshare", "--mount", "cat"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            os.write(holder.stdin.fileno(), b"\n")
            holder.stdout.readline()
            scratch.remount(["noatime"])
        before = disk_counts(scratch.disk).sectors_read
        assert len((scratch.path / "file").read_bytes()) == 1 << 20
        assert disk_counts(scratch.disk).sectors_read - before >= 2048
        assert os.statvfs(scratch.path).f_flag & os.ST_NOATIME
    assert_released(tmp_path)


def test_a_second_partition(tmp_path):
    with scratch_filesystem(size=SIZE, partition=True, directory=tmp_path) as scratch:
        start = Path(f"/sys/class/block/{scratch.device.name}/start").read_text()
        assert int(start) * 512 == SECOND_PARTITION_OFFSET
        assert scratch.path.stat().st_dev == scratch.device.stat().st_rdev
    assert_released(tmp_path)


def layout(**settings):
    scatter = settings.pop("scatter", False)
    with scratch_filesystem("ext2", 2 << 30, **settings) as scratch:
        top = write_tree(ports_tree(0.02), scratch.path, scatter=scatter)
        return [(path.name, path.stat().st_ino) for path in top.rglob("*")]


def test_the_seed_fixes_inodes_and_readdir_order_whatever_other_options_say():
    assert layout(seed=1) == layout(seed=1, mkfs_options=["-E", "nodiscard"]) != layout(seed=2)


def test_scattering_uses_many_groups():
    together, apart = ({ino // 8192 for _, ino in layout(scatter=on)} for on in (False, True))
    assert len(together) <= 2
    assert len(apart) >= 12


def test_scattering_is_refused_where_it_cannot_work():
    with scratch_filesystem("xfs", SIZE) as scratch, pytest.raises(SeekscopeError, match="ext4"):
        write_tree(ports_tree(0.001), scratch.path, scatter=True)


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"fs": "zfs"}, "Choose one of"),
        ({"mkfs_options": ["-O", "nonsense"]}, "mkfs.ext4 failed"),
        ({"mount_options": ["nonsense"]}, "mount failed"),
        ({"fs": "xfs", "size": 1 << 20}, "is enough for xfs"),
    ],
)
def test_a_failure_leaves_nothing(settings, phrase, tmp_path):
    with (
        pytest.raises(SeekscopeError, match=phrase),
        scratch_filesystem(**{"size": SIZE, **settings}, directory=tmp_path),
    ):
        pass
    assert_released(tmp_path)


def test_a_kernel_that_lacks_the_newer_mount_option(tmp_path, monkeypatch):
    def options():
        return Path(f"/proc/fs/ext4/{scratch.device.name}/options").read_text().split()

    with scratch_filesystem(size=64 << 20, mount_options=["commit=7"]) as scratch:
        assert "no_prefetch_block_bitmaps" in options()
        use_old_mount(tmp_path, monkeypatch)
        scratch.remount()
        assert {"noinit_itable", "commit=7"} <= {*options()}
        assert "no_prefetch_block_bitmaps" not in options()
        with pytest.raises(SeekscopeError, match="Check the mount options") as refusal:
            scratch.remount(["nonsense"])
        assert str(refusal.value).count("bad option") == 1


def test_kill_9_leaves_nothing(tmp_path):
    program = """
import os
from seekscope.lab.scratch import scratch_filesystem
with scratch_filesystem(size=64 << 20) as scratch, open(scratch.path / "open", "w"):
    os.kill(os.getpid(), 9)
"""
    done = subprocess.run([sys.executable, "-c", program], env=os.environ | {"TMPDIR": tmp_path})
    assert done.returncode == -9
    assert_released(tmp_path)
