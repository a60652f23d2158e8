# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Axes: bins with exact integer edges."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from seekscope.capture.addresses import Integers

# Time and latency are nanoseconds, distance is sectors. An address is a sector with the disk's
# index in its top bits, so that the disks of a capture lie one after another on one axis.
Quantity = Literal["time", "order", "address", "distance", "latency", "number", "category"]
# Both follow the recording, so phases and losses have a place on them. "order" counts requests.
TIMED = ("time", "order")
DISK_SHIFT = 53
MAX_DISKS = 1 << (62 - DISK_SHIFT)


def split_address(address: int) -> tuple[int, int]:
    """Return the disk and the sector of an address."""
    return divmod(address, 1 << DISK_SHIFT)


@dataclass(frozen=True)
class Axis:
    """Bin `i` holds the values from `edges[i]` up to, but not including, `edges[i + 1]`.

    Views give every bin the same size, so a position on the axis is counted in bins.
    """

    title: str
    quantity: Quantity
    edges: Integers
    folds: tuple[int, ...] = ()  # Bins that each stand for a long empty range.
    names: tuple[str, ...] = ()  # Of the categories, or of the disks if there are several.

    @property
    def bins(self) -> int:
        """How many bins there are."""
        return len(self.edges) - 1

    def locate(self, values: Integers) -> Integers:
        """The bin of each value. Values beyond an end of the axis get the bin at that end."""
        widths = np.diff(self.edges)
        if (widths == widths[0]).all():
            # Several times as fast as a search.
            low, high = int(self.edges[0]), int(self.edges[-1])
            bins: Integers = (np.clip(values, low, high - 1) - low) // widths[0]
            return bins
        return np.searchsorted(self.edges[1:-1], values, side="right")

    def positions(self, values: Integers) -> NDArray[np.float64]:
        """Where each value lies, in bins from the start of the axis."""
        index = self.locate(values)
        low = self.edges[index]
        within: NDArray[np.float64] = (values - low) / (self.edges[index + 1] - low)
        return np.clip(within, 0, 1) + index.astype(np.float64)

    def position(self, value: int) -> float:
        """Where one value lies."""
        return float(self.positions(np.array([value]))[0])

    def pieces(self) -> list[tuple[int, int]]:
        """The ranges of values that lie between the folds."""
        firsts = [0, *(fold + 1 for fold in self.folds)]
        ends = [*self.folds, self.bins]
        return [(int(self.edges[a]), int(self.edges[b])) for a, b in zip(firsts, ends, strict=True)]
