# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The state that a policy decides on: groups with their counters, inodes and block maps."""

import array
import heapq
from collections.abc import Iterator

import numpy as np

from seekscope.base.errors import SeekscopeError
from seekscope.capture.addresses import Integers
from seekscope.policies.block_maps import BlockMaps
from seekscope.policies.shape import Shape

__all__ = ["DoesNotFitError", "Volume"]


class DoesNotFitError(SeekscopeError):
    """The workload cannot be replayed on this geometry under this policy."""


class Volume:
    """A file system's groups. Addresses count blocks from its start.

    `free_blocks`, `free_inodes` and `dirs` hold one count per group. Each is also there as a
    NumPy view, `*_array`, for a policy that compares all the groups at once.
    """

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.groups = -(-shape.groups // shape.flex)
        self.blocks_per_group = shape.group_bytes // shape.block_bytes * shape.flex
        self.inodes_per_group = shape.inodes_per_group * shape.flex

        starts = np.arange(self.groups) * self.blocks_per_group
        ends = np.minimum(starts + self.blocks_per_group, shape.size // shape.block_bytes)
        room = np.maximum(ends - starts - shape.metadata_blocks, 0)
        firsts = ends - room + (0 if shape.free else (room * shape.fill).astype(np.int64))
        self._maps = BlockMaps(firsts, ends, _whole_blocks(shape))
        blocks = self._maps.free_at_first()
        self._first_inode = int(self.inodes_per_group * shape.fill)
        inodes = np.where(room > 0, self.inodes_per_group - self._first_inode, 0)

        self.free_blocks, self.free_blocks_array = _counters(blocks)
        self.free_inodes, self.free_inodes_array = _counters(inodes)
        self.dirs, self.dirs_array = _counters(np.zeros_like(blocks))
        self.total_free_blocks = int(blocks.sum())
        self.total_free_inodes = int(inodes.sum())
        self.total_dirs = 0

        self._starts: list[int] = firsts.tolist()
        self._ends: list[int] = ends.tolist()
        # By group and kind of search, the index in the map below which it is known to fail. The
        # kind is the run's length, negated if it must be aligned.
        self._hints: list[dict[int, int]] = [{} for _ in range(self.groups)]
        self._has_blocks = bytearray((blocks > 0).tobytes())
        self._has_inodes = bytearray((inodes > 0).tobytes())
        self._next_inode = [self._first_inode] * self.groups
        self._freed_inodes: list[list[int]] = [[] for _ in range(self.groups)]

    def start(self, group: int) -> int:
        """Return the first block of `group` that the replay may use."""
        return self._starts[group]

    def group_of(self, block: int) -> int:
        """Return the group that holds `block`. Addresses wrap round the end."""
        return block // self.blocks_per_group % self.groups

    def is_free(self, block: int) -> bool:
        """Return whether `block` can be allocated."""
        group = self.group_of(block)
        if not self._starts[group] <= block < self._ends[group]:
            return False
        used, index = self._maps[group], block - self._starts[group]
        return index >= len(used) or not used[index]

    def find(self, goal: int, run: int = 1, *, aligned: bool = False) -> int | None:
        """Return the start of `run` free blocks in the group of `goal`, or None if it has none.

        The search goes from `goal` on, then from the group's start. An `aligned` run starts at a
        multiple of its length.
        """
        group = goal // self.blocks_per_group % self.groups
        hints, kind = self._hints[group], -run if aligned else run
        lowest = hints.get(kind, 0)
        start, end = self._starts[group], self._ends[group]
        if goal - start > lowest:
            block = start + self._search(group, goal - start, run, aligned)
            if block + run <= end:
                return block
        hints[kind] = lowest = self._search(group, lowest, run, aligned)
        return start + lowest if start + lowest + run <= end else None

    def _search(self, group: int, index: int, run: int, aligned: bool) -> int:
        """Return the map index of the first free run from `index` on. It may overrun the group."""
        used, start, step = self._maps[group], self._starts[group], run if aligned else 1
        while index + run <= len(used) and (found := used.find(bytes(run), index)) >= 0:
            index = found + -(start + found) % step
            if index == found:
                return found
        index = max(index, used.rfind(1, index) + 1)
        return index + -(start + index) % step

    def take_blocks(self, goal: int, count: int) -> tuple[int, int]:
        """Allocate up to `count` blocks in a row, at or near `goal`. Return start and length."""
        group = goal // self.blocks_per_group % self.groups
        used, start, end = self._maps[group], self._starts[group], self._ends[group]
        index = goal - start
        if not (start <= goal < end and (index >= len(used) or not used[index])):
            found = self.find(goal)
            if found is None:
                group = _next_group_with(self._has_blocks, group, "blocks")
                return self.take_blocks(self._starts[group], count)
            index = found - start
        block = start + index
        if block + count > end:
            count = end - block
        if index >= len(used):
            used += bytes(index - len(used)) + b"\1" * count
        else:
            if (stop := used.find(1, index, index + count)) >= 0:
                count = stop - index
            used[index : index + count] = b"\1" * count
        self.total_free_blocks -= count
        self.free_blocks[group] = left = self.free_blocks[group] - count
        if not left:
            self._has_blocks[group] = 0
        return block, count

    def release_blocks(self, block: int, count: int) -> None:
        """Free `count` blocks in a row, all in one group."""
        group = block // self.blocks_per_group
        index = block - self._starts[group]
        self._maps[group][index : index + count] = bytes(count)
        hints = self._hints[group]
        for kind, lowest in hints.items():
            if (first := index - abs(kind) + 1) < lowest:
                hints[kind] = max(first, 0)
        self.total_free_blocks += count
        self.free_blocks[group] += count
        self._has_blocks[group] = 1

    def take_inode(self, group: int, *, directory: bool) -> int:
        """Allocate and return the lowest free inode of `group`, or of the next that has one."""
        if not self._has_inodes[group]:
            group = _next_group_with(self._has_inodes, group, "inodes")
        if freed := self._freed_inodes[group]:
            index = heapq.heappop(freed)
        else:
            index = self._next_inode[group]
            self._next_inode[group] = index + 1
        self.total_free_inodes -= 1
        self.free_inodes[group] = left = self.free_inodes[group] - 1
        if not left:
            self._has_inodes[group] = 0
        if directory:
            self.dirs[group] += 1
            self.total_dirs += 1
        return group * self.inodes_per_group + index

    def release_inode(self, ino: int, *, directory: bool) -> None:
        """Free an inode."""
        group, index = divmod(ino, self.inodes_per_group)
        heapq.heappush(self._freed_inodes[group], index)
        self.total_free_inodes += 1
        self.free_inodes[group] += 1
        self._has_inodes[group] = 1
        if directory:
            self.dirs[group] -= 1
            self.total_dirs -= 1

    def free_runs(self) -> Iterator[tuple[int, int]]:
        """Yield the first block and the length of each run of free blocks, in order."""
        return self._maps.free_runs()


def _whole_blocks(shape: Shape) -> tuple[Integers, Integers] | None:
    """Return the real free runs in blocks. Loose fragments are left out."""
    if shape.free is None:
        return None
    starts, ends = -(-shape.free[0] // shape.block_bytes), shape.free[1] // shape.block_bytes
    return starts[starts < ends], ends[starts < ends]


def _counters(values: Integers) -> tuple["array.array[int]", Integers]:
    """Return `values` as an array that is quick to index, and a NumPy view of the same memory."""
    counters = array.array("q", values.astype(np.int64).tobytes())
    return counters, np.frombuffer(counters, np.int64)


def _next_group_with(flags: bytearray, group: int, what: str) -> int:
    """Return the first group from `group` on that has free `what`, wrapping round the end."""
    found = flags.find(1, group)
    if found < 0 and (found := flags.find(1)) < 0:
        raise DoesNotFitError(
            f"the modelled file system ran out of {what}",
            "Give it a larger --size, more --inodes-per-group or a lower --fill.",
        )
    return found
