# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Fragments: the parts of a block that hold the tails of small files on FFS."""

import collections
import heapq
import re

from seekscope.policies.volume import Volume


class Fragments:
    """Hands out runs of fragments. Addresses count fragments from the start of the file system."""

    def __init__(self, volume: Volume) -> None:
        self._volume = volume
        self._per_block = width = volume.shape.block_bytes // volume.shape.fragment_bytes
        self._longest = [_longest_run(mask, width) for mask in range(1 << width)]
        self._masks: dict[int, int] = {}  # The used fragments of each block that has free ones.
        # By group and longest free run, a heap of blocks. Entries are checked when they come up.
        self._broken: dict[int, list[list[int]]] = collections.defaultdict(
            lambda: [[] for _ in range(width)]
        )

    def take(self, goal: int, count: int) -> int:
        """Take the tightest fit in the group of the block `goal`, or else break a whole block."""
        block = self._tightest(self._volume.group_of(goal), count)
        if block is None:
            whole, _ = self._volume.take_blocks(goal, 1)
            # The goal's group may be full, and the one that stands in for it may have a fit.
            group = self._volume.group_of(whole)
            if group != self._volume.group_of(goal):
                block = self._tightest(group, count)
            if block is None:
                block = whole
            else:
                self._volume.release_blocks(whole, 1)
        mask = self._masks.get(block, 0)
        first = self._longest[mask][1]
        self._file(block, mask | ((1 << count) - 1) << first)
        return block * self._per_block + first

    def release(self, address: int, count: int) -> None:
        """Free `count` fragments, and their block if it is now empty."""
        block, first = divmod(address, self._per_block)
        mask = self._masks.pop(block, len(self._longest) - 1) & ~(((1 << count) - 1) << first)
        if mask:
            self._file(block, mask)
        else:
            self._volume.release_blocks(block, 1)

    def _tightest(self, group: int, count: int) -> int | None:
        heaps = self._broken[group]
        for run in range(count, self._per_block):
            heap = heaps[run]
            while heap:
                block = heapq.heappop(heap)
                if self._longest[self._masks.get(block, 0)][0] == run:
                    return block
        return None

    def _file(self, block: int, mask: int) -> None:
        if run := self._longest[mask][0]:
            self._masks[block] = mask
            heapq.heappush(self._broken[block // self._volume.blocks_per_group][run], block)
        else:
            self._masks.pop(block, None)


def _longest_run(mask: int, width: int) -> tuple[int, int]:
    # The length and the start of the longest run of clear bits.
    runs = re.finditer("0+", f"{mask:0{width}b}"[::-1])
    return max(((len(run[0]), run.start()) for run in runs), default=(0, 0))
