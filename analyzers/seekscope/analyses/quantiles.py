# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Quantiles of more non-negative integers than fit in memory."""

import collections
import math
from collections.abc import Iterable, Sequence

import numpy as np

from seekscope.capture.addresses import Integers

__all__ = ["LogHistogram"]

# A bin is a float's exponent and the top 10 bits of its mantissa, so it is 0.1% wide at most.
_SHIFT = 42
_BIN_OF_ONE = 1023 << 10
_BINS = (64 << 10) + 2


def _bins(values: Integers) -> Integers:
    bits = values.astype(np.float64).view(np.int64)
    return np.maximum((bits >> _SHIFT) - (_BIN_OF_ONE - 1), 0)


class LogHistogram:
    """Counts values in narrow bins. A second look at the same values makes a quantile exact."""

    def __init__(self) -> None:
        self._counts = np.zeros(_BINS, np.int64)
        self.count = 0
        self._sum = 0.0

    def add(self, values: Integers) -> None:
        """Count `values`."""
        self._counts += np.bincount(_bins(values), minlength=_BINS)
        self.count += len(values)
        self._sum += float(values.sum(dtype=np.float64))

    @property
    def mean(self) -> float | None:
        """The mean, or None if there are no values."""
        return self._sum / self.count if self.count else None

    def octaves(self) -> dict[int, int]:
        """Counts by the power of two at or below each value, with 0 for the zeros."""
        counts = self._counts[1:-1].reshape(64, -1).sum(axis=1).tolist()
        every = {0: int(self._counts[0])} | {1 << power: n for power, n in enumerate(counts)}
        return {low: count for low, count in every.items() if count}

    def approximate(self, share: float) -> float | None:
        """The quantile to within 0.1%."""
        if not self.count:
            return None
        index = int(
            np.searchsorted(self._counts.cumsum(), math.ceil(share * (self.count - 1)), "right")
        )
        bits = np.int64((index + _BIN_OF_ONE - 1) << _SHIFT)
        return float(bits.view(np.float64)) if index else 0.0

    def exact(self, shares: Sequence[float], again: Iterable[Integers]) -> list[float | None]:
        """The quantiles, each the higher value where it falls between two.

        `again` yields the same values once more.
        """
        if not self.count:
            return [None] * len(shares)
        ranks = [math.ceil(share * (self.count - 1)) for share in shares]
        value = self._values_at(ranks, again)
        return [value[rank] for rank in ranks]

    def _values_at(self, ranks: Sequence[int], again: Iterable[Integers]) -> dict[int, int]:
        ends = self._counts.cumsum()
        home = {rank: int(np.searchsorted(ends, rank, "right")) for rank in ranks}
        members = {index: collections.Counter[int]() for index in home.values()}
        for values in again:
            bins = _bins(values)
            for index, counter in members.items():
                distinct, counts = np.unique(values[bins == index], return_counts=True)
                counter.update(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
        found = {}
        for rank, index in home.items():
            ordered = sorted(members[index])
            before = ends[index] - self._counts[index]
            inside = np.cumsum([members[index][value] for value in ordered])
            found[rank] = ordered[np.searchsorted(inside, rank - before, "right")]
        return found
