# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What is drawn over a grid: phases, losses, groups and the file system's own regions."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from seekscope.base.escape import printable
from seekscope.capture.addresses import Integers
from seekscope.capture.schema import is_phase_mark
from seekscope.heatmap.axes import TIMED, Axis, address_ranges
from seekscope.heatmap.input import HeatmapInput
from seekscope.heatmap.plot import Plot

_MOST_MARKS = 200
# A smaller region is left out: its band would seem to hold all the requests around it.
_LEAST_REGION_BINS = 0.2


@dataclass(frozen=True, order=True)
class Band:
    """A labelled part of an axis. Its ends are positions, counted in bins."""

    start: float
    end: float
    label: str

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


@dataclass(frozen=True)
class Annotations:
    """Marks and losses lie on the x axis, groups and regions on the y axis. Each is in order."""

    marks: list[Band]
    losses: list[Band]
    groups: list[Band]
    regions: list[Band]


def annotate(input_: HeatmapInput, plot: Plot, x: Axis, y: Axis) -> Annotations:
    """Return what `input_` knows that has a place on these axes."""
    timed = x.quantity in TIMED
    mapped = y.quantity == "address" and input_.filesystem.addresses.known
    marks = plot.marks(input_) if plot.marks else _phases(input_) if timed else []
    return Annotations(
        marks=_between_marks(x, marks),
        losses=_covering(x, *input_.losses([plot.events.probe]), "events lost") if timed else [],
        groups=_groups(input_, y) if mapped and input_.has_groups else [],
        regions=_regions(input_, y) if mapped else [],
    )


def _phases(input_: HeatmapInput) -> list[tuple[int, str]]:
    marks = input_.capture.table("marks").drop_nulls().sort("time")
    times = input_.on_clock(marks["time"].to_numpy() - input_.origin).tolist()
    labels = (printable(label) if is_phase_mark(label) else "" for label in marks["label"])
    return list(zip(times, labels, strict=True))


def _between_marks(x: Axis, marks: list[tuple[int, str]]) -> list[Band]:
    """Return a band from each mark to the next, or only the widest if there are too many."""
    places = [*x.positions(np.array([start for start, _ in marks], np.int64)).tolist(), x.bins]
    bands = (Band(places[at], places[at + 1], label) for at, (_, label) in enumerate(marks))
    widest_first = sorted((band for band in bands if band.length > 0), key=lambda b: -b.length)
    return sorted(widest_first[:_MOST_MARKS])


def _covering(axis: Axis, firsts: Integers, lasts: Integers, label: str) -> list[Band]:
    """Return a band for each run of bins that the ranges touch, leaving out folds."""
    shown = (lasts >= axis.edges[0]) & (firsts < axis.edges[-1])
    begun = np.bincount(axis.locate(firsts[shown]), minlength=axis.bins + 1)
    ended = np.bincount(axis.locate(lasts[shown]) + 1, minlength=axis.bins + 1)
    touched = np.cumsum(begun - ended) > 0
    touched[list(axis.folds)] = False
    runs = np.flatnonzero(np.diff(touched, prepend=False)).reshape(-1, 2)
    return [Band(start, end, label) for start, end in runs.tolist()]


def _groups(input_: HeatmapInput, y: Axis) -> list[Band]:
    """Return a band for each run of bins whose middles lie in one group."""
    middles = (y.edges[:-1] + y.edges[1:]) // 2
    middles[list(y.folds)] = -1
    bands, start = [], 0
    for length, group in input_.groups_at(middles).rle().struct.unnest().rows():
        if group is not None:
            bands.append(Band(start, start + length, str(group)))
        start += length
    return bands


def _regions(input_: HeatmapInput, y: Axis) -> list[Band]:
    """Return bands for the journal, the inode tables and the like, on each disk with a copy."""
    bands = []
    regions = input_.capture.table("regions").drop_nulls().filter(pl.col("length") > 0)
    for (label,), rows in regions.group_by("label", maintain_order=True):
        offsets, lengths = rows["offset"].to_numpy(), rows["length"].to_numpy()
        pieces = input_.filesystem.addresses.copies(offsets, lengths)
        firsts, lasts = address_ranges(pieces)
        region_bins = np.bincount(pieces.extent, y.positions(lasts + 1) - y.positions(firsts))
        large = region_bins[pieces.extent] >= _LEAST_REGION_BINS
        bands += _covering(y, firsts[large], lasts[large], printable(label))
    return sorted(bands, key=lambda band: band.start)
