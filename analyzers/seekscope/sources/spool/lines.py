# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Sorting a block of lines by tag, with no Python work per line of the common kinds."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

__all__ = ["Lines", "Selection"]

Selection = NDArray[np.bool_]

_HEAD_BYTES = 8


class Lines:
    """Whole lines, each ending in a newline."""

    def __init__(self, block: bytes) -> None:
        self.block = block
        self._bytes = np.frombuffer(block + bytes(_HEAD_BYTES), np.uint8)
        self._ends = np.flatnonzero(self._bytes == ord("\n")) + 1
        self._starts = np.append(0, self._ends[:-1])
        words = np.ndarray(len(block), "<u8", self._bytes, strides=1)
        self._heads = words[self._starts]

    @property
    def longest(self) -> int:
        """The bytes in the longest line, without its newline."""
        return int((self._ends - self._starts).max()) - 1

    def tagged(self, tag: bytes) -> Selection:
        """Which lines have `tag`."""
        head = tag + b"\t"
        mask = np.uint64((1 << 8 * len(head)) - 1)
        return np.asarray(self._heads & mask == np.uint64(int.from_bytes(head, "little")))

    def joined(self, selection: Selection) -> bytes:
        """The selected lines as one block."""
        keep = np.repeat(selection, self._ends - self._starts)
        return self._bytes[: len(keep)][keep].tobytes()

    def each(self, selection: Selection) -> Iterator[tuple[int, bytes]]:
        """The selected lines one by one, each with its number."""
        for index in np.flatnonzero(selection).tolist():
            yield index, self.line(index)

    def line(self, index: int) -> bytes:
        """One line, without its ending."""
        return self.block[self._starts[index] : self._ends[index] - 1].removesuffix(b"\r")
