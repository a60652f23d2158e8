# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Sparse cells, with the processes and files behind each, for pictures that zoom."""

import polars as pl

from seekscope.heatmap.axes import Axis, Quantity
from seekscope.heatmap.plot import Plot
from seekscope.heatmap.survey import Survey, points_of

_PLACE = ("x", "y", "y_last", "layer")
_OWNER = {"comm": pl.Binary(), "file": pl.Int64(), "label": pl.Binary()}
_OWNERS_PER_CELL = 2


def mergeable(quantity: Quantity) -> bool:
    """Whether neighbouring bins may be joined. "No seek" must not join the shortest seeks."""
    return quantity in ("time", "address", "number")


class Cells:
    """Rows of x, y, y_last, layer, comm, file, label and weight, however many events are added.

    To stay within `allowance` rows it forgets each cell's lesser owners, and then joins bins.
    The weights always add up to those of the events.
    """

    def __init__(self, plot: Plot, x: Axis, y: Axis, allowance: int) -> None:
        self._plot = plot
        self._axes = {"x": x, "y": y}
        self._allowance = allowance
        self.steps = {"x": 1, "y": 1}  # Bins that are joined. A row has the first of them.
        self.rows = pl.DataFrame(
            schema={**dict.fromkeys(_PLACE, pl.Int64()), **_OWNER, "weight": pl.Int64()}
        )

    def add(self, events: pl.DataFrame) -> None:
        """Count more events."""
        owner = (
            (pl.col(name) if name in events.columns else pl.lit(None)).cast(kind).alias(name)
            for name, kind in _OWNER.items()
        )
        points = points_of(self._plot, events, *owner).filter(pl.col("weight") > 0)
        bins = {name: self._axes[name[0]].locate(points[name].to_numpy()) for name in _PLACE[:3]}
        points = points.with_columns(**bins).select(self.rows.columns)
        self.rows = self.rows.vstack(self._summed(points))
        if self.rows.height > 3 * self._allowance:
            self.shrink(self._allowance)

    def shrink(self, allowance: int) -> None:
        """Lose as much detail as it takes to get down to `allowance` rows, if that can be done."""
        self.rows = self._summed(self.rows)
        while self.rows.height > allowance:
            self._keep_owners(_OWNERS_PER_CELL)
            if self.rows.height <= allowance:
                break
            bins = {
                name: axis.bins / self.steps[name]
                for name, axis in self._axes.items()
                if mergeable(axis.quantity) and axis.bins > self.steps[name]
            }
            if not bins:
                self._keep_owners(0)
                break
            self.steps[max(bins, key=bins.__getitem__)] *= 2
            self.rows = self._summed(self.rows)

    def _summed(self, rows: pl.DataFrame) -> pl.DataFrame:
        places = (pl.col(name) - pl.col(name) % self.steps[name[0]] for name in _PLACE[:3])
        return rows.with_columns(places).group_by(*_PLACE, *_OWNER).sum()

    def _keep_owners(self, count: int) -> None:
        anonymous = pl.all_horizontal(pl.col(_OWNER).is_null())
        named = self.rows.filter(~anonymous).sort(*_PLACE, "weight", *_OWNER)
        # Sorted like this, a row is among the heaviest if its cell ends within `count` rows.
        kept = pl.any_horizontal(pl.col(_PLACE).ne_missing(pl.col(_PLACE).shift(-count)))
        named = named.with_columns(pl.when(kept).then(name).alias(name) for name in _OWNER)
        self.rows = self._summed(named.vstack(self.rows.filter(anonymous)))


def collect_cells(
    surveyed: Survey, axes: dict[Plot, tuple[Axis, Axis]], allowance: int
) -> dict[Plot, list[Cells]]:
    """For each plot that was surveyed, the cells of each input."""
    found = {
        plot: [Cells(plot, *axes[plot], allowance) for _ in surveyed.subjects]
        for plot in surveyed.plots
    }
    for index, subject in enumerate(surveyed.subjects):
        for events, sharing in surveyed.streams.items():
            for part in events.read(subject):
                for plot in sharing:
                    found[plot][index].add(part)
    return found
