# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A linear scale that folds long empty ranges away, so that a small tree on a huge disk shows."""

from collections.abc import Sequence

import numpy as np

from seekscope.capture.addresses import Integers
from seekscope.heatmap.axes import DISK_SHIFT, Axis, Quantity
from seekscope.heatmap.scales import near_zero

_KEPT_GAPS = 64
_BINS_PER_FOLD = 5
# A gap is folded if it is this many times as long as all that stays on the axis. Smaller gaps are
# part of the picture: they are what scatter looks like.
_WORTH_FOLDING = 3


def _occupied(lows: Integers, highs: Integers) -> tuple[Integers, Integers]:
    """Merge ranges into a few sorted ones, keeping the gaps that might be folded."""
    # Sorting the two ends apart is sound: a gap is where as many ranges have ended as begun.
    lows, highs = np.sort(lows), np.sort(highs)
    gaps = lows[1:] - highs[:-1]
    cuts = np.flatnonzero(gaps > 1)
    between_disks = cuts[(lows[cuts + 1] >> DISK_SHIFT) != (highs[cuts] >> DISK_SHIFT)]
    if len(cuts) > _KEPT_GAPS:
        cuts = cuts[np.argpartition(gaps[cuts], -_KEPT_GAPS)[-_KEPT_GAPS:]]
    # What is occupied only grows, so a gap that is too short to fold now always will be.
    occupied = highs[-1] - lows[0] - gaps[np.union1d(cuts, between_disks)].sum()
    cuts = np.union1d(cuts[gaps[cuts] // _WORTH_FOLDING >= occupied], between_disks)
    return lows[np.r_[0, cuts + 1]], highs[np.r_[cuts, -1]]


class Folded:
    """Equal bins, a whole number of `grain`s wide, over the ranges that hold any value."""

    def __init__(
        self,
        title: str,
        quantity: Quantity,
        *,
        fold: bool,
        grain: int = 1,
        names: Sequence[str] = (),
    ) -> None:
        self._title = title
        self.quantity = quantity
        self._fold = fold
        self._grain = grain
        self._names = tuple(names)
        self._lows = self._highs = np.empty(0, np.int64)

    def see(self, lows: Integers, highs: Integers) -> None:
        """Note that these ranges are occupied."""
        if len(self._lows):
            # Most of a long trace falls where much of it fell before, and need not be sorted.
            longest = np.argmax(self._highs - self._lows)
            new = (lows < self._lows[longest]) | (highs > self._highs[longest])
            lows, highs = lows[new], highs[new]
        self._lows, self._highs = _occupied(np.r_[self._lows, lows], np.r_[self._highs, highs])

    def axis(self, bins: int) -> Axis:
        """Cut the axis. Each disk gets a bin, even if that makes more than `bins`."""
        pieces = self._pieces(bins // _BINS_PER_FOLD) if len(self._lows) else [(0, 0)]
        pieces[0] = near_zero(*pieces[0]), pieces[0][1]
        # A piece can need one bin more than its length suggests, and each fold takes one.
        room = max(bins - 2 * len(pieces) + 1, 1)
        length = sum(high + 1 - low for low, high in pieces)
        width = -(-length // (room * self._grain)) * self._grain
        edges: list[int] = []
        folds = []
        for low, high in pieces:
            low -= low % self._grain
            if edges and low <= edges[-1]:
                low = edges.pop()
            elif edges:
                folds.append(len(edges) - 1)
            edges.extend(range(low, high + width + 1, width))
        return Axis(self._title, self.quantity, np.array(edges), tuple(folds), self._names)

    def _pieces(self, most_folds: int) -> list[tuple[int, int]]:
        lows, highs = self._lows, self._highs
        gaps = lows[1:] - highs[:-1] - 1
        widest_first = np.argsort(-gaps, kind="stable")
        folds = int(np.count_nonzero(lows[1:] >> DISK_SHIFT != highs[:-1] >> DISK_SHIFT))
        if self._fold:
            candidates = gaps[widest_first[:most_folds]]
            staying = highs[-1] + 1 - lows[0] - np.cumsum(candidates)
            worthwhile = np.flatnonzero(candidates // _WORTH_FOLDING >= staying)
            folds = max(folds, int(worthwhile.max(initial=-1)) + 1)
        cuts = np.sort(widest_first[:folds])
        starts, ends = lows[np.r_[0, cuts + 1]], highs[np.r_[cuts, -1]]
        return list(zip(starts.tolist(), ends.tolist(), strict=True))
