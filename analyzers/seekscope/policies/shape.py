# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The file system that a workload is replayed on: its size, groups, blocks and starting fill."""

import dataclasses
from dataclasses import dataclass
from typing import Self

from seekscope.base.errors import SeekscopeError
from seekscope.base.units import SECTOR, format_bytes
from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import Manifest
from seekscope.filesystems.known import filesystem_of

__all__ = ["Shape", "shape_of"]

_MAX_GROUPS = 1 << 22
_MAX_BYTES = 1 << 56
# A copy of the superblock, then the group's bitmaps.
_HEADER_BLOCKS = 2


@dataclass(frozen=True, kw_only=True)
class Shape:
    """A geometry. The defaults are those of FreeBSD's newfs on 16 GiB."""

    # The file system's type if FreeBSD's tools read it, so that a replay is walked in their order.
    type: str = "model"
    size: int = 16 << 30
    group_bytes: int = 20007 * 32768
    inodes_per_group: int = 80128
    block_bytes: int = 32768
    fragment_bytes: int = 4096
    inode_bytes: int = 256
    inode_chunk_bytes: int = 32768  # How much of an inode table is read at once.
    fill: float = 0.0  # The share of every group's blocks and inodes that other files hold.
    metaspace: int = 0  # Bytes at the start of a group's data that FFS keeps for directories.
    flex: int = 1  # How many groups pool their inode tables and act as one, as on ext4.
    inode_tables: bool = True  # False: chunks of inodes are allocated among the data, as on XFS.
    indirect_blocks: bool = True  # False: files are mapped by extents.
    inline_directory_bytes: int = 0  # A directory of up to this size lies in its inode.
    disk_bytes: int = 0  # The size of the disk, if larger than the file system.
    disk_offset: int = 0
    # The real free space, in place of a solid `fill`: the starts and ends of its runs, in order.
    free: tuple[Integers, Integers] | None = dataclasses.field(default=None, compare=False)

    def __post_init__(self) -> None:
        if problem := self._problem():
            raise SeekscopeError(f"impossible geometry: {problem}", "Correct the geometry flags.")

    def _problem(self) -> str | None:
        block, fragment = self.block_bytes, self.fragment_bytes
        if not SECTOR <= block <= 1 << 20 or block.bit_count() != 1:
            return "the block size must be a power of two from 512 bytes to 1 MiB"
        if fragment < SECTOR or block / fragment not in (1, 2, 4, 8):
            return "a block must hold 1, 2, 4 or 8 fragments of at least 512 bytes"
        if not 0 <= self.fill < 1:
            return "the fill must be at least 0% and below 100%"
        if self.inodes_per_group < 1:
            return "a group needs at least one inode"
        if self.size > _MAX_BYTES:
            return f"the file system is larger than {format_bytes(_MAX_BYTES)}"
        if min(self.size, self.group_bytes) // block <= self.metadata_blocks // self.flex:
            return "a group has no room for data after its inodes"
        if self.groups > _MAX_GROUPS:
            return f"there are more than {_MAX_GROUPS:,} groups"
        return None

    @property
    def groups(self) -> int:
        """How many groups there are. The last may be short."""
        return -(-self.size // self.group_bytes)

    @property
    def table_offset(self) -> int:
        """Where the inode table starts in a group, or in a pool of `flex` groups."""
        return _HEADER_BLOCKS * self.flex * self.block_bytes

    @property
    def metadata_blocks(self) -> int:
        """How many blocks come before the data in a group, or in a pool of `flex` groups."""
        table = self.inodes_per_group * self.inode_bytes if self.inode_tables else 0
        return (_HEADER_BLOCKS + -(-table // self.block_bytes)) * self.flex

    def without_fragments(self) -> Self:
        """Return this geometry with no fragments: its blocks get the fragments' size."""
        return dataclasses.replace(self, block_bytes=self.fragment_bytes)

    def changed(
        self,
        *,
        size: int | None = None,
        groups: int | None = None,
        block_bytes: int | None = None,
        fragment_bytes: int | None = None,
        inodes_per_group: int | None = None,
        fill: float | None = None,
    ) -> Self:
        """Return a copy with the given values. Inodes and fragments scale with what holds them.

        Any of them makes it another file system, without the real free space.
        """
        given = (size, groups, block_bytes, fragment_bytes, inodes_per_group, fill)
        size = self.size if size is None else size
        block = self.block_bytes if block_bytes is None else block_bytes
        if fragment_bytes is None:
            fragment_bytes = max(block * self.fragment_bytes // self.block_bytes, SECTOR)
        group_bytes = min(self.group_bytes, size) if groups is None else -(-size // groups)
        group_bytes += -group_bytes % max(block, 1)
        if inodes_per_group is None:
            inodes_per_group = max(self.inodes_per_group * group_bytes // self.group_bytes, 1)
        return dataclasses.replace(
            self,
            size=size,
            group_bytes=group_bytes,
            inodes_per_group=inodes_per_group,
            block_bytes=block,
            fragment_bytes=fragment_bytes,
            fill=self.fill if fill is None else fill,
            free=self.free if all(value is None for value in given) else None,
            metaspace=self.metaspace * group_bytes // self.group_bytes,
        )


def shape_of(manifest: Manifest, own_bytes: int = 0) -> Shape:
    """Return the geometry that `manifest` records, with defaults for what it lacks.

    The fill is what other files take up: the used space less the workload's `own_bytes`.
    """
    filesystem = filesystem_of(manifest)
    info, block = filesystem.info, filesystem.block_bytes
    if not info.size:
        return Shape()
    if filesystem.has_records:  # A record is no unit of allocation.
        block = filesystem.fragment_bytes
    shape = Shape().changed(
        size=info.size, block_bytes=block, fragment_bytes=filesystem.fragment_bytes
    )
    segments = filesystem.addresses.segments
    if geometry := filesystem.geometry:
        # statfs leaves out the metadata, so the groups reach beyond the size that it gives.
        device_bytes = max((segment.offset + segment.length for segment in segments), default=0)
        all_groups_bytes = geometry.groups * geometry.group_bytes
        shape = dataclasses.replace(
            shape,
            size=min(device_bytes, all_groups_bytes)
            if device_bytes >= info.size
            else all_groups_bytes,
            group_bytes=max(geometry.group_bytes // block, 1) * block,
            inodes_per_group=filesystem.inodes_per_group(geometry),
            inode_bytes=geometry.inode_bytes or shape.inode_bytes,
            inode_chunk_bytes=geometry.inode_chunk_bytes or block,
        )
    shape = dataclasses.replace(
        shape,
        type=filesystem.name if filesystem.stats_entries_before_descending else shape.type,
        fill=_fill(shape, info.free, own_bytes),
        metaspace=int(shape.group_bytes * filesystem.metaspace_share),
    )
    if len(segments) != 1:
        return shape
    disk_bytes = manifest.disks[segments[0].disk].size or 0
    return dataclasses.replace(shape, disk_bytes=disk_bytes, disk_offset=segments[0].disk_offset)


def _fill(shape: Shape, free: int | None, own_bytes: int) -> float:
    """Return the share of the data space that other files use, up to 99%."""
    room = shape.size - shape.groups * shape.metadata_blocks * shape.block_bytes
    if free is None or room <= 0:
        return 0.0
    return min(max(1 - (free + own_bytes) / room, 0.0), 0.99)
