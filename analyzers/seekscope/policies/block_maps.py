# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Which blocks of each group are in use, starting from a file system's real free space."""

import re
from collections.abc import Iterator

import numpy as np

from seekscope.capture.addresses import Integers, bytes_between

_FREE_RUN = re.compile(rb"\0+")


class BlockMaps(dict[int, bytearray]):
    """By group, one byte per block from its start on, 0 if free. All beyond a map's end is free.

    A map is made when it is first used, so that a large file system takes little memory.
    `free` has the starts and ends of the free runs, in blocks, or is None if all is free.
    """

    def __init__(self, starts: Integers, ends: Integers, free: tuple[Integers, Integers] | None):
        super().__init__()
        self._bounds = np.column_stack([starts, np.maximum(starts, ends)])
        runs = free or (starts, np.maximum(starts, ends))
        self._starts: Integers = runs[0]
        self._ends: Integers = runs[1]

    def free_at_first(self) -> Integers:
        """Return how many free blocks each group starts with."""
        between = bytes_between(self._bounds.ravel(), self._starts, self._ends - self._starts)
        return between[::2].astype(np.int64)

    def _first_runs(self, group: int) -> list[list[int]]:
        start, end = self._bounds[group]
        rows = slice(self._ends.searchsorted(start, "right"), self._starts.searchsorted(end))
        runs: list[list[int]] = (
            np.column_stack([self._starts[rows], self._ends[rows]]).clip(start, end).tolist()
        )
        return runs

    def __missing__(self, group: int) -> bytearray:
        start, end = self._bounds[group].tolist()
        self[group] = used = bytearray()
        for first, last in [*self._first_runs(group), [end, end]]:
            used += b"\1" * (first - start - len(used))
            if last == end:
                break
            used += bytes(last - first)
        return used

    def free_runs(self) -> Iterator[tuple[int, int]]:
        """Yield the first block and the length of each run that is free now, in order."""
        for group, (start, end) in enumerate(self._bounds.tolist()):
            if group not in self:
                runs = self._first_runs(group)
                yield from ((first, last - first) for first, last in runs if first < last)
                continue
            top = self[group].rfind(1) + 1
            for run in _FREE_RUN.finditer(self[group], 0, top):
                yield start + run.start(), run.end() - run.start()
            if start + top < end:
                yield start + top, end - start - top
