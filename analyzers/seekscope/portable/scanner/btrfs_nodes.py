# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Finding the blocks of btrfs's trees. No call tells, so inner ones are read from the devices."""

from __future__ import annotations

import bisect
import mmap
import os
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from .btrfs_calls import Chunk, search
from .wire import BtrfsTree

_ROOT_ITEM = 132
_ROOT = struct.Struct("<160xQ8xQ54xB")  # Generation, offset, level.
_HEADER = struct.Struct("<48xQ24xQ8xIx")  # Offset, generation, items.
_POINTER = struct.Struct("<QBQQQ")  # A key's three parts, and the offset and generation of a child.
_INODE_ITEM = 1
_BEYOND = (1 << 63) - 1


class Wanted:
    """Some positions in a tree, known to within 2**`bits`."""

    def __init__(self, bits: int) -> None:
        self._bits = bits
        self._rounded: set[int] = set()

    def add(self, firsts: Iterable[int], lasts: Iterable[int]) -> None:
        """Add the positions from each of `firsts` to that of `lasts`."""
        ranges = {(first >> self._bits, last >> self._bits) for first, last in zip(firsts, lasts)}  # noqa: B905
        self._rounded.update(each for first, last in ranges for each in range(first, last + 1))

    def test(self) -> Callable[[int, int], bool]:
        """Return a function that says whether any lies from one position to another."""
        known = sorted(self._rounded)
        return lambda first, last: (
            bisect.bisect_left(known, first >> self._bits)
            < bisect.bisect(known, last >> self._bits)
        )


def position(tree: int, objectid: int, kind: int, offset: int) -> int:
    """Return a key as one number that keeps as much of the order as a scan needs.

    In a subvolume, an inode's own item is at twice its number, and its other items just after.
    """
    if tree == BtrfsTree.CHECKSUMS:
        return min(offset, _BEYOND)
    if tree == BtrfsTree.EXTENTS:
        return min(objectid, _BEYOND)
    return min(2 * objectid + (kind > _INODE_ITEM), _BEYOND)


class NodeReader:
    """Reads the trees as they were last committed, past the page cache."""

    def __init__(
        self, root: int, chunks: Sequence[Chunk], devices: Mapping[int, bytes], node_bytes: int
    ) -> None:
        self._root = root
        self._chunks = chunks
        self._starts = [chunk.offset for chunk in chunks]
        self._paths = devices
        self._buffer = mmap.mmap(-1, node_bytes)
        self.missed = 0  # Nodes that had been written over by the time that they were read.

    def blocks(self, tree: int, wanted: Wanted) -> Iterator[tuple[int, int, int]]:
        """Yield the level, first position and offset of each block on the way to the `wanted`."""
        is_wanted = wanted.test()
        for item in list(
            search(self._root, BtrfsTree.ROOTS, (tree, _ROOT_ITEM), (tree, _ROOT_ITEM))
        )[:1]:
            generation, offset, height = _ROOT.unpack_from(item.data)
            blocks = [(offset, generation, 0, _BEYOND)]
            for level in range(height, -1, -1):
                yield from ((level, first, offset) for offset, _, first, _ in blocks)
                # By offset, each level is one sweep of the head.
                children = (self._children(tree, *block) for block in sorted(blocks) if level)
                blocks = [child for some in children for child in some if is_wanted(*child[2:])]

    def _children(
        self, tree: int, offset: int, generation: int, first: int, last: int
    ) -> list[tuple[int, int, int, int]]:
        """Return the offset, generation, and first and last position of a node's children."""
        device, place = self._chunks[bisect.bisect(self._starts, offset) - 1].locate(offset)
        fd = os.open(self._paths.get(device, b""), os.O_RDONLY | os.O_DIRECT)
        try:
            os.preadv(fd, [self._buffer], place)
        finally:
            os.close(fd)
        *identity, count = _HEADER.unpack_from(self._buffer)
        if identity != [offset, generation]:
            self.missed += 1
            return []
        pointers = list(_POINTER.iter_unpack(self._buffer[_HEADER.size :][: count * _POINTER.size]))
        bounds = [first, *(position(tree, *each[:3]) for each in pointers[1:]), last]
        return [(each[3], each[4], bounds[at], bounds[at + 1]) for at, each in enumerate(pointers)]
