# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Captures of access patterns whose pictures are known."""

import numpy as np

from seekscope.capture.manifest import Disk, FileSystem, Geometry, Manifest, Segment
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
    filesystem = FileSystem(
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
