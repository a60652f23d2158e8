# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""From counts to colours. Every renderer uses these ramps and this rule.

Blue against orange, and teal against magenta, stay apart under the common kinds of colour
blindness. Along a ramp lightness alone carries the count.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seekscope.capture.addresses import Integers
from seekscope.heatmap.grids import Counts, PlotRow
from seekscope.heatmap.plot import COLOUR_CYCLE

LEVELS = 24
# A cell has the colour of "both" once the lesser of its two layers has this share of it.
MIXED_SHARE = 0.2
_MIXED_RAMP = 2

Colours = NDArray[np.uint8]
_Ramp = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Theme:
    """The colours of a picture. A ramp runs from one event to the most."""

    paper: str
    panel: str
    ink: str
    muted: str
    rule: str
    alarm: str
    pair: tuple[_Ramp, _Ramp, _Ramp]  # The first layer, the second, and both.
    signed: tuple[_Ramp, _Ramp]  # Fewer, and more.
    cycle: tuple[str, ...]


LIGHT = Theme(
    paper="#ffffff",
    panel="#f5f6f8",
    ink="#1b1f27",
    muted="#5b6472",
    rule="#d5d9e0",
    alarm="#c2182b",
    pair=(
        ("#86b9ea", "#2273c9", "#08205c"),
        ("#f8b968", "#e06c0a", "#6e2502"),
        ("#b0b0b0", "#6b6b6b", "#161616"),
    ),
    signed=(("#b5e0d8", "#2b9a8d", "#00443c"), ("#f3c3df", "#d0509b", "#780a4b")),
    # Okabe and Ito's palette, without yellow and black, which each fail on one background.
    cycle=("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
)
DARK = Theme(
    paper="#12151b",
    panel="#1a1f28",
    ink="#e8ebf0",
    muted="#9aa4b2",
    rule="#363e4b",
    alarm="#ff7b86",
    pair=(
        ("#245a9e", "#3f9df2", "#a9dcff"),
        ("#8f4a10", "#f08c1f", "#ffd68a"),
        ("#5c5c5c", "#a3a3a3", "#f7f7f7"),
    ),
    signed=(("#17504b", "#2fae9f", "#c9f7ef"), ("#6b2250", "#dd5ca8", "#ffd9ee")),
    cycle=("#2f8fd0", "#e69f00", "#12b587", "#cc79a7", "#8fd0f5", "#e56e14"),
)


def ramp_colours(ramp: _Ramp) -> Colours:
    """Return the colours of a ramp, one for each level."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in ramp])
    places = np.linspace(0, len(ramp) - 1, LEVELS)
    channels = [np.interp(places, range(len(ramp)), channel) for channel in stops.T]
    return np.stack(channels, axis=1).round().astype(np.uint8)


def hex_of(colour: Colours) -> str:
    """Return a colour as #rrggbb."""
    return "#" + bytes(colour[:3]).hex()


class ColourScale:
    """One logarithmic colour scale for all the grids of a row."""

    def __init__(self, row: PlotRow, theme: Theme) -> None:
        self._signed = row.signed
        self._cycle = row.plot.layers == COLOUR_CYCLE and not row.signed
        self.peak = max(2, *(round(np.abs(grid.counts.sum(axis=0)).max()) for grid in row.grids))
        ramps: tuple[_Ramp, ...]
        if row.signed:
            ramps, names = theme.signed, ["fewer", "more"]
        elif self._cycle:
            ramps, names = tuple((colour,) for colour in theme.cycle), []
        else:
            ramps, names = theme.pair, [*row.plot.layers, "both"]
        self.table = np.stack([ramp_colours(ramp) for ramp in ramps])  # By ramp and level.
        shades = (self.shades(grid.counts) for grid in row.grids)
        used = np.concatenate([ramp[level >= 0] for ramp, level in shades])
        self.legend = [(ramp, name) for ramp, name in enumerate(names) if ramp in used]

    def shades(self, counts: Counts) -> tuple[Integers, Integers]:
        """Return each cell's ramp, and its level on that ramp or -1 if the cell is empty."""
        total = counts.sum(axis=0)
        if self._signed:
            ramp = (total > 0).astype(np.int64)
        else:
            ramp = counts.argmax(axis=0)
            if not self._cycle:
                ramp[total - counts.max(axis=0) >= total * MIXED_SHARE] = _MIXED_RAMP
        size = np.abs(total)
        share = np.minimum(np.log(np.maximum(size, 1)) / math.log(self.peak), 1)
        level = np.rint(share * (LEVELS - 1)).astype(np.int64)
        return ramp, np.where(size > 0, level, -1)

    def pixels(self, counts: Counts) -> Colours:
        """Return the RGBA colour of each cell. Empty cells are transparent."""
        ramp, level = self.shades(counts)
        alpha = np.where(level >= 0, 255, 0).astype(np.uint8)
        return np.dstack([self.table[ramp, level], alpha])
