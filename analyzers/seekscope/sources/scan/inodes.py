# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Where each inode lies, which no call tells: it follows from the file system's geometry."""

import dataclasses
from collections.abc import Callable, Mapping

import msgspec
import numpy as np
import polars as pl

from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import FileSystemInfo, Geometry

Facts = Mapping[str, int]

_EXT_INODE_BYTES = 256
_EXT4_FLEX_GROUPS = 16
_XFS_CLUSTER_INODES = 32
_UFS_INODE_BYTES = 256
_UFS_FIRST_FILE = 2  # statfs leaves out the two inodes below the root.


@dataclasses.dataclass(frozen=True)
class InodeMap:
    """A geometry, and a function from inode numbers to their offsets."""

    geometry: Geometry
    offsets: Callable[[Integers], Integers]
    estimated: bool


def map_inodes(filesystem: FileSystemInfo, facts: Facts, regions: pl.DataFrame) -> InodeMap | None:
    """Return the best map that the scan allows, or None where inodes have no fixed place."""
    if "group_blocks" in facts:
        return _xfs(facts)
    if not filesystem.size or not facts["inodes"]:
        return None
    if filesystem.type.startswith("ext"):
        return _ext(filesystem, filesystem.size, facts, regions)
    if filesystem.type == "ufs":
        return _ufs(filesystem, filesystem.size, facts)
    return None


def _xfs(facts: Facts) -> InodeMap:
    # An inode's number is its group, then its block in the group, then its slot in the block.
    inode_bytes = facts["inode_bytes"]
    group_bytes = facts["group_blocks"] * facts["block_bytes"]
    numbers = 1 << (group_bytes // inode_bytes - 1).bit_length()
    geometry = Geometry(
        groups=facts["groups"],
        group_bytes=group_bytes,
        inodes_per_group=numbers,
        inode_bytes=inode_bytes,
        inode_chunk_bytes=max(_XFS_CLUSTER_INODES * inode_bytes, facts["block_bytes"]),
    )
    return InodeMap(geometry, _in_groups(geometry), estimated=False)


def _ext(filesystem: FileSystemInfo, size: int, facts: Facts, regions: pl.DataFrame) -> InodeMap:
    block = facts["block_bytes"]
    tables = regions.filter(label="inodes")
    lengths = tables["length"].to_numpy()
    # Linux reads ahead in inode tables, and FreeBSD's ext2fs does not.
    ahead = facts.get("inode_readahead_blocks", 0)
    geometry = msgspec.structs.replace(
        filesystem.geometry or _ext_geometry(size, facts, regions),
        inode_chunk_bytes=max(ahead, 1) * block,
    )
    inode_bytes = geometry.inode_bytes or _EXT_INODE_BYTES
    if lengths.sum() != facts["inodes"] * inode_bytes:
        flex = (
            "flex_bg" in filesystem.features if filesystem.features else filesystem.type == "ext4"
        )
        packed = _EXT4_FLEX_GROUPS if flex else 1
        return InodeMap(geometry, _in_groups(geometry, packed), estimated=True)

    # The tables, end to end, are one array of inodes.
    starts = np.cumsum(lengths) - lengths
    shifts = tables["offset"].to_numpy() - starts

    def offsets(inos: Integers) -> Integers:
        places = (inos - 1) * inode_bytes
        found: Integers = places + shifts[np.searchsorted(starts, places, side="right") - 1]
        return found

    return InodeMap(geometry, offsets, estimated=False)


def _ext_geometry(size: int, facts: Facts, regions: pl.DataFrame) -> Geometry:
    # Without the superblock: each group has one inode bitmap, and group 1 a copy of the superblock.
    block = facts["block_bytes"]
    first_offset = block if block == 1024 else 0
    totals = dict(regions.group_by("label").agg(pl.col("length").sum()).iter_rows())
    group_bytes = 8 * block * block
    groups = totals.get("inode bitmap", 0) // block or -(-(size - first_offset) // group_bytes)
    copies = regions.filter(label="superblock")["offset"]
    if len(copies) > 1:
        group_bytes = copies[1] - first_offset
    return Geometry(
        groups=groups,
        group_bytes=group_bytes,
        inodes_per_group=_inodes_per_group(facts["inodes"], groups, 8),
        first_inode=1,
        first_offset=first_offset,
        inode_bytes=totals.get("inodes", 0) // facts["inodes"] or _EXT_INODE_BYTES,
    )


def _ufs(filesystem: FileSystemInfo, size: int, facts: Facts) -> InodeMap:
    geometry = filesystem.geometry
    if geometry is None:
        # newfs makes groups as large as one block can describe, and at least four of them.
        block = filesystem.block_bytes or 8 * facts["block_bytes"]
        inodes = facts["inodes"] + _UFS_FIRST_FILE
        likely = max(4, -(-size // (facts["block_bytes"] * block * 39 // 8)))
        per_group = _inodes_per_group(inodes, likely, block // _UFS_INODE_BYTES)
        groups = -(-inodes // per_group)
        geometry = Geometry(
            groups=groups,
            group_bytes=-(-size // groups),
            inodes_per_group=per_group,
            inode_bytes=_UFS_INODE_BYTES,
            inode_chunk_bytes=block,
        )
    return InodeMap(geometry, _in_groups(geometry), estimated=filesystem.geometry is None)


def _inodes_per_group(inodes: int, likely_groups: int, multiple: int) -> int:
    # Groups have equal numbers of inodes, so the true count is a divisor near the likely one.
    nearby = range(max(1, likely_groups * 3 // 4), likely_groups * 4 // 3 + 2)
    fitting = [groups for groups in nearby if inodes % (groups * multiple) == 0]
    groups = min(fitting, key=lambda groups: abs(groups - likely_groups), default=likely_groups)
    return -(-inodes // groups)


def _in_groups(geometry: Geometry, packed: int = 1) -> Callable[[Integers], Integers]:
    # The tables of each `packed` groups lie together at the start of the first.
    def offsets(inos: Integers) -> Integers:
        pack, slot = np.divmod(inos - geometry.first_inode, geometry.inodes_per_group * packed)
        start = geometry.first_offset + pack * packed * geometry.group_bytes
        found: Integers = start + slot * (geometry.inode_bytes or _EXT_INODE_BYTES)
        return found

    return offsets
