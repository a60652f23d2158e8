# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Replayed allocations against the kernel's listing, and against the disk that it wrote."""

import collections
import re
import subprocess

import polars as pl
import pytest

from seekscope.sources.open import open_input
from seekscope.sources.ufs.scan import scan_image
from tests.support.needs import need_tools
from tests.support.ufs import files_by_path

UNIT = 1024  # The block of these ext2fs.
KINDS = {"Regular File": "file", "Directory": "dir", "Symbolic Link": "symlink"}


def allocations(directory):
    with open_input(directory / "write.spool") as capture:
        assert (capture.manifest.lost_events, capture.manifest.skipped) == (0, {})
        return capture.table("allocs")


def units(start, length):
    return range(start // UNIT, (start + length) // UNIT)


class Replay:
    """What a file system holds after some events."""

    def __init__(self, events):
        self.inodes = {}
        self.data = collections.defaultdict(dict)  # By inode, then by logical unit.
        self.indirect = collections.defaultdict(set)
        self.used = set()
        for event in events.iter_rows(named=True):
            getattr(self, event["event"])(**event)

    def inode(self, ino, parent, kind, **_):
        self.inodes[ino] = (parent, kind)

    def free_inode(self, ino, **_):
        for table in (self.inodes, self.data, self.indirect):
            table.pop(ino, None)

    def blocks(self, ino, role, logical, offset, length, **_):
        placed = units(offset, length)
        assert self.used.isdisjoint(placed)
        self.used.update(placed)
        if role == "indirect":
            self.indirect[ino].update(placed)
        else:
            self.data[ino].update(zip(units(logical, length), placed, strict=True))

    move = blocks

    def free_blocks(self, offset, length, **_):
        self.used.difference_update(units(offset, length))

    def holds_only_its_files(self):
        data = (unit for units in self.data.values() for unit in units.values())
        return self.used == set(data).union(*self.indirect.values())


@pytest.mark.parametrize("scenario", ["ufs2", "ufs1", "ext2", "ext4"])
def test_inodes_are_those_that_the_kernel_lists(results, scenario):
    lines = [line.split(maxsplit=3) for line in (results(scenario) / "inodes").open()]
    listed = {int(ino): (int(parent), KINDS[kind.strip()]) for ino, parent, _, kind in lines}
    del listed[3 if scenario.startswith("ufs") else 11]  # .snap or lost+found
    events = allocations(results(scenario))
    assert Replay(events).inodes == listed
    assert events.filter(event="free_inode").height == 1


@pytest.mark.parametrize("scenario", ["ufs2", "ufs1"])
def test_ufs_blocks_are_those_on_the_disk(results, scenario):
    events = allocations(results(scenario))
    replay = Replay(events)
    with scan_image(results(scenario) / "disk") as scan:
        files = files_by_path(scan)
    for file in (file for file in files.values() if file["ino"] > 3):
        data, indirect = {}, set()
        for extent in file["extents"]:
            placed = units(extent["offset"], extent["length"])
            if extent["role"] == "indirect":
                indirect.update(placed)
            else:
                data.update(zip(units(extent["logical"], extent["length"]), placed, strict=True))
        assert (replay.data[file["ino"]], replay.indirect[file["ino"]]) == (data, indirect)
    assert replay.holds_only_its_files()
    moved = set(events.filter(event="move")["ino"])
    assert moved >= {files[name]["ino"] for name in (b"left", b"right", b"growing")}


@pytest.mark.parametrize("scenario", ["ext2", "ext4"])
def test_ext2fs_blocks_are_those_that_debugfs_finds(results, scenario):
    need_tools("debugfs")
    replay = Replay(allocations(results(scenario)))
    requests = "".join(f"blocks <{ino}>\n" for ino in replay.inodes)
    argv = ["debugfs", "-f", "-", results(scenario) / "disk"]
    output = subprocess.run(argv, input=requests, text=True, capture_output=True, check=True).stdout
    found = re.findall(r"blocks <(\d+)>\n([\d ]*)", output)
    assert len(found) == len(replay.inodes) == 15
    for ino, blocks in found:
        data, indirect = replay.data[int(ino)], replay.indirect[int(ino)]
        in_file_order = [int(block) for block in blocks.split() if int(block) not in indirect]
        assert [data[unit] for unit in sorted(data)] == in_file_order
        assert len(blocks.split()) == len(data) + len(indirect)
    assert replay.holds_only_its_files()


def test_names_survive_the_probe(results):
    names = set(allocations(results("ufs2")).filter(pl.col("event") == "inode")["name"])
    assert names >= {b'odd \xff\n\t\x1b[red]\\n"', b"0" * 255, b"link"}
