# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Counting the events of one or more captures into grids that share their axes."""

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.heatmap.annotations import Annotations, annotate, notes
from seekscope.heatmap.axes import Axis
from seekscope.heatmap.plot import Plot
from seekscope.heatmap.subject import Subject
from seekscope.heatmap.survey import Survey, axes_of, points_of

Counts = NDArray[np.float64]
# The most bins across and up that a view has room for.
Shape = Callable[[Plot], tuple[int, int]]


@dataclass(frozen=True)
class Grid:
    """One plot of one input."""

    counts: Counts  # By layer, y and x. An event counts in every cell that it covers.
    profile: Counts  # By layer and y. An event counts once, where it starts.
    annotations: Annotations


@dataclass(frozen=True)
class Row:
    """One plot of every input, on the same axes."""

    plot: Plot
    x: Axis
    y: Axis
    grids: list[Grid]


@dataclass(frozen=True)
class Heatmap:
    """Rows of plots, with a column for each input."""

    titles: list[str]
    captions: list[list[str]]
    rows: list[Row]
    notes: list[str]
    seconds: list[float]  # The modelled disk time of each input, or 0 where there is none.
    signed: bool = False  # The counts are differences.


class _Tally:
    def __init__(self, plot: Plot, x: Axis, y: Axis) -> None:
        self._plot, self._x, self._y = plot, x, y
        self._starts = np.zeros((len(plot.layers), y.bins, x.bins))
        # Steps up and down along y, for the cells that events cover beyond their first.
        self._steps = np.zeros((len(plot.layers), y.bins + 1, x.bins))

    def add(self, events: pl.DataFrame) -> None:
        points = points_of(self._plot, events)
        layers, weights = points["layer"].to_numpy(), points["weight"].to_numpy().astype(np.float64)
        columns, rows = (
            self._x.locate(points["x"].to_numpy()),
            self._y.locate(points["y"].to_numpy()),
        )
        cells = (layers * self._y.bins + rows) * self._x.bins + columns
        self._starts += np.bincount(cells, weights, self._starts.size).reshape(self._starts.shape)
        if "y_last" in self._plot.points:
            lasts = points["y_last"].to_numpy()
            long = np.flatnonzero(lasts >= self._y.edges[1:][rows])
            for row, sign in ((rows[long], 1), (self._y.locate(lasts[long]), -1)):
                np.add.at(self._steps, (layers[long], row + 1, columns[long]), sign * weights[long])

    def grid(self, subject: Subject) -> Grid:
        counts = self._starts + np.cumsum(self._steps, axis=1)[:, :-1]
        annotations = annotate(subject, self._plot, self._x, self._y)
        return Grid(counts, self._starts.sum(axis=2), annotations)


def tally(surveyed: Survey, shape: Shape) -> Heatmap:
    """Count the events into grids of the size that `shape` gives for each plot."""
    subjects = surveyed.subjects
    rows = {plot: Row(plot, *axes_of(plot, *shape(plot)), []) for plot in surveyed.plots}
    for subject in subjects:
        for events, sharing in surveyed.streams.items():
            tallies = [_Tally(plot, rows[plot].x, rows[plot].y) for plot in sharing]
            with ThreadPoolExecutor() as workers:
                for part in surveyed.parts(subject, events):
                    list(workers.map(_Tally.add, tallies, itertools.repeat(part)))
            for plot, counter in zip(sharing, tallies, strict=True):
                rows[plot].grids.append(counter.grid(subject))
    return Heatmap(
        [subject.label for subject in subjects],
        surveyed.captions,
        list(rows.values()),
        [
            f"{subject.label}: {note}" if len(subjects) > 1 else note
            for subject in subjects
            for note in notes(subject.capture)
        ]
        + subjects[0].options.describe(),
        surveyed.seconds,
    )


def difference(heatmap: Heatmap) -> Heatmap:
    """The second input's counts minus the first's, with the layers added together."""

    def subtract(before: Grid, after: Grid) -> Grid:
        losses = before.annotations.losses + after.annotations.losses
        return Grid(
            (after.counts - before.counts).sum(axis=0, keepdims=True),
            (after.profile - before.profile).sum(axis=0, keepdims=True),
            replace(after.annotations, losses=sorted(losses, key=lambda loss: loss.start)),
        )

    first, second = heatmap.titles
    return Heatmap(
        [f"{second} minus {first}"],
        [
            [
                old if old == new else f"{old} → {new}"
                for old, new in zip(*heatmap.captions, strict=False)
            ]
        ],
        [replace(row, grids=[subtract(*row.grids)]) for row in heatmap.rows],
        heatmap.notes,
        seconds=[0],
        signed=True,
    )
