# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The interface of an allocation policy. Built-in policies and the user's own subclass `Policy`."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from seekscope.policies.shape import Shape
from seekscope.policies.volume import Volume

__all__ = ["Inode", "Policy", "first_from"]


@dataclass(slots=True, eq=False)
class Inode:
    """A file or directory during a replay. Policies read it; only the engine changes it."""

    ino: int
    group: int
    depth: int  # The root of the file system has 0.
    is_dir: bool
    top: bool = False  # Marked as the top of unrelated trees, as by chattr +T.
    subdirs: int = 0  # How many directories it holds.
    size: int = 0  # Bytes, including the write that is being placed.
    growing: bool = False  # More writes follow this one.
    blocks: int = 0  # How many whole blocks of contents it has.
    goal: int | None = None  # The block after its last one.
    # Three numbers per extent, in fragments: its place in the file (-1 if indirect), its address
    # and its length.
    extents: list[int] = field(default_factory=list)
    tail: int = 0  # How many fragments the last extent has, if it is part of a block.


class Policy:
    """Chooses where inodes and blocks go.

    Each method returns a preferred place. If it is taken, the engine uses the next free one. By
    default, an inode goes in its parent's group and each block follows the one before.
    """

    # The attributes that users may set, each with the values that --sweep tries.
    tunables: ClassVar[Mapping[str, Sequence[int]]] = {}
    switches: ClassVar[Sequence[str]] = ()  # The tunables of a built-in policy that may be 0.

    def __init__(self, volume: Volume, seed: int = 0) -> None:
        self.volume = volume
        self.random = random.Random(seed)

    @classmethod
    def adapt(cls, shape: Shape) -> Shape:
        """Return the geometry that this policy's file system would make of `shape`."""
        return shape

    def place_directory(self, parent: Inode) -> int:
        """Return the group for a new directory."""
        return parent.group

    def place_file(self, parent: Inode) -> int:
        """Return the group for any new inode that is not a directory."""
        return parent.group

    def place_blocks(self, file: Inode, count: int) -> tuple[int, int]:
        """Return an address for the next `count` blocks of `file`, and how many to put there."""
        return self.volume.start(file.group) if file.goal is None else file.goal, count

    def close(self, file: Inode) -> None:
        """Called when `file` has stopped growing."""

    def emptiest_group(self, start: int = 0) -> int:
        """Return the group with the fewest directories, of those with average free inodes or more.

        The first from `start` on wins a tie.
        """
        volume = self.volume
        roomy = volume.free_inodes_array >= volume.total_free_inodes // volume.groups
        dirs = np.where(roomy, volume.dirs_array, volume.total_dirs + 1)
        return first_from(dirs == dirs.min(), start) or 0


def first_from(wanted: NDArray[np.bool_], group: int) -> int | None:
    """Return the first `wanted` group from `group` on, wrapping round the end, or None."""
    for found in (group + int(wanted[group:].argmax()), int(wanted.argmax())):
        if wanted[found]:
            return found
    return None
