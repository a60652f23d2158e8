# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""ext2, ext3 and ext4: under Linux's ext4 driver, and under FreeBSD's ext2fs."""

import itertools
from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np
import polars as pl

from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import FileSystemInfo, Geometry
from seekscope.filesystems.filesystem import (
    FileSystem,
    InodeMap,
    ScanFacts,
    likely_inodes_per_group,
    seeded_uuids,
    tables_in_groups,
)
from seekscope.filesystems.systems import FREEBSD

_INODE_BYTES = 256
_FLEX_GROUPS = 16
# 65,000 links, less the directory's name and its own ".".
_MOST_SUBDIRECTORIES = 64_998


class _ExtFormat(FileSystem):
    """What the two drivers share: the format on the disk."""

    shares_extents = False
    root_inode = 2

    def fsck_command(self, device: str) -> list[str]:
        return ["e2fsck", "-fn", device]

    def _has_feature(self, feature: str) -> bool:
        """Return whether it has one of ext4's default features. Only root can read the list."""
        return feature in self.info.features if self.info.features else self.name == "ext4"

    @property
    def pools_inode_tables(self) -> bool:
        return self._has_feature("flex_bg")

    def subdirectory_limit(self, seen: int) -> int | None:
        unlimited = self._has_feature("dir_nlink") or seen > _MOST_SUBDIRECTORIES
        return None if unlimited else _MOST_SUBDIRECTORIES

    def map_inodes(self, facts: ScanFacts, regions: pl.DataFrame) -> InodeMap | None:
        if not (self.info.size and facts["inodes"]):
            return None
        # Linux reads ahead in inode tables, and FreeBSD's ext2fs does not.
        blocks_at_once = max(facts.get("inode_readahead_blocks", 0), 1)
        geometry = msgspec.structs.replace(
            self.geometry or _geometry_from_scan(self.info.size, facts, regions),
            inode_chunk_bytes=blocks_at_once * facts["block_bytes"],
        )
        inode_bytes = geometry.inode_bytes or _INODE_BYTES
        tables = regions.filter(label="inodes")
        lengths = tables["length"].to_numpy()
        if lengths.sum() != facts["inodes"] * inode_bytes:
            pooled = _FLEX_GROUPS if self.pools_inode_tables else 1
            return InodeMap(geometry, tables_in_groups(geometry, pooled), estimated=True)
        # The tables, end to end, are one array of inodes.
        starts = np.cumsum(lengths) - lengths
        shifts = tables["offset"].to_numpy() - starts

        def offsets(inos: Integers) -> Integers:
            places = (inos - 1) * inode_bytes
            found: Integers = places + shifts[np.searchsorted(starts, places, side="right") - 1]
            return found

        return InodeMap(geometry, offsets, estimated=False)


