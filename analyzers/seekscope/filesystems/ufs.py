# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""FreeBSD's UFS1 and UFS2."""

import re
from collections.abc import Sequence
from typing import Literal

import polars as pl

from seekscope.capture.manifest import Geometry
from seekscope.filesystems.filesystem import (
    FileSystem,
    InodeMap,
    ScanFacts,
    likely_inodes_per_group,
    tables_in_groups,
)
from seekscope.filesystems.systems import FREEBSD

_INODE_BYTES = 256
_UNCOUNTED_INODES = 2  # statfs leaves out the two inodes below the root.
# newfs makes a group as large as one block of bitmaps can describe. A fragment takes 1 5/8 bits
# there: its own, half an inode's and an eighth of a cluster's. The header takes the rest.
_FRAGMENTS_PER_BITMAP_BYTE = 39 / 8
_LEAST_GROUPS = 4
# The limits on links, less a directory's name and its own ".".
_OLD_MOST_SUBDIRECTORIES, _MOST_SUBDIRECTORIES = 32_765, 65_498


class UfsFileSystem(FileSystem):
    """UFS, mounted on FreeBSD or read from an image."""

    types = scratch_types = ("ufs",)
    usual_system = FREEBSD
    shares_extents = False
    root_inode = 2
    metaspace_share = 0.04  # newfs's default for tunefs -k.

    @property
    def stats_entries_before_descending(self) -> bool:
        return True

    @property
    def _release(self) -> tuple[int, ...]:
        """The kernel's major and minor version, or () for an image, which does not say."""
        return tuple(map(int, re.findall(r"\d{1,9}", self.host.kernel or "")[:2]))

    @property
    def spreads_directories(self) -> Literal["top-level", "shallow"]:
        return "top-level" if () < self._release <= (13, 2) else "shallow"

    @property
    def metadata_mode(self) -> str:
        words = [*self.info.features, *self.info.options]
        return "soft-updates" if any("soft-updates" in word for word in words) else "normal"

    @property
    def lacks_soft_updates(self) -> bool:
        words = {*self.info.features, *self.info.options}
        needless = self.metadata_mode == "soft-updates" or words & {"asynchronous", "gjournal"}
        return bool(words) and not needless

    @property
    def policies(self) -> tuple[str, ...]:
        return ("ffs-dirpref", "ffs-depth", "ffs-old")

    def map_inodes(self, facts: ScanFacts, regions: pl.DataFrame) -> InodeMap | None:
        if not (self.info.size and facts["inodes"]):
            return None
        geometry = self.geometry or self._likely_geometry(self.info.size, facts)
        return InodeMap(geometry, tables_in_groups(geometry), estimated=self.geometry is None)

    def _likely_geometry(self, size: int, facts: ScanFacts) -> Geometry:
        fragment = facts["block_bytes"]  # As statfs calls it.
        block = self.info.block_bytes or 8 * fragment
        inodes = facts["inodes"] + _UNCOUNTED_INODES
        likely = _default_groups(size, block, fragment)
        per_group = likely_inodes_per_group(inodes, likely, block // _INODE_BYTES)
        groups = -(-inodes // per_group)
        return Geometry(
            groups=groups,
            group_bytes=-(-size // groups),
            inodes_per_group=per_group,
            inode_bytes=_INODE_BYTES,
            inode_chunk_bytes=block,
        )

    def subdirectory_limit(self, seen: int) -> int:
        # The limit is the kernel's, and no feature shows it. Commit 35a301555bff raised it, for
        # FreeBSD 13.3 and 14.1.
        release = self._release
        raised = (13, 3) <= release < (14,) or release >= (14, 1) or seen > _OLD_MOST_SUBDIRECTORIES
        return _MOST_SUBDIRECTORIES if raised else _OLD_MOST_SUBDIRECTORIES

    def better_groups(self, size: int, groups: int) -> tuple[int, str] | None:
        default = _default_groups(size, self.block_bytes, self.fragment_bytes)
        return (default, "newfs, without -c") if default < groups * 0.8 else None

    def fsck_command(self, device: str) -> list[str]:
        return ["check_ufs"]  # A function of bench's health.sh.

    def mkfs_command(self, device: str, options: Sequence[str] = (), seed: int = 0) -> list[str]:
        return ["newfs", *options, device]


def _default_groups(size: int, block_bytes: int, fragment_bytes: int) -> int:
    group_bytes = max(int(block_bytes * _FRAGMENTS_PER_BITMAP_BYTE), 1) * fragment_bytes
    return max(-(-size // group_bytes), _LEAST_GROUPS)
