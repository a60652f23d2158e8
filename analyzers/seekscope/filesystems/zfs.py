# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""ZFS. An offset is that of a block pointer, plus VDEV_BYTES times the ID of its vdev."""

from collections.abc import Mapping, Sequence

from seekscope.filesystems.filesystem import FileSystem
from seekscope.filesystems.systems import FREEBSD

VDEV_BYTES = 1 << 50
MAX_VDEVS = 1 << 11


class ZfsFileSystem(FileSystem):
    """OpenZFS, on FreeBSD or Linux."""

    types = scratch_types = ("zfs",)
    logical_addresses = True
    copies_on_write = True
    has_records = True
    is_pooled = True
    never_overwrites = True
    is_scanned_by_zdb = True
    lists_in_hash_order = True
    prefetches_inodes = True
    relayout_method = "rewrite"

    @property
    def stats_entries_before_descending(self) -> bool:
        return self.system is FREEBSD

    def why_unmapped(self) -> str:
        # It has no FIEMAP, and its answer to FIOBMAP2 is not an address.
        return "it is on zfs, where only zdb tells where blocks are"

    def why_unmatched(self) -> str | None:
        if self.addresses.known:
            return None
        return "the places of the pool's blocks take root, and no dRAID, expanded or removed vdev"

    def rewrite_command(self, settings: Mapping[str, str]) -> str | None:
        return "zfs rewrite" if "zfs.rewrite" in settings else None

    def fsck_command(self, device: str) -> list[str]:
        return ["check_pool"]  # This and the next two are functions of bench's scripts.

    def mkfs_command(self, device: str, options: Sequence[str] = (), seed: int = 0) -> list[str]:
        return ["make_pool", *options]

    def mount_commands(
        self, device: str, path: str, options: Sequence[str] = ()
    ) -> list[list[str]]:
        return [["mount_pool", ",".join(["rw", *options])]]
