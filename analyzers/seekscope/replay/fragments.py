# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Fragments: the parts of a block that hold the tails of small files on FFS."""

import collections
import heapq
import re

from seekscope.policies.volume import Volume


class Fragments:
    """Allocates runs of fragments. Addresses count fragments from the file system's start."""

    def __init__(self, volume: Volume) -> None:
        self._volume = volume
        self._per_block = width = volume.shape.block_bytes // volume.shape.fragment_bytes
        # For each mask of used fragments, the length and start of its longest free run.
        self._longest = [_longest_run(mask, width) for mask in range(1 << width)]
        self._masks: dict[int, int] = {}  # The used fragments of each block that has free ones.
        # By group and longest free run, a heap of blocks. Stale entries are skipped when popped.
        self._partial_blocks: dict[int, list[list[int]]] = collections.defaultdict(
            lambda: [[] for _ in range(width)]
        )

    def take(self, goal: int, count: int) -> int:
        """Return the address of the best fit in the group of block `goal`, or of a new block."""
        block = self._best_fit(self._volume.group_of(goal), count)
        if block is None:
            whole, _ = self._volume.take_blocks(goal, 1)
            # If the goal's group was full, the block came from another, which may have a fit.
            group = self._volume.group_of(whole)
            if group != self._volume.group_of(goal):
                block = self._best_fit(group, count)
            if block is None:
                block = whole
            else:
                self._volume.release_blocks(whole, 1)
        mask = self._masks.get(block, 0)
        first = self._longest[mask][1]
        self._set_mask(block, mask | ((1 << count) - 1) << first)
        return block * self._per_block + first

    def release(self, address: int, count: int) -> None:
        """Free `count` fragments, and their block if it is now empty."""
        block, first = divmod(address, self._per_block)
        all_used, freed = len(self._longest) - 1, ((1 << count) - 1) << first
        mask = self._masks.pop(block, all_used) & ~freed
        if mask:
            self._set_mask(block, mask)
        else:
            self._volume.release_blocks(block, 1)

    def _best_fit(self, group: int, count: int) -> int | None:
        heaps = self._partial_blocks[group]
        for run in range(count, self._per_block):
            heap = heaps[run]
            while heap:
                block = heapq.heappop(heap)
                if self._longest[self._masks.get(block, 0)][0] == run:
                    return block
        return None

    def _set_mask(self, block: int, mask: int) -> None:
        if run := self._longest[mask][0]:
            self._masks[block] = mask
            heapq.heappush(self._partial_blocks[block // self._volume.blocks_per_group][run], block)
        else:
            self._masks.pop(block, None)


def _longest_run(mask: int, width: int) -> tuple[int, int]:
    """Return the length and the start of the longest run of clear bits."""
    runs = re.finditer("0+", f"{mask:0{width}b}"[::-1])
    return max(((len(run[0]), run.start()) for run in runs), default=(0, 0))
