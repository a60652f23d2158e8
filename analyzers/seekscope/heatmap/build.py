# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Building a heatmap: choosing its kinds, and the first pass over its events."""

import collections
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.plugins import modules_of
from seekscope.base.prefetch import prefetched
from seekscope.base.units import NANOSECONDS
from seekscope.heatmap.axes import LinearScale
from seekscope.heatmap.input import (
    HeatmapInput,
    HeatmapNote,
    HeatmapOptions,
    capture_notes,
    flush_notes,
)
from seekscope.heatmap.plot import EventStream, HeatmapKind, Plot

_DEFAULT_FOR_REQUESTS = ["offset", "distance"]
# Events that fit in this much memory are kept for the second pass: about four million requests.
_CACHE_BYTES = 128 << 20


def all_kinds() -> dict[str, HeatmapKind]:
    """Return every kind by its name, in order of rank."""
    kinds = {name: module.KIND for name, module in modules_of("seekscope.heatmap.kinds").items()}
    return dict(sorted(kinds.items(), key=lambda item: item[1].rank))


def kind_named(name: str) -> HeatmapKind:
    """Return the kind that --kind names."""
    kinds = all_kinds()
    if name not in kinds:
        raise SeekscopeError(
            f"no kind of heatmap is called {printable(name)}", f"Kinds: {', '.join(kinds)}."
        )
    return kinds[name]


def available_kinds(inputs: Sequence[HeatmapInput]) -> list[str]:
    """Return the names of the kinds that can be drawn for all of `inputs`."""
    return [
        name
        for name, kind in all_kinds().items()
        if not any(_why_unavailable(kind, input_) for input_ in inputs)
    ]


def _why_unavailable(kind: HeatmapKind, input_: HeatmapInput) -> str | None:
    given = input_.options.filters
    refused = (*kind.refused_flags, *(() if kind.shows_requests else ("--cgroup",)))
    refusals = (f"{flag} does not apply to it" for flag in refused if flag in given)
    return kind.why_unavailable(input_) or next(refusals, None)


def _default_kinds(inputs: Sequence[HeatmapInput]) -> list[str]:
    # A filter that the requests cannot obey must give an error, not a picture of something else.
    if inputs[0].options.filters and any("io" in input_.capture.tables for input_ in inputs):
        return _DEFAULT_FOR_REQUESTS
    best = available_kinds(inputs)[:1]
    return best if best and best[0] not in _DEFAULT_FOR_REQUESTS else _DEFAULT_FOR_REQUESTS


def _advice(inputs: Sequence[HeatmapInput]) -> str:
    """Return what to try when a kind cannot be drawn."""
    if available := available_kinds(inputs):
        return f"Try --kind {','.join(available)}."
    if inputs[0].options.filters:
        return "Leave that filter out."
    if any(available_kinds([input_]) for input_ in inputs):
        return "These inputs have no kind in common: draw them one at a time."
    return "Record while the workload runs, and remount first if its data is cached."


def _time_scale(inputs: Sequence[HeatmapInput]) -> LinearScale:
    """Return a scale for the chosen clock, with bins no finer than the counters of summary mode."""
    clock = inputs[0].options.clock
    if clock == "requests":
        return LinearScale("requests so far", "order")
    grain = NANOSECONDS if any(input_.summary_mode for input_ in inputs) else 1000
    return LinearScale("modelled disk time" if clock == "model" else "time", "time", grain)


