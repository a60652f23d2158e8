# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Sums, quantiles and busy time over a table that arrives in parts, in bounded memory."""

import collections
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from seekscope.base.arrays import is_constant
from seekscope.base.units import NANOSECONDS
from seekscope.capture.addresses import Integers


def each_disk(rows: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
    """Yield each disk of `rows`, with its own rows."""
    for own in [rows] if is_constant(rows["disk"]) else rows.partition_by("disk"):
        if own.height:
            yield own["disk"][0], own


class Totals:
    """Sums by key. It keeps one row per key, so memory does not grow with the trace."""

    def __init__(self, *keys: str, **sums: pl.Expr) -> None:
        self._keys = keys
        self._sums = sums
        self.table = pl.DataFrame(schema=dict.fromkeys([*keys, *sums], pl.Int64))

    def add(self, rows: pl.DataFrame) -> None:
        """Add the aggregates of `rows`."""
        if not rows.height:
            return
        # Most traces have one disk and no cgroups, and each key makes grouping slower.
        varying = [key for key in self._keys if not is_constant(rows[key])]
        constant = [pl.first(key) for key in self._keys if key not in varying]
        aggregate = rows.group_by(varying).agg if varying else rows.select
        new = aggregate(*constant, **self._sums).select(*self._keys, *self._sums)
        # Polars counts in 32 bits, which a long trace can overflow.
        new = new.with_columns(
            pl.col(name).cast(pl.Int64) for name in self._sums if new.schema[name].is_integer()
        )
        self.table = self.table.vstack(new).group_by(self._keys).sum() if self.table.height else new

    def count(self, name: str) -> int:
        """Return the sum of an integer column over all keys."""
        return int(self.table[name].sum())

    def amount(self, name: str) -> float:
        """Return the sum of a column over all keys."""
        return float(self.table[name].sum())

    def top(self, name: str, count: int) -> pl.DataFrame:
        """Return the `count` rows with the most of `name`. The keys break ties."""
        order = [name, *self._keys]
        return self.table.sort(order, descending=[True] + [False] * len(self._keys)).head(count)


class BusyTime:
    """The time during which at least one of several overlapping waits was under way.

    Batches must come in time order: a wait counts only from where earlier batches ended.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self._covered = int(np.iinfo(np.int64).min)

    def add(self, starts: Integers, ends: Integers) -> Integers:
        """Count waits given in nanoseconds, and return what each adds to those before it."""
        in_order = (starts[1:] >= starts[:-1]).all()
        order = slice(None) if in_order else np.argsort(starts, kind="stable")
        starts, ends = starts[order], ends[order]
        covered = np.maximum.accumulate(np.concatenate(([self._covered], ends)))
        fresh = np.empty(len(starts), np.int64)
        fresh[order] = np.maximum(ends - np.maximum(starts, covered[:-1]), 0)
        self.seconds += float(fresh.sum(dtype=np.float64)) / NANOSECONDS
        self._covered = int(covered[-1])
        return fresh


# A bin is a float's exponent and the top 10 bits of its mantissa, so it is 0.1% wide at most.
_SHIFT = 42
_BIN_OF_ONE = 1023 << 10
_BINS = (64 << 10) + 2


def _bins(values: Integers) -> Integers:
    bits = values.astype(np.float64).view(np.int64)
    return np.maximum((bits >> _SHIFT) - (_BIN_OF_ONE - 1), 0)


class LogHistogram:
    """Quantiles of non-negative integers, from counts in narrow bins."""

    def __init__(self) -> None:
        self._counts = np.zeros(_BINS, np.int64)
        self.count = 0
        self._sum = 0.0

    def add(self, values: Integers, times: Integers | None = None) -> None:
        """Count `values`, each once or so many `times`."""
        self._counts += np.bincount(_bins(values), times, minlength=_BINS).astype(np.int64)
        self.count = int(self._counts.sum())
        self._sum += float(
            values.sum(dtype=float) if times is None else values.astype(float) @ times
        )

    def merge(self, other: "LogHistogram") -> None:
        """Count all that `other` has counted."""
        self._counts += other._counts
        self.count += other.count
        self._sum += other._sum

    @property
    def mean(self) -> float | None:
        """The mean, or None if there are no values."""
        return self._sum / self.count if self.count else None

    def octaves(self) -> dict[int, int]:
        """Return the counts by the power of two at or below each value, with 0 for the zeros."""
        counts = self._counts[1:-1].reshape(64, -1).sum(axis=1).tolist()
        every = {0: int(self._counts[0])} | {1 << power: n for power, n in enumerate(counts)}
        return {low: count for low, count in every.items() if count}

    def approximate(self, share: float) -> float | None:
        """Return the quantile to within 0.1%, or None if there are no values."""
        if not self.count:
            return None
        index = int(
            np.searchsorted(self._counts.cumsum(), math.ceil(share * (self.count - 1)), "right")
        )
        bits = np.int64((index + _BIN_OF_ONE - 1) << _SHIFT)
        return float(bits.view(np.float64)) if index else 0.0

    def exact(self, shares: Sequence[float], second_pass: Iterable[Integers]) -> list[float | None]:
        """Return the exact quantiles, each the higher value where it falls between two.

        `second_pass` must yield the same values again. Only those in the quantiles' bins are kept.
        """
        if not self.count:
            return [None] * len(shares)
        ranks = [math.ceil(share * (self.count - 1)) for share in shares]
        value = self._values_at(ranks, second_pass)
        return [value[rank] for rank in ranks]

    def _values_at(self, ranks: Sequence[int], second_pass: Iterable[Integers]) -> dict[int, int]:
        ends = self._counts.cumsum()
        bin_of = {rank: int(np.searchsorted(ends, rank, "right")) for rank in ranks}
        members = {index: collections.Counter[int]() for index in bin_of.values()}
        for values in second_pass:
            bins = _bins(values)
            for index, counter in members.items():
                distinct, counts = np.unique(values[bins == index], return_counts=True)
                counter.update(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
        found = {}
        for rank, index in bin_of.items():
            ordered = sorted(members[index])
            before = ends[index] - self._counts[index]
            inside = np.cumsum([members[index][value] for value in ordered])
            found[rank] = ordered[np.searchsorted(inside, rank - before, "right")]
        return found
