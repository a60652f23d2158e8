# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Finding the row whose range of bytes holds an offset: for all time, or nearest to a moment."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from seekscope.base.arrays import places_in
from seekscope.capture.addresses import Integers


class Ranges:
    """Rows with an offset and a length, which are looked up by an offset inside them."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self._rows = rows.drop_nulls(["offset", "length"]).sort("offset", maintain_order=True)
        self._starts = self._rows["offset"].to_numpy()
        ends = self._starts + self._rows["length"].to_numpy()
        # Shared extents overlap. Of those that start before an offset, take the one that ends last.
        reach = np.maximum.accumulate(ends)
        leads = np.diff(reach, prepend=-1) > 0
        self._leaders = np.concatenate(([0], np.maximum.accumulate(np.arange(len(ends)) * leads)))
        self._reach = np.concatenate(([-1], reach))

    def at(self, offsets: Integers, *columns: str) -> pl.DataFrame:
        """Return `columns` of the row that holds each offset, or nulls."""
        started = np.searchsorted(self._starts, offsets, side="right")
        rows = np.where(offsets < self._reach[started], self._leaders[started], -1)
        return _rows_or_nulls(self._rows.select(columns), rows)


def changes_around(
    changes: pl.DataFrame, offsets: Integers, times: pl.Series
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the last of `changes` to hold each offset up to its time, and the first from then on.

    `changes` has the columns time, offset and length, and is sorted by time. Where there is no
    such change, the row is null.
    """
    last, following = _rows_around(changes, offsets, times.to_numpy())
    return _rows_or_nulls(changes, last), _rows_or_nulls(changes, following)


def nearest_changes(changes: pl.DataFrame, offsets: Integers, times: pl.Series) -> pl.DataFrame:
    """Return whichever of the two `changes_around` each offset is nearer in time."""
    moments, changed = times.to_numpy(), changes["time"].to_numpy()
    last, following = _rows_around(changes, offsets, moments)
    is_nearer = (following >= 0) & (changed[following] - moments <= moments - changed[last])
    return _rows_or_nulls(changes, np.where(is_nearer | (last < 0), following, last))


def _rows_around(
    changes: pl.DataFrame, offsets: Integers, times: Integers
) -> tuple[Integers, Integers]:
    """Return the rows for `changes_around`, with -1 for none."""
    order = np.argsort(offsets, kind="stable")  # Searches are quicker for sorted keys.
    places, place = np.unique(offsets[order], return_inverse=True)
    starts, count = changes["offset"].to_numpy(), changes.height
    runs = np.searchsorted(places, [starts, starts + changes["length"].to_numpy()])
    until = np.searchsorted(changes["time"].to_numpy(), times[order], "right")
    since = np.searchsorted(changes["time"].to_numpy(), times[order], "left")
    last, following = np.full(len(offsets), -1), np.full(len(offsets), count)
    for level, spans, rows in _aligned_spans(*runs):
        # Sorted by span and then by time, between two keys that belong to no span.
        keys = np.concatenate(([-1], np.sort(spans * count + rows), [len(places) * count]))
        first_key = (place >> level) * count
        # A row of another span comes out below 0 or past the last, and so changes nothing.
        last = np.maximum(last, keys[np.searchsorted(keys, first_key + until) - 1] - first_key)
        following = np.minimum(
            following, keys[np.searchsorted(keys, first_key + since)] - first_key
        )
    unsorted = places_in(order)
    return last[unsorted], np.where(following < count, following, -1)[unsorted]


def _aligned_spans(first: Integers, end: Integers) -> Iterator[tuple[int, Integers, Integers]]:
    """Cut the runs from `first` to `end` into aligned spans of 2^level, as a segment tree does.

    For each level it yields the spans, and the run that each is part of. A run has at most two at
    a level, so reusing the same blocks again and again costs no more than using new ones.
    """
    level, runs = 0, np.arange(len(first))
    while (left := first < end).any():
        first, end, runs = first[left], end[left], runs[left]
        odd_first, odd_end = first % 2 == 1, end % 2 == 1
        spans = np.concatenate((first[odd_first], end[odd_end] - 1))
        yield level, spans, np.concatenate((runs[odd_first], runs[odd_end]))
        level, first, end = level + 1, (first + 1) // 2, end // 2


def _rows_or_nulls(table: pl.DataFrame, rows: Integers) -> pl.DataFrame:
    """Return these `rows` of `table`, with nulls for -1."""
    index = pl.select(pl.when(pl.Series(rows >= 0)).then(pl.Series(rows))).to_series()
    return pl.DataFrame([column.gather(index) for column in table])
