# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What all the FFS policies share: where the blocks of a file go."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from seekscope.policies.policy import Inode, Policy, first_from


class Ffs(Policy):
    """Blocks follow one another in the inode's group, until a file has had its share of it."""

    maxbpg = 4096  # tunefs -e
    tunables: ClassVar[Mapping[str, Sequence[int]]] = {"maxbpg": (256, 4096, 65536)}

    def place_blocks(self, file: Inode, count: int) -> tuple[int, int]:
        volume = self.volume
        blocks_in_group = file.blocks % self.maxbpg
        count = min(count, self.maxbpg - blocks_in_group)
        if file.goal is None:
            return self._data_start(file, file.group), count
        if blocks_in_group:
            return file.goal, count
        # The file has had `maxbpg` blocks here: go to the next group with average room or more.
        roomy = volume.free_blocks_array * volume.groups >= volume.total_free_blocks
        after = (volume.group_of(file.goal - 1) + 1) % volume.groups
        return self._data_start(file, first_from(roomy, after) or 0), count

    def _data_start(self, file: Inode, group: int) -> int:
        shape = self.volume.shape
        reserved_for_directories = 0 if file.is_dir else shape.metaspace // shape.block_bytes
        return self.volume.start(group) + reserved_for_directories
