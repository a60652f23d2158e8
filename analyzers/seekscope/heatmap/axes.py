# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Axes, whose bins have exact integer edges, and the scales that choose those bins.

A scale is first given every value that it must include, and then makes an axis of any size.
"""

import abc
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from seekscope.base.units import SECTOR
from seekscope.capture.addresses import Integers, Pieces

# Time and latency are nanoseconds, distance is sectors, and order counts requests. An address is
# disk * DISK_STRIDE + sector, so that the disks of a capture follow one another on one axis.
Quantity = Literal["time", "order", "address", "distance", "latency", "number", "category"]
# The quantities that follow the recording, and so have a place for its phases and losses.
TIMED = ("time", "order")
DISK_STRIDE = 1 << 53
MAX_DISKS = (1 << 62) // DISK_STRIDE

# An octave is a power of two, here of sectors.
_BLOCK_OCTAVE = 3  # Seeks under 4 KiB share a bin with 4 KiB: few file systems make them.
_LEAST_TOP_OCTAVE = 21  # Distances always reach 1 GiB, so that short seeks look short.
# A gap is folded if it is this many times as long as all that stays on the axis. Smaller gaps are
# part of the picture: they are what scatter looks like.
_FOLD_RATIO = 3
_BINS_PER_FOLD = 5
_MOST_GAPS = 64


def address_ranges(pieces: Pieces) -> tuple[Integers, Integers]:
    """Return the addresses of the first and the last sector of each piece of an extent."""
    firsts = pieces.disk * DISK_STRIDE + pieces.address // SECTOR
    return firsts, firsts + (pieces.length - 1) // SECTOR


@dataclass(frozen=True)
class Axis:
    """Bin `i` holds the values from `edges[i]` up to, but not including, `edges[i + 1]`.

    Renderers give every bin the same size, so a position on the axis is counted in bins.
    """

    title: str
    quantity: Quantity
    edges: Integers
    folds: tuple[int, ...] = ()  # Bins that each stand for a long empty range.
    names: tuple[str, ...] = ()  # Of the categories, or of the disks if there are several.
    time_of_day: int | None = None  # Nanoseconds from midnight to time 0, if ticks show the clock.

    @property
    def bins(self) -> int:
        """The number of bins."""
        return len(self.edges) - 1

    @property
    def bin_width(self) -> int:
        """The range of one bin, on a linear axis."""
        return int(self.edges[1] - self.edges[0])

    def locate(self, values: Integers) -> Integers:
        """Return the bin of each value. A value beyond the axis gets the bin at that end."""
        if (np.diff(self.edges) != self.bin_width).any():
            return np.searchsorted(self.edges[1:-1], values, side="right")
        # Division is several times as fast as a search.
        low, high = int(self.edges[0]), int(self.edges[-1])
        bins: Integers = (np.clip(values, low, high - 1) - low) // self.bin_width
        return bins

    def positions(self, values: Integers) -> NDArray[np.float64]:
        """Return where each value lies, in bins from the start of the axis."""
        index = self.locate(values)
        low = self.edges[index]
        within: NDArray[np.float64] = (values - low) / (self.edges[index + 1] - low)
        return np.clip(within, 0, 1) + index.astype(np.float64)

    def position(self, value: int) -> float:
        """Return where one value lies."""
        return float(self.positions(np.array([value]))[0])

    def ranges(self) -> list[tuple[int, int]]:
        """Return the start and the end of each range of values between the folds."""
        starts = self.edges[[0, *(fold + 1 for fold in self.folds)]]
        return list(zip(starts.tolist(), self.edges[[*self.folds, -1]].tolist(), strict=True))


@dataclass(eq=False)
class Scale(abc.ABC):
    """The values of one quantity that an axis must hold. Plots that share a scale share an axis."""

    title: str
    quantity: Quantity
    grain: int = 1  # On a linear scale, the width of a bin is a multiple of this.
    names: tuple[str, ...] = ()  # See `Axis`.
    time_of_day: int | None = None
    _bounds: tuple[int, int] | None = None

    def include(self, lows: Integers, highs: Integers) -> None:
        """Widen the scale to hold each range from a low to a high, inclusive."""
        bounds = (int(lows.min()), int(highs.max()), *(self._bounds or ()))
        self._bounds = min(bounds), max(bounds)

    @abc.abstractmethod
    def axis(self, bins: int) -> Axis:
        """Return an axis that holds all the values, with at most `bins` bins if that can be."""

    def _axis(self, edges: Integers, folds: Sequence[int] = ()) -> Axis:
        return Axis(self.title, self.quantity, edges, tuple(folds), self.names, self.time_of_day)


class CategoryScale(Scale):
    """One bin for each of `names`. A value is an index into them."""

    def axis(self, bins: int) -> Axis:
        return self._axis(np.arange(len(self.names) + 1))


class LinearScale(Scale):
    """Equal bins from the least value to the greatest."""

    def axis(self, bins: int) -> Axis:
        low, high = self._bounds or (0, 0)
        low = _axis_start(low, high)
        low -= low % self.grain
        width = ((high - low) // (bins * self.grain) + 1) * self.grain
        return self._axis(low + width * np.arange((high - low) // width + 2))


def _axis_start(low: int, high: int) -> int:
    """Return zero, which reads better, if that wastes little of the axis. Otherwise `low`."""
    return 0 if 0 < low <= (high - low) // 16 else low


class DistanceScale(Scale):
    """Seek distances on a logarithmic scale, with a bin of its own for no seek at all."""

    def __init__(self, *, signed: bool) -> None:
        super().__init__("seek distance", "distance")
        self._signed = signed

    def axis(self, bins: int) -> Axis:
        low, high = self._bounds or (0, 0)
        top = max(max(-low, high).bit_length(), _LEAST_TOP_OCTAVE)
        bins_each_way = (bins - 1) // 2 if self._signed else bins - 1
        forward = _octave_edges(_BLOCK_OCTAVE, top, bins_each_way, most_per_octave=1)
        forward[0] = 1
        backward = 1 - forward[::-1] if self._signed else np.zeros(1, np.int64)
        return self._axis(np.concatenate([backward, forward]))


class LatencyScale(Scale):
    """Nanoseconds on a logarithmic scale of at least four octaves."""

    def axis(self, bins: int) -> Axis:
        low, high = self._bounds or (1, 1)
        first = min(max(low, 1).bit_length() - 1, 58)
        last = min(max(high.bit_length(), first + 4), 62)  # An edge must fit in 64 bits.
        return self._axis(_octave_edges(first, last, bins, most_per_octave=bins))


def _octave_edges(first: int, last: int, bins: int, most_per_octave: int) -> Integers:
    """Return edges from 2**first to 2**last, with whole octaves per bin or bins per octave."""
    octaves = last - first
    if bins < octaves:
        step = math.ceil(octaves / max(bins, 1))
        return 1 << np.minimum(np.arange(first, last + step, step), last)
    per_octave = min(bins // octaves, most_per_octave)
    edges = np.ceil(np.exp2(first + np.arange(octaves * per_octave + 1) / per_octave))
    return np.unique(edges.astype(np.int64))


@dataclass(eq=False, kw_only=True)
class FoldedScale(Scale):
    """A linear scale that folds long empty ranges away, so that a small tree on a huge disk shows.

    Each disk gets a bin, and the space between two disks is always folded.
    """

    fold: bool

    def __post_init__(self) -> None:
        self._lows = self._highs = np.empty(0, np.int64)  # The occupied ranges, sorted.

    def include(self, lows: Integers, highs: Integers) -> None:
        if len(self._lows):
            # Most of a long trace falls in the longest range so far, and need not be sorted.
            longest = np.argmax(self._highs - self._lows)
            outside = (lows < self._lows[longest]) | (highs > self._highs[longest])
            lows, highs = lows[outside], highs[outside]
        # The two ends can be sorted apart: a gap is where as many ranges have ended as begun.
        lows, highs = np.sort(np.r_[self._lows, lows]), np.sort(np.r_[self._highs, highs])
        self._lows, self._highs = _join_ranges(lows, highs, _foldable_gaps(lows, highs))

    def axis(self, bins: int) -> Axis:
        ranges = self._shown_ranges(bins // _BINS_PER_FOLD) if len(self._lows) else [(0, 0)]
        ranges[0] = _axis_start(*ranges[0]), ranges[0][1]
        # A range can need one bin more than its length suggests, and each fold takes one.
        room = max(bins - 2 * len(ranges) + 1, 1)
        length = sum(high + 1 - low for low, high in ranges)
        width = -(-length // (room * self.grain)) * self.grain
        edges: list[int] = []
        folds = []
        for low, high in ranges:
            low -= low % self.grain
            if edges and low <= edges[-1]:  # The last bin already spans the gap.
                low = edges.pop()
            elif edges:
                folds.append(len(edges) - 1)
            edges.extend(range(low, high + width + 1, width))
        return self._axis(np.array(edges), folds)

    def _shown_ranges(self, most_folds: int) -> list[tuple[int, int]]:
        """Return the ranges that are left when the widest gaps are folded."""
        lows, highs = self._lows, self._highs
        gaps = lows[1:] - highs[:-1] - 1
        widest_first = np.argsort(-gaps, kind="stable")
        folds = np.count_nonzero(lows[1:] // DISK_STRIDE != highs[:-1] // DISK_STRIDE)
        if self.fold:
            candidates = gaps[widest_first[:most_folds]]
            staying = highs[-1] + 1 - lows[0] - np.cumsum(candidates)
            worthwhile = np.flatnonzero(candidates // _FOLD_RATIO >= staying)
            folds = max(folds, worthwhile.max(initial=-1) + 1)
        starts, ends = _join_ranges(lows, highs, np.sort(widest_first[:folds]))
        return list(zip(starts.tolist(), ends.tolist(), strict=True))


def _foldable_gaps(lows: Integers, highs: Integers) -> Integers:
    """Return the indexes of the sorted ranges that are followed by a gap that may get folded."""
    gaps = lows[1:] - highs[:-1]
    kept = np.flatnonzero(gaps > 1)
    between_disks = kept[lows[kept + 1] // DISK_STRIDE != highs[kept] // DISK_STRIDE]
    if len(kept) > _MOST_GAPS:
        kept = kept[np.argpartition(gaps[kept], -_MOST_GAPS)[-_MOST_GAPS:]]
    # What is occupied only grows, so a gap that is too short to fold now always will be.
    occupied = highs[-1] - lows[0] - gaps[np.union1d(kept, between_disks)].sum()
    return np.union1d(kept[gaps[kept] // _FOLD_RATIO >= occupied], between_disks)


def _join_ranges(lows: Integers, highs: Integers, gaps: Integers) -> tuple[Integers, Integers]:
    """Return the sorted ranges joined to their neighbours, except after the indexes `gaps`."""
    return lows[np.r_[0, gaps + 1]], highs[np.r_[gaps, -1]]
