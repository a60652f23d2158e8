# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Counting the events of one or more captures into grids that share their axes.

There are two passes over the events, part by part: one finds the axes and one counts.
"""

import collections
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.analyses.heatmaps.annotations import Annotations, annotate, lost_times, notes
from seekscope.analyses.heatmaps.axes import TIMED, Axis
from seekscope.analyses.heatmaps.plot import Events, Plot
from seekscope.analyses.heatmaps.subject import Subject

__all__ = [
    "Grid",
    "Heatmap",
    "Row",
    "Shape",
    "Survey",
    "axes_of",
    "difference",
    "points_of",
    "streams",
    "survey",
    "tally",
]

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


@dataclass(frozen=True)
class Survey:
    """Plots whose scales have seen every event, so that they can cut their axes."""

    subjects: Sequence[Subject]
    plots: Sequence[Plot]
    captions: list[list[str]]
    seconds: list[float]
    found: bool  # Some event passed the filters.


def points_of(plot: Plot, events: pl.DataFrame, *extra: pl.Expr) -> pl.DataFrame:
    """The points that `plot` makes of `events`, with the `extra` columns."""
    columns = {"y_last": plot.points["y"], "layer": pl.lit(0), "weight": pl.lit(1), **plot.points}
    return events.select(
        *extra, **{name: value.cast(pl.Int64) for name, value in columns.items()}
    ).drop_nulls(list(columns))


def streams(plots: Sequence[Plot]) -> Iterator[tuple[Events, list[Plot]]]:
    """Each stream of events, with the plots that it fills."""
    for events in dict.fromkeys(plot.events for plot in plots):
        yield events, [plot for plot in plots if plot.events is events]


def survey(subjects: Sequence[Subject], plots: Sequence[Plot]) -> Survey:
    """Show every event to the scales of `plots`, and add up the captions on the way."""
    captions: list[list[str]] = [[] for _ in subjects]
    seconds = [0.0] * len(subjects)
    found = False
    for index, (subject, caption) in enumerate(zip(subjects, captions, strict=True)):
        for events, sharing in streams(plots):
            totals: dict[str, float] = collections.defaultdict(float)
            for part in events.read(subject):
                for name, value in part.select(**events.totals).row(0, named=True).items():
                    totals[name] += value or 0
                for plot in sharing:
                    found |= _see(plot, points_of(plot, part))
            caption += [fact for fact in events.caption(subject, totals) if fact not in caption]
            seconds[index] = seconds[index] or totals["seconds"]
        starts, ends = lost_times(subject)
        for plot in plots:
            if len(starts) and plot.x.quantity in TIMED:
                plot.x.see(starts, ends)
    return Survey(subjects, plots, captions, seconds, found)


def _see(plot: Plot, points: pl.DataFrame) -> bool:
    if points.height:
        x = points["x"].to_numpy()
        plot.x.see(x, x)
        plot.y.see(points["y"].to_numpy(), points["y_last"].to_numpy())
    return points.height > 0


class _Tally:
    def __init__(self, plot: Plot, x: Axis, y: Axis) -> None:
        self._plot, self._x, self._y = plot, x, y
        self._starts = np.zeros((len(plot.layers), y.bins, x.bins))
        self._ends = np.zeros_like(self._starts)

    def add(self, events: pl.DataFrame) -> None:
        points = points_of(self._plot, events)
        weights = points["weight"].to_numpy().astype(np.float64)
        base = points["layer"].to_numpy() * (self._y.bins * self._x.bins)
        base += self._x.locate(points["x"].to_numpy())
        rows = self._y.locate(points["y"].to_numpy())
        starts = np.bincount(base + rows * self._x.bins, weights, self._starts.size)
        self._starts += starts.reshape(self._starts.shape)
        lasts = points["y_last"].to_numpy()
        # Few events reach past the bin where they start, so only those are looked up again.
        longer = np.flatnonzero(lasts >= self._y.edges[rows + 1])
        rows[longer] = self._y.locate(lasts[longer])
        ends = np.bincount(base + rows * self._x.bins, weights, self._starts.size)
        self._ends += ends.reshape(self._starts.shape)

    def grid(self, subject: Subject) -> Grid:
        counts = np.cumsum(self._starts - self._ends, axis=1) + self._ends
        annotations = annotate(subject, self._plot, self._x, self._y)
        return Grid(counts, self._starts.sum(axis=2), annotations)


def axes_of(plot: Plot, across: int, up: int) -> tuple[Axis, Axis]:
    """Cut the x and y axes of a plot that has been surveyed."""
    if plot.x is not plot.y:
        return plot.x.axis(across), plot.y.axis(up)
    # One scale both ways is a matrix of moves. Equal axes make staying put a straight diagonal.
    axis = plot.x.axis(min(across, up))
    return replace(axis, title=f"from {axis.title}"), replace(axis, title=f"to {axis.title}")


def tally(surveyed: Survey, shape: Shape) -> Heatmap:
    """Count the events into grids of the size that `shape` gives for each plot."""
    subjects = surveyed.subjects
    rows = {plot: Row(plot, *axes_of(plot, *shape(plot)), []) for plot in surveyed.plots}
    for subject in subjects:
        for events, sharing in streams(surveyed.plots):
            tallies = [_Tally(plot, rows[plot].x, rows[plot].y) for plot in sharing]
            for part in events.read(subject):
                for counter in tallies:
                    counter.add(part)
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
