# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Captures of access patterns whose pictures are known."""

import numpy as np

from seekscope.capture.manifest import Disk, FileSystemInfo, Geometry, Manifest, Segment
from seekscope.capture.reader import Capture
from seekscope.capture.schema import frame

GIB = 1 << 30
MILLISECOND = 1_000_000
GROUP_BYTES = 128 << 20


def manifest(size=2 * GIB, **changes):
    """One ext4 file system that fills one disk."""
    geometry = Geometry(
        groups=size // GROUP_BYTES, group_bytes=GROUP_BYTES, inodes_per_group=8192, first_inode=1
    )
    filesystem = FileSystemInfo(
        type="ext4",
        size=size,
        block_bytes=4096,
        geometry=geometry,
        segments=[Segment(offset=0, length=size, disk=0, disk_offset=0)],
    )
    facts = {"start": 0, "disks": [Disk(name="sda", size=size)], "filesystem": filesystem}
    return Manifest(source="record", probes=["io"], **facts | changes)


def requests(places, **columns):
    """4 KiB reads at these sectors, a millisecond apart."""
    count = len(places)
    usual = {
        "time": np.arange(count) * MILLISECOND,
        "disk": [0] * count,
        "sector": np.asarray(places, np.int64),
        "sectors": [8] * count,
        "op": ["read"] * count,
    }
    return frame("io", usual | columns)


def capture(io=None, name="trace", facts=None, **tables):
    tables = {table: frame(table, columns) for table, columns in tables.items()}
    return Capture.from_tables(
        facts or manifest(), tables | ({} if io is None else {"io": io}), name
    )


def sequential(count=2000):
    return 100_000 + 8 * np.arange(count)


def stride(count=2000):
    """One block in eight."""
    return 100_000 + 64 * np.arange(count)


def scattered(count=2000, size=2 * GIB):
    return 8 * np.random.default_rng(0).integers(0, size // 4096 - 1, count)


def tree_capture(directories, *, traced=True, comm=b"tar", name="tree"):
    """A scan of /mnt, whose one-block files lie a MiB apart, and a trace that reads each."""
    rows = [(None, b"", "dir", 0)]
    for directory, names in directories.items():
        parent = len(rows)
        rows += [(0, directory, "dir", 1), *((parent, name, "file", 2) for name in names)]
    files = dict(zip(("parent", "name", "kind", "depth"), zip(*rows, strict=True), strict=True))
    files |= {"ino": range(1, len(rows) + 1), "size": [4096] * len(rows)}
    regular = [row for row, kind in enumerate(files["kind"]) if kind == "file"]
    count, offsets = len(regular), np.array(regular) << 20
    extents = {
        "file": regular,
        "role": ["data"] * count,
        "logical": [0] * count,
        "offset": offsets,
        "length": [4096] * count,
    }
    io = requests(offsets // 512, comm=[comm] * count) if traced else None
    return capture(io, name, manifest(path="/mnt"), files=files, extents=extents)
