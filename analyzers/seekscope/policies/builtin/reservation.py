# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Zheng Liu's reservation windows for ext2fs, which keep concurrent writers apart."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from seekscope.policies.builtin.ext2_fixed import Ext2Fixed
from seekscope.policies.policy import Inode
from seekscope.policies.volume import Volume


class Reservation(Ext2Fixed):
    """ext2fs with a window of free blocks ahead of each growing file."""

    window = 1024  # Blocks. A window starts at 8, and doubles with the file up to this.
    tunables: ClassVar[Mapping[str, Sequence[int]]] = {"window": (8, 64, 1024, 8192)}

    def __init__(self, volume: Volume, seed: int = 0) -> None:
        super().__init__(volume, seed)
        # Each window's start and length. The volume counts it as taken, so other files avoid it.
        self._windows: dict[Inode, tuple[int, int]] = {}

    def place_blocks(self, file: Inode, count: int) -> tuple[int, int]:
        if file in self._windows:
            start, length = self._windows.pop(file)
        elif file.growing:
            start, length = self._reserve(file, count)
        else:
            # This is the file's last write, so it needs no window.
            return super().place_blocks(file, count)
        count = min(count, length)
        self.volume.release_blocks(start, count)  # For the engine to take.
        if count < length:
            self._windows[file] = start + count, length - count
        return start, count

    def close(self, file: Inode) -> None:
        if window := self._windows.pop(file, None):
            self.volume.release_blocks(*window)

    def _reserve(self, file: Inode, count: int) -> tuple[int, int]:
        goal, _ = super().place_blocks(file, count)
        length = min(max(8, 2 << (file.blocks + count).bit_length()), self.window)
        if not self.volume.is_free(goal) or file.goal is None:
            goal = self.volume.find(goal, min(length, 1 << count.bit_length())) or goal
        return self.volume.take_blocks(goal, length)
