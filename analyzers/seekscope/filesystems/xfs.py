# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""XFS."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from seekscope.capture.manifest import Geometry
from seekscope.filesystems.filesystem import (
    FileSystem,
    InodeMap,
    ScanFacts,
    seeded_uuids,
    tables_in_groups,
)

_INODES_PER_CLUSTER = 32
_BYTES_PER_INODE = 8192
# XFS steps to the next group for each directory, so smaller groups mean shorter seeks. These bounds
# leave a group room for the log and for long extents.
_MOST_GROUPS = 32
_LEAST_GROUP_BYTES = 256 << 20


class XfsFileSystem(FileSystem):
    """XFS on Linux."""

    types = scratch_types = ("xfs",)
    defragmenting_trims_files = True
    has_inode_tables = False
    syncs_only_its_journal = True
    kernel_options = ("XFS_FS=m", "XFS_POSIX_ACL=y")
    relayout_method = "dedupe"

    @property
    def spreads_directories(self) -> Literal["all"]:
        return "all"

    @property
    def preallocation(self) -> Literal["extent-size"]:
        return "extent-size"

    @property
    def policies(self) -> tuple[str, ...]:
        return ("xfs",)

    def map_inodes(self, facts: ScanFacts, regions: pl.DataFrame) -> InodeMap | None:
        if "group_blocks" not in facts:
            return None
        # An inode's number is its group, then its block in the group, then its slot in the block.
        inode_bytes = facts["inode_bytes"]
        group_bytes = facts["group_blocks"] * facts["block_bytes"]
        geometry = Geometry(
            groups=facts["groups"],
            group_bytes=group_bytes,
            inodes_per_group=1 << (group_bytes // inode_bytes - 1).bit_length(),
            inode_bytes=inode_bytes,
            inode_chunk_bytes=max(_INODES_PER_CLUSTER * inode_bytes, facts["block_bytes"]),
        )
        return InodeMap(geometry, tables_in_groups(geometry), estimated=False)

    def inodes_per_group(self, geometry: Geometry) -> int:
        # The geometry has an inode number for every place that could hold one.
        return min(geometry.inodes_per_group, geometry.group_bytes // _BYTES_PER_INODE)

    def better_groups(self, size: int, groups: int) -> tuple[int, str] | None:
        better = min(_MOST_GROUPS, size // _LEAST_GROUP_BYTES)
        return (better, f"mkfs.xfs -d agcount={better}") if better > groups else None

    def defragment_command(self, tree: str) -> str:
        return f"find -H {tree} -xdev -type f -exec xfs_fsr {{}} +"

    def why_no_relayout(self, *, certain: bool = False) -> str | None:
        if "no_reflink" in self.info.features:
            return "this XFS was made without reflink, which a verified move needs"
        return super().why_no_relayout()

    def fsck_command(self, device: str) -> list[str]:
        return ["xfs_repair", "-n", device]

    def mkfs_command(self, device: str, options: Sequence[str] = (), seed: int = 0) -> list[str]:
        named = any("uuid=" in option for option in options)
        identity = [] if named else ["-m", f"uuid={next(seeded_uuids(seed))}"]
        return ["mkfs.xfs", "-q", *identity, *options, device]

    @property
    def scratch_mount_options(self) -> list[str]:
        return ["nouuid"]  # Scratch file systems with one seed share a UUID.

    def clone_script(self) -> str:
        # xfs_metadump would refuse a mounted device. What is only in the log is lost.
        return 'xfs_db -r -c "metadump -o -a -" "$1" | xfs_mdrestore - "$2" && xfs_repair -fL "$2"'

    def replica_mkfs_options(self, groups: int | None) -> list[str]:
        groups = groups or (self.geometry.groups if self.geometry else None)
        return ["-d", f"agcount={groups}"] if groups else []
