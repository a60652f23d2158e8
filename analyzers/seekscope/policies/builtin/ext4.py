# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A sketch of Linux's ext4 as mkfs makes it, from which `fix` predicts a new copy's layout."""

import dataclasses

from seekscope.policies.policy import Inode, Policy
from seekscope.policies.shape import Shape

__all__ = ["Ext4"]

_FLEX_GROUPS = 16


class Ext4(Policy):
    """Linux ext4: groups pooled in sixteens; only the top level and chattr +T spread."""

    @classmethod
    def adapt(cls, shape: Shape) -> Shape:
        flex = min(_FLEX_GROUPS, shape.groups)
        return dataclasses.replace(shape.without_fragments(), flex=flex, indirect_blocks=False)

    def place_directory(self, parent: Inode) -> int:
        if parent.depth == 0 or parent.top:
            return self.emptiest_group(self.random.randrange(self.volume.groups))
        return parent.group

    def place_blocks(self, file: Inode, count: int) -> tuple[int, int]:
        volume = self.volume
        if file.goal is not None and not file.is_dir:
            return file.goal, count
        # The first group's worth of a pool is left to directories.
        flex = volume.shape.flex
        kept = 0 if file.is_dir or flex == 1 else volume.blocks_per_group // flex
        return volume.start(file.group) + kept, count
