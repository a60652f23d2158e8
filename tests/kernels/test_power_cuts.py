# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""QEMU is killed while the mover works on ext4, XFS and btrfs, and nothing may be lost."""

import os
import random
import subprocess
import sys
import threading
import time

import pytest

from seekscope.lab.qemu import GuestError
from tests.support.aged import METHODS, assert_sound, first_blocks, identity, items_of, scattered
from tests.support.awkward import mounted
from tests.support.guests import debian_guest
from tests.support.needs import REPOSITORY

pytestmark = [pytest.mark.guest, pytest.mark.live, pytest.mark.extended, pytest.mark.timeout(7200)]

CUTS = 20
MOUNTS = "".join(
    f"modprobe {fs}; mkdir /{fs}; mount /dev/vd{letter} /{fs}\n"
    for fs, letter in zip(METHODS, "bcd", strict=True)
)
JOB = f"""set -e\n{MOUNTS}
export PYTHONPATH={REPOSITORY}/analyzers/seekscope
{sys.executable} -S {REPOSITORY}/tests/kernels/power_cut.py"""


def cut_the_power(guest, directory, delay):
    """Run the job until every file system has had a move, and `delay` seconds more."""
    logs, cancel = [directory / f"{fs}.moved" for fs in METHODS], threading.Event()
    for log in logs:
        log.write_text("")

    def wait():
        while not (all('"moved"' in log.read_text() for log in logs) or cancel.wait(0.2)):
            pass
        time.sleep(delay)
        cancel.set()

    threading.Thread(target=wait, daemon=True).start()
    try:
        with pytest.raises(GuestError, match="was stopped"):
            pytest.fail(guest.run(JOB, directory, cancel=cancel).output)
    finally:
        cancel.set()


def check(fs, directory, before, contents):
    """Mount what the cut left, and return where the files lie."""
    image, top = directory / f"{fs}.img", directory / "mnt/tree"
    acknowledged = dict(line.split() for line in (directory / f"{fs}.written").open())
    with mounted("-o", "loop,noatime", image, top.parent):
        after = identity(top)
        for name, old in contents.items():
            data, key = (top / name).read_bytes(), b"./" + os.fsencode(name)
            assert data[8:] == old[8:]
            assert name not in acknowledged or int(data[:8]) >= int(acknowledged[name]), name
            assert after[key]["inode"][:2] == before[key]["inode"][:2]
            after[key] = before[key]
        assert after == before
        places = first_blocks(sorted(top.glob("*/*")))
    assert_sound(fs, image)
    return places


def test_twenty_power_cuts(tmp_path):
    draw, plan, before, contents, drives = random.Random(1), {}, {}, {}, []
    (tmp_path / "mnt").mkdir()
    for fs, method in METHODS.items():
        with scattered(fs, 512 << 20, files=150) as (scratch, top, paths):
            items = items_of(top, paths, draw)
            plan[fs] = (method, items, items[:50])
            names = [os.fsdecode(item[0]) for item in items[:50]]
            contents[fs] = {name: (top / name).read_bytes() for name in names}
            before[fs] = identity(top)
            scratch.unmount()
            subprocess.run(
                ["cp", "--sparse=always", scratch.image, tmp_path / f"{fs}.img"], check=True
            )
            scratch.mount()
        drives += ["-drive", f"file={tmp_path}/{fs}.img,format=raw,if=virtio"]
    (tmp_path / "plan").write_text(repr(plan))
    layouts = {fs: set() for fs in METHODS}
    with debian_guest(hardware=drives) as guest:
        for _ in range(CUTS):
            cut_the_power(guest, tmp_path, draw.uniform(0, 6))
            for fs in METHODS:
                layouts[fs].add(tuple(check(fs, tmp_path, before[fs], contents[fs])))
    print({fs: len(each) for fs, each in layouts.items()})
    assert all(len(each) > CUTS // 2 for each in layouts.values()), "too few moves were committed"
