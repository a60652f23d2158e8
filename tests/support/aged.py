# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Scattered trees to re-lay, and checks of them that use none of the product's code."""

import contextlib
import itertools
import os
import random
import re
import subprocess

from seekscope.lab.scratch import scratch_filesystem
from tests.support.awkward import snapshot

METHODS = {"ext4": "exchange", "xfs": "dedupe", "btrfs": "dedupe-each"}
FILE_SYSTEMS = list(METHODS)
_FSCK = {"ext4": ["e2fsck", "-fn"], "xfs": ["xfs_repair", "-n"], "btrfs": ["btrfs", "check"]}


def scatter(top, files=300, most_bytes=40_000):
    """Write files in no order, among others that are then removed. Return their paths."""
    draw = random.Random(1)
    paths = [top / f"d{number % 7}" / f"f{number:04}" for number in range(files)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    others = []
    for number, path in enumerate(draw.sample(paths, files)):
        path.write_bytes(draw.randbytes(draw.randint(3000, most_bytes)))
        if number % 5 == 0:
            others.append(top / f"other{number}")
            others[-1].write_bytes(bytes(60_000))
    sync(top)
    for other in others:
        other.unlink()
    sync(top)
    return paths


def sync(path):
    subprocess.run(["sync", "-f", path], check=True)


@contextlib.contextmanager
def scattered(fs, size=1 << 30, files=300, **settings):
    """Yield a scratch file system, its scattered tree, and the tree's files."""
    with scratch_filesystem(fs, size, **settings) as scratch:
        yield scratch, scratch.path / "tree", scatter(scratch.path / "tree", files)


def identity(top):
    """All that must not change: a copy's snapshot, and inode numbers, links and change times."""
    entries = snapshot(top, atimes=True)
    for name, entry in entries.items():
        if entry != "mount point":
            status = os.lstat(os.path.join(os.fsencode(top), name))
            entry["inode"] = (status.st_ino, status.st_nlink, status.st_ctime_ns)
    return entries


def items_of(top, paths, draw):
    """Whole files in a random order, which is always worth moving into."""
    return [
        (os.fsencode(path.relative_to(top)), status.st_ino, status.st_size, 0, status.st_size)
        for path in draw.sample(paths, len(paths))
        for status in [path.stat()]
    ]


def first_blocks(paths):
    """Where filefrag says that each file starts."""
    listed = subprocess.check_output(["filefrag", "-v", *paths], text=True, errors="replace")
    return [int(block) for block in re.findall(r"(?m)^ +0: +\d+\.\. +\d+: +(\d+)\.\.", listed)]


def steps_back(paths):
    blocks = first_blocks(paths)
    assert len(blocks) == len(paths)
    return sum(after < before for before, after in itertools.pairwise(blocks))


def in_walk_order(top):
    listed = subprocess.check_output(
        ["find", top, "-xdev", "-type", "f", "-name", "f0*", "-print0"]
    )
    return listed.split(b"\0")[:-1]


def assert_sound(fs, device):
    """fsck finds nothing to repair on the unmounted `device`."""
    done = subprocess.run([*_FSCK[fs], device], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def check_filesystem(scratch):
    scratch.unmount()
    assert_sound(scratch.fs, scratch.device)
    scratch.mount()
