# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The reads that show a device's figures. Any start of them has a fair share of each kind."""

import itertools
import math
import random
from collections.abc import Iterator

import numpy as np

from seekscope.capture.addresses import Integers

LEAST_DEVICE_BYTES = 64 << 20

_BLOCK = 4096
_KIB, _MIB = 1 << 10, 1 << 20
_MOST_PLACES = 192

_Reads = Iterator[tuple[int, int]]


def calibration_reads(size: int, count: int, seed: int) -> tuple[Integers, Integers]:
    """Return the offsets and the lengths of `count` reads of a device of `size` bytes."""
    pattern = _Pattern(size, seed)
    kinds = (
        pattern.seeks,
        pattern.streams,
        pattern.returns,
        pattern.neighbours,
        pattern.clusters,
        pattern.crowds,
    )
    reads = itertools.chain.from_iterable(kind() for kind in itertools.cycle(kinds))
    offsets, lengths = np.array(list(itertools.islice(reads, count)), np.int64).T
    lengths = -(-lengths // _BLOCK) * _BLOCK
    return offsets % (size - lengths) // _BLOCK * _BLOCK, lengths


class _Pattern:
    """Each method yields a few dozen reads that show one property."""

    def __init__(self, size: int, seed: int) -> None:
        self._size = size
        self._random = random.Random(seed)
        self._rounds, self._crowds = itertools.count(), itertools.count()

    def _anywhere(self) -> int:
        return self._random.randrange(self._size // _BLOCK) * _BLOCK

    def _some_blocks(self, least: int, most: int) -> int:
        """Return a number of bytes, with every order of magnitude equally likely."""
        power = self._random.uniform(math.log(least), math.log(most))
        return round(math.exp(power) / _BLOCK) * _BLOCK

    def _either_way(self, least: int, most: int) -> int:
        return self._random.choice((-1, 1)) * self._some_blocks(least, most)

    def seeks(self) -> _Reads:
        """The seek curve and the rotation."""
        for _ in range(8):
            place = self._anywhere()
            yield place, _BLOCK
            yield place + self._either_way(4 * _MIB, self._size // 2), _BLOCK

    def streams(self) -> _Reads:
        """The cost of a request, and the transfer rate."""
        place = self._anywhere()
        for _ in range(16):
            length = self._some_blocks(_BLOCK, _MIB)
            yield place, length
            place += length

    def returns(self) -> _Reads:
        """How many places the cache keeps."""
        # Steps of the golden ratio cover the range evenly, however few rounds there is time for.
        count = round(_MOST_PLACES ** (next(self._rounds) * 0.618 % 1))
        places = [self._anywhere() for _ in range(count)]
        yield from ((place, _BLOCK) for place in places)
        yield from ((place + _BLOCK, _BLOCK) for place in self._random.sample(places, count))

    def neighbours(self) -> _Reads:
        """How far the cache reaches, ahead of a read and behind it."""
        for _ in range(8):
            place = self._anywhere()
            yield place, _BLOCK
            yield place + self._either_way(2 * _BLOCK, 8 * _MIB), _BLOCK

    def clusters(self) -> _Reads:
        """Small files that lie together and are read out of order, one directory after another."""
        start = self._anywhere()
        for _ in range(8):
            lengths = [
                self._some_blocks(_BLOCK, 32 * _KIB)
                for _ in range(self._some_blocks(_BLOCK, 64 * _BLOCK) // _BLOCK)
            ]
            offsets = itertools.accumulate(
                lengths, initial=start + self._random.randrange(8 * _MIB)
            )
            yield from self._random.sample(list(zip(offsets, lengths, strict=False)), len(lengths))

    def crowds(self) -> _Reads:
        """Small files all over one area, as in an aged tree: how much the cache holds in all."""
        start, width = self._anywhere(), round(2 * _MIB * 64 ** (next(self._crowds) * 0.618 % 1))
        for _ in range(256):
            yield start + self._random.randrange(width), self._some_blocks(_BLOCK, 32 * _KIB)
