# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The first pass over the events of a heatmap, which finds how far its axes must reach."""

import collections
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from seekscope.base.prefetch import prefetched
from seekscope.heatmap.annotations import lost_times
from seekscope.heatmap.axes import TIMED, Axis
from seekscope.heatmap.plot import Events, Plot
from seekscope.heatmap.subject import Subject

# Events that fit in this much memory are kept for the second pass: about four million requests.
_KEPT_BYTES = 128 << 20


def points_of(plot: Plot, events: pl.DataFrame, *extra: pl.Expr) -> pl.DataFrame:
    """The points that `plot` makes of `events`, with the `extra` columns."""
    columns = {"y_last": plot.points["y"], "layer": pl.lit(0), "weight": pl.lit(1), **plot.points}
    return events.select(
        *extra, **{name: value.cast(pl.Int64) for name, value in columns.items()}
    ).drop_nulls(list(columns))


def axes_of(plot: Plot, across: int, up: int) -> tuple[Axis, Axis]:
    """Cut the x and y axes of a plot that has been surveyed."""
    if plot.x is not plot.y:
        return plot.x.axis(across), plot.y.axis(up)
    # One scale both ways is a matrix of moves. Equal axes make staying put a straight diagonal.
    axis = plot.x.axis(min(across, up))
    return replace(axis, title=f"starting {axis.title}"), replace(
        axis, title=f"destination {axis.title}"
    )


class Survey:
    """Shows every event to the scales of `plots`, and adds up the captions on the way."""

    def __init__(self, subjects: Sequence[Subject], plots: Sequence[Plot]) -> None:
        self.subjects = subjects
        # Each stream of events, with the plots that it fills.
        self.streams = {
            events: [plot for plot in plots if plot.events is events]
            for events in (plot.events for plot in plots)
        }
        self.captions: list[list[str]] = []
        self.seconds: list[float] = []  # The modelled disk time of each input, or 0.
        self._filled: set[Plot] = set()
        self._kept: dict[tuple[Subject, Events], list[pl.DataFrame]] = {}
        self._room: float = _KEPT_BYTES
        for subject in subjects:
            totals = {events: self._look(subject, events) for events in self.streams}
            facts = (fact for each, sums in totals.items() for fact in each.caption(subject, sums))
            self.captions.append(list(dict.fromkeys(facts)))
            self.seconds.append(
                next(filter(None, (sums["seconds"] for sums in totals.values())), 0)
            )
            starts, ends = lost_times(subject)
            for plot in plots:
                if len(starts) and plot.x.quantity in TIMED:
                    plot.x.see(starts, ends)
        self.found = bool(self._filled)  # Some event passed the filters.
        # A plot with nothing in it is left out, unless they are all like that.
        self.plots = [plot for plot in plots if plot in self._filled or not self.found]
        for sharing in self.streams.values():
            sharing[:] = [plot for plot in sharing if plot in self.plots]

    def parts(self, subject: Subject, events: Events) -> Iterable[pl.DataFrame]:
        """The events once more, with at least the columns that the plots use."""
        return self._kept.get((subject, events)) or prefetched(events.read(subject))

    def _look(self, subject: Subject, events: Events) -> dict[str, float]:
        totals: dict[str, float] = collections.defaultdict(float)
        for part in self._keeping(subject, events):
            for name, value in part.select(**events.totals).row(0, named=True).items():
                totals[name] += value or 0
            for plot in self.streams[events]:
                points = points_of(plot, part)
                if points.height:
                    self._filled.add(plot)
                    x = points["x"].to_numpy()
                    plot.x.see(x, x)
                    plot.y.see(points["y"].to_numpy(), points["y_last"].to_numpy())
        return totals

    def _keeping(self, subject: Subject, events: Events) -> Iterator[pl.DataFrame]:
        values = (value for plot in self.streams[events] for value in plot.points.values())
        used = {name for value in values for name in value.meta.root_names()}
        kept = []
        for part in prefetched(events.read(subject)):
            kept.append(part.select(used))
            self._room -= kept[-1].estimated_size()
            if self._room < 0:
                kept.clear()
            yield part
        self._kept[subject, events] = kept