class ExtFileSystem(_ExtFormat):
    """ext2, ext3 or ext4 on Linux."""

    types = scratch_types = ("ext2", "ext3", "ext4")
    lists_in_hash_order = True
    relayout_method = "exchange"
    slow_timer_options = ("commit=300",)
    kernel_options = ("EXT4_FS=m", "EXT4_USE_FOR_EXT2=y", "EXT4_FS_POSIX_ACL=y")

    @property
    def preallocation(self) -> Literal["fallocate"] | None:
        return "fallocate" if self.name == "ext4" else None

    @property
    def hides_indirect_blocks(self) -> bool:
        return self.name != "ext4"

    @property
    def policies(self) -> tuple[str, ...]:
        return ("ext4",) if self.pools_inode_tables else ("ext3",)

    def defragment_command(self, tree: str) -> str | None:
        return f"e4defrag {tree}" if self.name == "ext4" else None

    def why_no_relayout(self, *, certain: bool = False) -> str | None:
        features, options = self.info.features, self.info.options
        unsafe = "so a crash during a move could lose data"
        reasons = {
            "its superblock cannot be read, to check its features": certain and not features,
            "its files have no extents to exchange": not self._has_feature("extent"),
            f"it has no journal, {unsafe}": not self._has_feature("has_journal"),
            f"its fast_commit may miss an exchange, {unsafe}": "fast_commit" in features,
            f"it is mounted with data=writeback, {unsafe}": "data=writeback" in options,
            "ext4 exchanges no extents with data=journal": "data=journal" in options,
            "ext4 exchanges no extents with bigalloc": "bigalloc" in features,
        }
        return next((text for text, holds in reasons.items() if holds), super().why_no_relayout())

    @property
    def driver(self) -> str:
        return "ext4"

    def mkfs_command(self, device: str, options: Sequence[str] = (), seed: int = 0) -> list[str]:
        # The hash seed decides readdir order and the group of each top-level directory. mke2fs
        # keeps only its last -E, and picks 1 KiB blocks for a small device.
        identity, hash_seed = itertools.islice(seeded_uuids(seed), 2)
        plain, extended = _split_extended(options)
        ours = [f"hash_seed={hash_seed}", "lazy_itable_init=0", "lazy_journal_init=0"]
        defaults = ["-q", "-b", "4096", "-U", str(identity)]
        return [f"mkfs.{self.name}", *defaults, "-E", ",".join(ours + extended), *plain, device]

    @property
    def scratch_mount_options(self) -> list[str]:
        return ["noinit_itable"]

    @property
    def newer_scratch_mount_options(self) -> list[str]:
        # Since Linux 5.13, 21175ca434c5 ("ext4: make prefetch_block_bitmaps default"). Before
        # that, bitmaps were prefetched only on request.
        return ["no_prefetch_block_bitmaps"]

    def replica_mkfs_options(self, groups: int | None) -> list[str]:
        if not self.geometry:
            return []
        bytes_per_inode = self.geometry.group_bytes // self.geometry.inodes_per_group
        return [
            *("-b", str(self.block_bytes), "-I", str(self.geometry.inode_bytes or _INODE_BYTES)),
            *("-i", str(max(bytes_per_inode, self.block_bytes))),
            *(() if self.pools_inode_tables else ("-O", "^flex_bg")),
        ]

    def clone_script(self) -> str:
        # A clone would look for the original's journal. e2fsck gives 1 if it has repaired.
        return """
            if dumpe2fs -h "$1" 2>/dev/null | grep -q '^Journal UUID'; then
                echo "its journal is on another device" >&2; exit 1
            fi
            e2image -rf "$1" "$2" && { e2fsck -fy "$2" || [ $? = 1 ]; }"""

    def subdirectory_limit_with(self, mkfs_options: Sequence[str]) -> int | None:
        features = {*",".join(word.removeprefix("-O") for word in mkfs_options).split(",")}
        lifted = self.name == "ext4" or "dir_nlink" in features
        turned_off = features & {"^dir_nlink", "^dir_index"}
        return None if lifted and not turned_off else _MOST_SUBDIRECTORIES


class Ext2fsFileSystem(_ExtFormat):
    """Any of the three on FreeBSD, whose driver descends from UFS."""

    types = scratch_types = ("ext2fs",)
    usual_system = FREEBSD

    @property
    def stats_entries_before_descending(self) -> bool:
        return True

    @property
    def metadata_mode(self) -> str:
        return "normal"

    @property
    def policies(self) -> tuple[str, ...]:
        return ("ext2-fixed",)

    def mkfs_command(self, device: str, options: Sequence[str] = (), seed: int = 0) -> list[str]:
        return ExtFileSystem(FileSystemInfo(type="ext2"), self.host).mkfs_command(
            device, options, seed
        )


def _geometry_from_scan(size: int, facts: ScanFacts, regions: pl.DataFrame) -> Geometry:
    """Return the geometry for a user who cannot read the superblock.

    Each group has one inode bitmap, and group 1 starts with a copy of the superblock.
    """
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
        inodes_per_group=likely_inodes_per_group(facts["inodes"], groups, 8),
        first_inode=1,
        first_offset=first_offset,
        inode_bytes=totals.get("inodes", 0) // facts["inodes"] or _INODE_BYTES,
    )


def _split_extended(options: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return mke2fs's ordinary options, and the arguments of its -E options."""
    plain, extended = [], []
    words = iter(options)
    for word in words:
        if word.startswith("-E"):
            extended.append(word[2:] or next(words, ""))
        else:
            plain.append(word)
    return plain, extended