class Heatmap:
    """The plots of some kinds for some inputs, ready to be counted into grids of any size.

    Making one reads all the events, to find the range of each scale and to add up the captions.
    """

    def __init__(self, inputs: Sequence[HeatmapInput], kinds: Iterable[str]) -> None:
        self.inputs = inputs
        self._time = _time_scale(inputs)
        self.plots = [plot for name in dict.fromkeys(kinds) for plot in self._plots_of(name)]
        self.captions: list[list[str]] = []  # The facts about each input.
        self.seconds: list[float] = []  # The modelled disk time of each input, or 0.
        self._filled: set[Plot] = set()
        self._cache: dict[tuple[HeatmapInput, EventStream], list[pl.DataFrame]] = {}
        self._cache_room: float = _CACHE_BYTES
        for input_ in inputs:
            self._include(input_)
        # A plot that no event reached is left out.
        self.plots = [plot for plot in self.plots if plot in self._filled]

    @property
    def streams(self) -> dict[EventStream, list[Plot]]:
        """Each stream of events, with the plots that it fills."""
        streams = collections.defaultdict(list)
        for plot in self.plots:
            streams[plot.events].append(plot)
        return streams

    @property
    def _probes(self) -> list[str]:
        return [stream.probe for stream in self.streams]

    def events(self, input_: HeatmapInput, stream: EventStream) -> Iterable[pl.DataFrame]:
        """Return the events once more, in parts, with at least the columns that the plots use."""
        return self._cache.get((input_, stream)) or prefetched(stream.read(input_))

    def notes(self) -> list[HeatmapNote]:
        """Return the notes on each input, and then the filters: a picture gets passed on alone."""
        notes = [
            note._replace(text=f"{input_.label}: {note.text}") if len(self.inputs) > 1 else note
            for input_, seconds in zip(self.inputs, self.seconds, strict=True)
            for note in (
                *capture_notes(input_.capture, self._probes),
                *flush_notes(input_, seconds),
            )
        ]
        if filters := self.inputs[0].options.filters:
            notes.append(HeatmapNote(f"Only {', '.join(filters.values())}."))
        return notes

    def _plots_of(self, name: str) -> list[Plot]:
        kind = kind_named(name)
        for input_ in self.inputs:
            if reason := _why_unavailable(kind, input_):
                raise SeekscopeError(
                    f"cannot draw {name} for {input_.capture.name}: {reason.rstrip('.')}",
                    _advice(self.inputs),
                )
        return kind.plots(self.inputs, self._time)

    def _include(self, input_: HeatmapInput) -> None:
        facts, seconds = [], 0.0
        for stream, plots in self.streams.items():
            totals: dict[str, float] = collections.defaultdict(float)
            for part in self._read_and_cache(input_, stream):
                for name, value in part.select(**stream.totals).row(0, named=True).items():
                    totals[name] += value or 0
                for plot in plots:
                    self._include_points(plot, plot.points(part))
            facts += stream.caption(input_, totals)
            seconds = seconds or totals["seconds"]
        self.captions.append(list(dict.fromkeys(facts)))
        self.seconds.append(seconds)
        starts, ends = input_.losses(self._probes)
        if len(starts):
            self._time.include(starts, ends)

    def _include_points(self, plot: Plot, points: pl.DataFrame) -> None:
        if points.height:
            self._filled.add(plot)
            x = points["x"].to_numpy()
            plot.x.include(x, x)
            plot.y.include(points["y"].to_numpy(), points["y_last"].to_numpy())

    def _read_and_cache(self, input_: HeatmapInput, stream: EventStream) -> Iterator[pl.DataFrame]:
        columns = (each for plot in self.streams[stream] for each in plot.columns.values())
        used = {name for column in columns for name in column.meta.root_names()}
        cached = self._cache[input_, stream] = []
        for part in prefetched(stream.read(input_)):
            cached.append(part.select(used))
            self._cache_room -= cached[-1].estimated_size()
            if self._cache_room < 0:
                cached.clear()
            yield part


def build_heatmap(
    assessments: Sequence[Assessment],
    kinds: Sequence[str] = (),
    options: HeatmapOptions | None = None,
    labels: Sequence[str] = (),
) -> Heatmap:
    """Return a heatmap with a column for each assessment, of `kinds` or of those that suit them."""
    inputs = [
        HeatmapInput(assessment, options or HeatmapOptions(), label)
        for assessment, label in zip(assessments, labels or [""] * len(assessments), strict=True)
    ]
    return Heatmap(inputs, kinds or _default_kinds(inputs))
