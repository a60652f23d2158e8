# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Scales: each looks at all the values of a quantity, then cuts an axis that suits them."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from seekscope.capture.addresses import Integers
from seekscope.heatmap.axes import Axis, Quantity

_BLOCK_OCTAVE = 3  # DistanceScale under 4 KiB share a bin with 4 KiB: few file systems make them.
_LEAST_TOP_OCTAVE = 21  # Always reach 1 GiB, so that short seeks look short.


def near_zero(low: int, high: int) -> int:
    """Where to start an axis: at zero, which reads better, if that wastes little of it."""
    return 0 if 0 < low <= (high - low) // 16 else low


class Scale(Protocol):
    """What plots need of a scale. Plots that share a scale share their axis."""

    quantity: Quantity

    def see(self, lows: Integers, highs: Integers) -> None:
        """Note that each range from a low to a high, inclusive, must be on the axis."""

    def axis(self, bins: int) -> Axis:
        """Cut an axis of about `bins` bins at most."""


class _Extent:
    def __init__(self) -> None:
        self._seen: tuple[int, int] | None = None

    def see(self, lows: Integers, highs: Integers) -> None:
        """Widen the extent to hold these ranges."""
        low, high = int(lows.min()), int(highs.max())
        before = self._seen or (low, high)
        self._seen = min(low, before[0]), max(high, before[1])


class Linear(_Extent):
    """Equal bins from the least value to the greatest, each a whole number of `grain`s wide."""

    def __init__(self, title: str, quantity: Quantity, grain: int = 1) -> None:
        super().__init__()
        self._title = title
        self.quantity = quantity
        self._grain = grain

    def axis(self, bins: int) -> Axis:
        """Cut the axis."""
        low, high = self._seen or (0, 0)
        low = near_zero(low, high)
        low -= low % self._grain
        width = ((high - low) // (bins * self._grain) + 1) * self._grain
        edges = low + width * np.arange((high - low) // width + 2)
        return Axis(self._title, self.quantity, edges)


def _octave_edges(first: int, last: int, bins: int, finest: int) -> Integers:
    """Edges from 2**first to at least 2**last, with whole octaves per bin or bins per octave."""
    octaves = last - first
    if bins < octaves:
        step = math.ceil(octaves / max(bins, 1))
        return 1 << np.minimum(np.arange(first, last + step, step), last)
    parts = min(bins // octaves, finest)
    edges = np.ceil(np.exp2(first + np.arange(octaves * parts + 1) / parts))
    return np.unique(edges.astype(np.int64))


class DistanceScale(_Extent):
    """Seek distances on a logarithmic scale, with a bin of its own for no seek at all."""

    quantity: Quantity = "distance"

    def __init__(self, title: str, *, signed: bool) -> None:
        super().__init__()
        self._title = title
        self._signed = signed

    def axis(self, bins: int) -> Axis:
        """Cut the axis. A signed one is symmetric."""
        low, high = self._seen or (0, 0)
        top = max(max(-low, high).bit_length(), _LEAST_TOP_OCTAVE)
        room = (bins - 1) // 2 if self._signed else bins - 1
        forward = _octave_edges(_BLOCK_OCTAVE, top, room, finest=1)
        forward[0] = 1
        before = 1 - forward[::-1] if self._signed else np.zeros(1, np.int64)
        return Axis(self._title, self.quantity, np.concatenate([before, forward]))


class Latencies(_Extent):
    """Nanoseconds on a logarithmic scale."""

    quantity: Quantity = "latency"

    def axis(self, bins: int) -> Axis:
        """Cut the axis."""
        low, high = self._seen or (1, 1)
        first = min(max(low, 1).bit_length() - 1, 58)
        last = min(max(high.bit_length(), first + 4), 62)
        return Axis("latency", self.quantity, _octave_edges(first, last, bins, finest=bins))


class Categories(_Extent):
    """One bin for each name. A value is an index into the names."""

    quantity: Quantity = "category"

    def __init__(self, title: str, names: Sequence[str]) -> None:
        super().__init__()
        self._title = title
        self._names = tuple(names)

    def axis(self, bins: int) -> Axis:
        """Return the axis, which has all its names however few `bins` are asked for."""
        return Axis(self._title, self.quantity, np.arange(len(self._names) + 1), names=self._names)
