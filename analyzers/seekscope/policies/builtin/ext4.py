# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""An approximation of Linux's default ext4, from which `fix` predicts a new copy's layout."""

import dataclasses

from seekscope.policies.policy import Inode, Policy
from seekscope.policies.shape import Shape
from seekscope.policies.volume import Volume

_FLEX_GROUPS = 16
# Small files share preallocated runs. These are ext4's mb_stream_req and mb_group_prealloc.
_SMALL_BLOCKS = 16
_RUN_BLOCKS = 512


class Ext4(Policy):
    """Linux ext4: groups pooled in sixteens; only the top level and chattr +T spread."""

    def __init__(self, volume: Volume, seed: int = 0) -> None:
        super().__init__(volume, seed)
        # By group, the next block and the end of the current run of small files.
        self._runs: dict[int, tuple[int, int]] = {}

    @classmethod
    def adapt(cls, shape: Shape) -> Shape:
        flex = min(_FLEX_GROUPS, shape.groups)
        return dataclasses.replace(shape.without_fragments(), flex=flex, indirect_blocks=False)

    def place_directory(self, parent: Inode) -> int:
        if parent.depth == 0 or parent.top:
            return self.emptiest_group(self.random.randrange(self.volume.groups))
        return parent.group

    def place_blocks(self, file: Inode, count: int) -> tuple[int, int]:
        volume, group = self.volume, file.group
        if file.is_dir and volume.shape.flex > 1:
            return volume.start(group), count
        if file.goal is not None and not file.is_dir:
            return file.goal, count
        # The first group's worth of a pool is left to directories.
        reserved = volume.blocks_per_group // volume.shape.flex if volume.shape.flex > 1 else 0
        cursor, end = self._runs.get(group, (volume.start(group) + reserved,) * 2)
        if file.is_dir or file.size > _SMALL_BLOCKS * volume.shape.block_bytes:
            return volume.find(end, count) or end, count
        if cursor + count > end:
            cursor, end = self._next_run(end, count)
        self._runs[group] = cursor + count, end
        return cursor, count

    def _next_run(self, goal: int, least: int) -> tuple[int, int]:
        """Return the start and end of a run for small files: a whole one, or the best there is."""
        blocks = _RUN_BLOCKS
        while (start := self.volume.find(goal, blocks)) is None and blocks > least:
            blocks = max(blocks // 2, least)
        return (goal, goal + least) if start is None else (start, start + blocks)
