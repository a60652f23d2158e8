# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""FreeBSD's ext2fs with both faults of 2010 fixed. Its two tunables bring them back."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from seekscope.policies.builtin.ffs_dirpref import FfsDirpref
from seekscope.policies.policy import Inode
from seekscope.policies.shape import Shape


class Ext2Fixed(FfsDirpref):
    """ext2fs, fixed: each block follows the one before, or else takes the next free one."""

    keep_goal = 1  # 0 forgets where each file's last block went.
    skip = 1  # A search for a block skips to a wholly free, aligned run of this many.
    # Neither is a setting of a real kernel, so --sweep has no values to try.
    tunables: ClassVar[Mapping[str, Sequence[int]]] = {"keep_goal": (), "skip": ()}
    switches = ("keep_goal",)

    @classmethod
    def adapt(cls, shape: Shape) -> Shape:
        return shape.without_fragments()

    def place_blocks(self, file: Inode, count: int) -> tuple[int, int]:
        volume = self.volume
        goal = file.goal if self.keep_goal else None
        if goal is None:
            goal = volume.start(file.group)
        elif volume.is_free(goal):
            return goal, count
        if self.skip > 1 and (run := volume.find(goal, self.skip, aligned=True)) is not None:
            return run, count if self.keep_goal else 1
        return goal, count
