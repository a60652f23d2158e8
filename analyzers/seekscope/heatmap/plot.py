# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a kind of heatmap says about itself: which events, on which axes, in which layers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from seekscope.base.units import NANOSECONDS
from seekscope.heatmap.scales import Linear, Scale
from seekscope.heatmap.subject import Subject

# Layers that have no names: their colours only tell neighbours apart.
CYCLE = ("",) * 6


def _labelled_path(subject: Subject, file: int) -> bytes:
    return subject.labeller.path(file) if subject.labeller else b"?"


@dataclass(frozen=True, eq=False)
class Events:
    """A stream of events. Plots that share one are all filled in the same pass over it.

    Where owners are asked for and known, events have the columns "comm", "file" (an id that
    `path` can name) and "label" (for what is not a file).
    """

    read: Callable[[Subject], Iterator[pl.DataFrame]]
    totals: Mapping[str, pl.Expr]  # Added up over the parts. "seconds" is modelled time.
    caption: Callable[[Subject, Mapping[str, float]], list[str]]
    path: Callable[[Subject, int], bytes] = _labelled_path


@dataclass(frozen=True, kw_only=True, eq=False)
class Plot:
    """One grid for each input.

    `points` gives the columns "x" and "y" and, where they apply, "y_last" (the event covers a
    range), "layer" (an index into `layers`) and "weight". An event with no x or y is left out.
    """

    title: str
    events: Events
    points: Mapping[str, pl.Expr]
    x: Scale
    y: Scale
    unit: str  # What the weights count, in the plural.
    layers: tuple[str, ...]  # Two, which may mix in a cell, or else CYCLE.
    # Labelled places on the x axis, where those are not the phases of a recording.
    marks: Callable[[Subject], list[tuple[int, str]]] | None = None


def timeline(subjects: Sequence[Subject]) -> Linear:
    """A scale of time. Its bins are no finer than the counters of summary mode."""
    clock = subjects[0].options.clock
    if clock == "requests":
        return Linear("requests so far", "order")
    coarse = any(subject.summary for subject in subjects)
    title = "modelled disk time" if clock == "model" else "time"
    return Linear(title, "time", NANOSECONDS if coarse else 1000)
