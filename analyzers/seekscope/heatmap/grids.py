# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The second pass over the events of a heatmap, which counts them.

A picture of a fixed size gets dense grids. The HTML page, which zooms, gets sparse cells.
"""

import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.heatmap.annotations import Annotations, annotate
from seekscope.heatmap.axes import Axis, Quantity
from seekscope.heatmap.build import Heatmap
from seekscope.heatmap.input import HeatmapInput, HeatmapNote
from seekscope.heatmap.plot import Plot

Counts = NDArray[np.float64]

_BIN_COLUMNS = {"x": "x", "y": "y", "y_last": "y"}  # Each with its axis.
_CELL_COLUMNS = (*_BIN_COLUMNS, "layer")
_OWNER_COLUMNS = {"comm": pl.Binary(), "file": pl.Int64(), "label": pl.Binary()}
_OWNERS_PER_CELL = 2


@dataclass(frozen=True)
class CountGrid:
    """One plot of one input."""

    counts: Counts  # By layer, y and x. An event counts in every cell that it covers.
    profile: Counts  # By layer and y. An event counts once, where it starts.
    annotations: Annotations


@dataclass(frozen=True)
class PlotRow:
    """One plot of every input, on the same axes."""

    plot: Plot
    x: Axis
    y: Axis
    grids: list[CountGrid]
    signed: bool = False  # The counts are differences.


@dataclass(frozen=True)
class Picture:
    """All that a renderer draws: rows of plots, with a column for each input."""

    titles: list[str]
    captions: list[list[str]]
    seconds: list[float]  # The modelled disk time of each input, or 0 where there is none.
    rows: list[PlotRow]
    notes: list[HeatmapNote]


def count_grids(heatmap: Heatmap, x_bins: int, y_bins: int, *, subtract: bool = False) -> Picture:
    """Return a grid of about this size for each plot: of each input, or of their difference."""
    rows = {plot: PlotRow(plot, *plot.axes(x_bins, y_bins), []) for plot in heatmap.plots}
    for input_, (stream, plots) in itertools.product(heatmap.inputs, heatmap.streams.items()):
        counters = [_GridCounter(rows[plot]) for plot in plots]
        with ThreadPoolExecutor() as workers:
            for part in heatmap.events(input_, stream):
                list(workers.map(_GridCounter.add, counters, itertools.repeat(part)))
        for plot, counter in zip(plots, counters, strict=True):
            rows[plot].grids.append(counter.grid(input_))
    titles = [input_.label for input_ in heatmap.inputs]
    picture = Picture(titles, heatmap.captions, heatmap.seconds, [*rows.values()], heatmap.notes())
    return _difference(picture) if subtract else picture


class _GridCounter:
    def __init__(self, row: PlotRow) -> None:
        self._plot, self._x, self._y = row.plot, row.x, row.y
        self._starts = np.zeros((len(row.plot.layers), row.y.bins, row.x.bins))
        # Its running sum along y counts the cells that events cover beyond their first.
        self._steps = np.zeros((len(row.plot.layers), row.y.bins + 1, row.x.bins))

    def add(self, events: pl.DataFrame) -> None:
        points = self._plot.points(events)
        layers, weights = points["layer"].to_numpy(), points["weight"].to_numpy().astype(np.float64)
        x, y = self._x.locate(points["x"].to_numpy()), self._y.locate(points["y"].to_numpy())
        cells = (layers * self._y.bins + y) * self._x.bins + x
        self._starts += np.bincount(cells, weights, self._starts.size).reshape(self._starts.shape)
        if "y_last" in self._plot.columns:
            lasts = points["y_last"].to_numpy()
            long = np.flatnonzero(lasts >= self._y.edges[1:][y])  # They reach into the next bin.
            for after, sign in ((y[long], 1), (self._y.locate(lasts[long]), -1)):
                np.add.at(self._steps, (layers[long], after + 1, x[long]), sign * weights[long])

    def grid(self, input_: HeatmapInput) -> CountGrid:
        counts = self._starts + np.cumsum(self._steps, axis=1)[:, :-1]
        annotations = annotate(input_, self._plot, self._x, self._y)
        return CountGrid(counts, self._starts.sum(axis=2), annotations)


def _difference(picture: Picture) -> Picture:
    """Return one column: the second input's counts minus the first's, with the layers added up."""
    rows = []
    for row in picture.rows:
        before, after = row.grids
        losses = sorted(before.annotations.losses + after.annotations.losses)
        grid = CountGrid(
            (after.counts - before.counts).sum(axis=0, keepdims=True),
            (after.profile - before.profile).sum(axis=0, keepdims=True),
            replace(after.annotations, losses=losses),
        )
        rows.append(replace(row, grids=[grid], signed=True))
    first, second = picture.titles
    facts = zip(*picture.captions, strict=False)
    caption = [old if old == new else f"{old} → {new}" for old, new in facts]
    return Picture([f"{second} minus {first}"], [caption], [0], rows, picture.notes)


def mergeable(quantity: Quantity) -> bool:
    """Return whether neighbouring bins may be merged. "No seek" must stay apart from seeks."""
    return quantity in ("time", "address", "number")


class SparseCells:
    """One plot of one input as rows of x, y, y_last, layer, comm, file, label and weight.

    To stay near `most_rows` it forgets each cell's lesser owners, and then merges bins. The weights
    always add up to those of the events.
    """

    def __init__(self, plot: Plot, x: Axis, y: Axis, most_rows: int) -> None:
        self._plot = plot
        self._axes = {"x": x, "y": y}
        self._most_rows = most_rows
        self.steps = {"x": 1, "y": 1}  # How many bins are merged. A row has the first of them.
        schema = {**dict.fromkeys(_CELL_COLUMNS, pl.Int64()), **_OWNER_COLUMNS}
        self.rows = pl.DataFrame(schema=schema | {"weight": pl.Int64()})

    def add(self, events: pl.DataFrame) -> None:
        """Count more events."""
        owners = (
            (pl.col(name) if name in events.columns else pl.lit(None)).cast(dtype).alias(name)
            for name, dtype in _OWNER_COLUMNS.items()
        )
        points = self._plot.points(events, *owners).filter(pl.col("weight") > 0)
        bins = {
            name: self._axes[axis].locate(points[name].to_numpy())
            for name, axis in _BIN_COLUMNS.items()
        }
        points = points.with_columns(**bins).select(self.rows.columns)
        self.rows = self.rows.vstack(self._summed(points))
        if self.rows.height > 3 * self._most_rows:
            self.shrink(self._most_rows)

    def shrink(self, most_rows: int) -> None:
        """Give up as much detail as it takes to get down to `most_rows`, if that can be done."""
        self.rows = self._summed(self.rows)
        while self.rows.height > most_rows:
            self._keep_heaviest_owners(_OWNERS_PER_CELL)
            if self.rows.height <= most_rows:
                break
            bins_left = {
                name: axis.bins / self.steps[name]
                for name, axis in self._axes.items()
                if mergeable(axis.quantity) and axis.bins > self.steps[name]
            }
            if not bins_left:
                self._keep_heaviest_owners(0)
                break
            self.steps[max(bins_left, key=bins_left.__getitem__)] *= 2
            self.rows = self._summed(self.rows)

    def _summed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return one row for each cell and owner, in the merged bins."""
        merged = (pl.col(c) - pl.col(c) % self.steps[axis] for c, axis in _BIN_COLUMNS.items())
        return rows.with_columns(merged).group_by(*_CELL_COLUMNS, *_OWNER_COLUMNS).sum()

    def _keep_heaviest_owners(self, count: int) -> None:
        cell, anonymous = pl.col(_CELL_COLUMNS), pl.all_horizontal(pl.col(_OWNER_COLUMNS).is_null())
        named = self.rows.filter(~anonymous).sort(*_CELL_COLUMNS, "weight", *_OWNER_COLUMNS)
        # Sorted like this, a row is among the heaviest if its cell ends within `count` rows.
        heaviest = pl.any_horizontal(cell.ne_missing(cell.shift(-count)))
        named = named.with_columns(pl.when(heaviest).then(c).alias(c) for c in _OWNER_COLUMNS)
        self.rows = self._summed(named.vstack(self.rows.filter(anonymous)))


def count_cells(
    heatmap: Heatmap, axes: dict[Plot, tuple[Axis, Axis]], most_rows: int
) -> dict[Plot, list[SparseCells]]:
    """Return, for each plot, the cells of each input."""
    cells = {p: [SparseCells(p, *axes[p], most_rows) for _ in heatmap.inputs] for p in axes}
    for index, input_ in enumerate(heatmap.inputs):
        for stream, plots in heatmap.streams.items():
            for part in stream.read(input_):  # The heatmap's cache has no owners.
                for plot in plots:
                    cells[plot][index].add(part)
    return cells
