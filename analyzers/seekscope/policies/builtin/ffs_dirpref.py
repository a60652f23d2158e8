# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Grigoriy Orlov's policy of 2001, which FreeBSD kept until release 13."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from seekscope.policies.builtin._ffs import Ffs
from seekscope.policies.policy import Inode, first_from
from seekscope.policies.volume import Volume

# A group has room while it has this share of the average group's free blocks and inodes.
_ROOM = 0.75


class FfsDirpref(Ffs):
    """FFS from 2001: a directory stays with its parent while the group has room."""

    avgfilesize = 16384  # tunefs -f
    avgfpdir = 64  # tunefs -s
    tunables: ClassVar[Mapping[str, Sequence[int]]] = {
        "avgfilesize": (1 << 10, 1 << 14, 1 << 18, 1 << 22),
        "avgfpdir": (1, 8, 64, 512, 4096),
        **Ffs.tunables,
    }

    def __init__(self, volume: Volume, seed: int = 0) -> None:
        super().__init__(volume, seed)
        # Per group, how many directories are still waiting for their files.
        self.contigdirs = np.zeros(volume.groups, np.int64)

    def place_directory(self, parent: Inode) -> int:
        group = self.choose_group(parent)
        self.contigdirs[group] += 1
        return group

    def place_file(self, parent: Inode) -> int:
        if self.contigdirs[parent.group]:
            self.contigdirs[parent.group] -= 1
        return parent.group

    def choose_group(self, parent: Inode) -> int:
        """Return a new directory's group: the top level spreads, and the rest stay together."""
        if parent.depth == 0:
            return self.emptiest_group(self.random.randrange(self.volume.groups))
        return self.group_with_room(parent.group, self.volume.inodes_per_group // 16)

    def maxcontigdirs(self) -> int:
        """Return how many empty directories an average group can take and still fit their files."""
        volume = self.volume
        free_bytes = volume.total_free_blocks * volume.shape.block_bytes // volume.groups
        by_bytes = free_bytes // (self.avgfilesize * self.avgfpdir)
        return max(min(by_bytes, volume.inodes_per_group // self.avgfpdir), 1)

    def group_with_room(self, wanted: int, extra_dirs: int) -> int:
        """Return the first group from `wanted` on that has room for another directory.

        It must also have fewer directories than the average plus `extra_dirs`.
        """
        volume = self.volume
        most_dirs = volume.total_dirs // volume.groups + extra_dirs
        least_inodes = _ROOM * volume.total_free_inodes / volume.groups
        least_blocks = _ROOM * volume.total_free_blocks / volume.groups
        most_waiting = self.maxcontigdirs()
        # Most calls end here, and one group is much quicker to test than all.
        if (
            volume.dirs[wanted] < most_dirs
            and volume.free_inodes[wanted] >= least_inodes
            and volume.free_blocks[wanted] >= least_blocks
            and self.contigdirs[wanted] < most_waiting
        ):
            return wanted
        found = first_from(
            (volume.dirs_array < most_dirs)
            & (volume.free_inodes_array >= least_inodes)
            & (volume.free_blocks_array >= least_blocks)
            & (self.contigdirs < most_waiting),
            wanted,
        )
        return self.emptiest_group(wanted) if found is None else found
