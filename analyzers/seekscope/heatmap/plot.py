# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a kind of heatmap defines: which events it shows, on which scales, in which layers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from seekscope.heatmap.axes import Axis, Scale
from seekscope.heatmap.input import HeatmapInput

# Layers that have no names: their colours only tell neighbours apart.
COLOUR_CYCLE = ("",) * 6


def _labelled_path(input_: HeatmapInput, file: int) -> bytes:
    return input_.labeller.path(file) if input_.labeller else b"?"


@dataclass(frozen=True, eq=False)
class EventStream:
    """A source of events. Plots that share one are all filled in the same pass over it.

    Where owners are asked for and known, events have the columns "comm", "file" (an id that
    `path` can name) and "label" (for what is not a file).
    """

    probe: str  # That records them. The losses of other probes are not drawn.
    read: Callable[[HeatmapInput], Iterator[pl.DataFrame]]  # Yields them filtered, in parts.
    totals: Mapping[str, pl.Expr]  # Added up over the parts. "seconds" is modelled disk time.
    caption: Callable[[HeatmapInput, Mapping[str, float]], list[str]]  # Puts totals into words.
    path: Callable[[HeatmapInput, int], bytes] = _labelled_path


@dataclass(frozen=True, kw_only=True, eq=False)
class Plot:
    """One row of a picture, with a grid for each input."""

    title: str
    events: EventStream
    # Expressions for "x" and "y" and, where they apply, "y_last" (the event covers a range),
    # "layer" (an index into `layers`) and "weight".
    columns: Mapping[str, pl.Expr]
    x: Scale
    y: Scale
    unit: str  # What the weights count, in the plural.
    layers: tuple[str, ...]  # Two names, whose colours may mix in a cell, or else COLOUR_CYCLE.
    # Labelled places on the x axis, where those are not the phases of a recording.
    marks: Callable[[HeatmapInput], list[tuple[int, str]]] | None = None

    def points(self, events: pl.DataFrame, *extra: pl.Expr) -> pl.DataFrame:
        """Return x, y, y_last, layer, weight and `extra` for each event that has an x and a y."""
        defaults = {"y_last": self.columns["y"], "layer": pl.lit(0), "weight": pl.lit(1)}
        columns = {name: each.cast(pl.Int64) for name, each in {**defaults, **self.columns}.items()}
        return events.select(*extra, **columns).drop_nulls(list(columns))

    def axes(self, x_bins: int, y_bins: int) -> tuple[Axis, Axis]:
        """Return the x and y axes, once the scales have included every point."""
        if self.x is not self.y:
            return self.x.axis(x_bins), self.y.axis(y_bins)
        # One scale both ways shows moves. Equal axes put those that stay put on the diagonal.
        axis = self.x.axis(min(x_bins, y_bins))
        start = replace(axis, title=f"starting {axis.title}")
        return start, replace(axis, title=f"destination {axis.title}")


@dataclass(frozen=True, kw_only=True)
class HeatmapKind:
    """One value of --kind."""

    rank: int  # Its place on a page of all kinds. The first that an input can give is the default.
    # Returns its plots, given the inputs and the scale of time that all plots share.
    plots: Callable[[Sequence[HeatmapInput], Scale], list[Plot]]
    why_unavailable: Callable[[HeatmapInput], str | None]
    refused_flags: tuple[str, ...] = ()  # Filters that mean nothing to it.
    shows_requests: bool = True  # No other event has a cgroup.
    needs_latencies: bool = False  # Another tool's trace is read faster without them.
