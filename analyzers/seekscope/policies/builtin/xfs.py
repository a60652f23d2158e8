# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""An approximation of Linux's XFS, from which `fix` predicts a new copy's layout."""

import dataclasses
import itertools

from seekscope.policies.policy import Inode, Policy
from seekscope.policies.shape import Shape
from seekscope.policies.volume import Volume

_INODE_CORE_BYTES = 176


class Xfs(Policy):
    """Linux XFS: each directory in the next group in turn, and inodes among the data."""

    def __init__(self, volume: Volume, seed: int = 0) -> None:
        super().__init__(volume, seed)
        self._rotor = itertools.cycle(range(volume.groups))

    @classmethod
    def adapt(cls, shape: Shape) -> Shape:
        # Inodes come in whole chunks, and may take up a quarter of the space.
        chunks = max(shape.group_bytes // 4 // shape.inode_chunk_bytes, 1)
        return dataclasses.replace(
            shape.without_fragments(),
            inodes_per_group=chunks * shape.inode_chunk_bytes // shape.inode_bytes,
            inode_tables=False,
            indirect_blocks=False,
            inline_directory_bytes=max(shape.inode_bytes - _INODE_CORE_BYTES, 0),
        )

    def place_directory(self, parent: Inode) -> int:
        return next(self._rotor)

    def place_blocks(self, file: Inode, count: int) -> tuple[int, int]:
        # Allocation is delayed, so it looks for a run that holds the whole write.
        goal, _ = super().place_blocks(file, count)
        return self.volume.find(goal, count) or goal, count
