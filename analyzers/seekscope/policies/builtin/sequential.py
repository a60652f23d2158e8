# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""An older bug of ext2fs: quick to read when new, but it fills the first groups first."""

from seekscope.policies.policy import Inode, Policy


class Sequential(Policy):
    """The first free inode and block, from the start of the disk."""

    def place_directory(self, parent: Inode) -> int:
        return 0

    def place_file(self, parent: Inode) -> int:
        return 0

    def place_blocks(self, file: Inode, count: int) -> tuple[int, int]:
        return file.goal or 0, count
