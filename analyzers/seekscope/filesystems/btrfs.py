# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""btrfs. Its extents have logical addresses, and its inodes lie in B-trees."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Literal

from seekscope.filesystems.filesystem import FileSystem


class BtrfsFileSystem(FileSystem):
    """btrfs on Linux."""

    types = scratch_types = ("btrfs",)
    logical_addresses = True
    copies_on_write = True
    slow_timer_options = ("commit=300",)
    kernel_options = ("BTRFS_FS=m", "BTRFS_FS_POSIX_ACL=y")
    relayout_method = "dedupe-each"

    def why_unmatched(self) -> str | None:
        return (
            None if self.addresses.known else "only a scan as root finds where btrfs's chunks lie"
        )

    @property
    def preallocation(self) -> Literal["fallocate"]:
        return "fallocate"

    def defragment_command(self, tree: str) -> str:
        return f"btrfs filesystem defragment -r {tree}"

    def rewrite_command(self, settings: Mapping[str, str]) -> str:
        return "btrfs filesystem defragment -f -t 128M"

    def fsck_command(self, device: str) -> list[str]:
        return ["btrfs", "check", "--readonly", device]

    def mkfs_command(self, device: str, options: Sequence[str] = (), seed: int = 0) -> list[str]:
        # The kernel takes two devices with one UUID for one file system, so it is not seeded.
        return ["mkfs.btrfs", "-q", *options, device]

    @property
    def scratch_mount_options(self) -> list[str]:
        return ["nodiscard"]

    def shared_mkfs_options(self) -> list[str]:
        return ["-U", str(uuid.uuid4())]  # Its probes know a file system by its UUID.
