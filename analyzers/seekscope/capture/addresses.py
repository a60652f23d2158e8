# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Between the address spaces of a capture: inodes, groups, file-system offsets and disks."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.capture.manifest import FileSystemInfo, Geometry

Integers = NDArray[np.int64]


def group_of_inode(geometry: Geometry, ino: pl.Expr) -> pl.Expr:
    """The group that holds each inode."""
    return ((ino - geometry.first_inode) // geometry.inodes_per_group).cast(pl.Int64)


def group_of_offset(geometry: Geometry, offset: pl.Expr) -> pl.Expr:
    """The group that holds each file-system offset."""
    return ((offset - geometry.first_offset) // geometry.group_bytes).clip(lower_bound=0)


def to_disk(filesystem: FileSystemInfo, offsets: Integers) -> tuple[Integers, Integers]:
    """Return the disk, and the byte address on it, of each offset.

    Where the mapping is unknown, the file system stands for the whole of disk 0.
    """
    if not filesystem.segments:
        return np.zeros_like(offsets), offsets
    segments = sorted(filesystem.segments, key=lambda segment: segment.offset)
    starts = np.array([segment.offset for segment in segments])
    index = np.maximum(np.searchsorted(starts, offsets, side="right") - 1, 0)
    disks = np.array([segment.disk for segment in segments])
    shifts = np.array([segment.disk_offset - segment.offset for segment in segments])
    return disks[index], offsets + shifts[index]


def to_filesystem(filesystem: FileSystemInfo, disks: Integers, addresses: Integers) -> Integers:
    """Return the offset of each byte address on a disk, or -1 if it is not in this file system."""
    offsets = np.full_like(addresses, -1)
    for segment in filesystem.segments:
        within = addresses - segment.disk_offset
        inside = (disks == segment.disk) & (within >= 0) & (within < segment.length)
        offsets[inside] = within[inside] + segment.offset
    return offsets
