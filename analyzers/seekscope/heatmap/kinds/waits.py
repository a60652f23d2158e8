# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How long each request took, over the time of day, to be set beside logs and other graphs."""

import datetime
import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from seekscope.analyses.slow_requests import find_stalls, slowest_rows
from seekscope.base.units import NANOSECONDS, at_least, format_count, format_seconds
from seekscope.capture.counters import LATENCIES, latency_bin_widths
from seekscope.capture.schema import IoFlag, has_flag
from seekscope.heatmap.axes import LatencyScale, Scale
from seekscope.heatmap.input import HeatmapInput
from seekscope.heatmap.kinds import _requests
from seekscope.heatmap.plot import EventStream, HeatmapKind, Plot

_MARKED_STALLS = 5
_LAYERS = ("reads", "writes, flushes")


def _why_unavailable(input_: HeatmapInput) -> str | None:
    if reason := _requests.why_no_requests(input_):
        return reason
    if input_.summary_mode:
        counted = (
            part["name"].is_in([*LATENCIES.values()]) for part in input_.capture.parts("counters")
        )
        timed = any(each.any() for each in counted) or "io" in input_.capture.tables
        return None if timed else "its summary has no latencies"
    return _requests.why_no_latencies(input_)


def _read(input_: HeatmapInput) -> Iterator[pl.DataFrame]:
    """Yield time, latency, write and weight."""
    for part in itertools.chain(_traced(input_), _counted(input_), _unfinished(input_)):
        yield _requests.filter_requests(input_, part).filter(pl.col("latency") > 0)


def _traced(input_: HeatmapInput) -> Iterator[pl.DataFrame]:
    for part in input_.capture.parts("io"):
        rows = input_.with_files(part.filter(pl.col("op").is_in(list(LATENCIES))))
        yield rows.with_columns(write=pl.col("op") != "read", weight=1)


def _counted(input_: HeatmapInput) -> Iterator[pl.DataFrame]:
    for part in input_.capture.parts("counters"):
        bins = part.filter(pl.col("name").is_in([*LATENCIES.values()]), pl.col("key") < 1 << 60)
        yield bins.select(
            "disk",
            time=pl.col("time") - NANOSECONDS // 2,
            latency=pl.col("key") + latency_bin_widths(bins["key"]) // 2,
            write=pl.col("name") != LATENCIES["read"],
            weight=pl.col("value").clip(lower_bound=0),
        )


def _unfinished(input_: HeatmapInput) -> Iterator[pl.DataFrame]:
    """Yield the requests that never completed, at the time when they were last seen waiting."""
    rows = input_.assessment.of(slowest_rows).filter(has_flag(IoFlag.UNFINISHED))
    if rows.height:
        last_seen = pl.col("time") + pl.col("latency")
        yield input_.with_files(rows).with_columns(
            time=last_seen, write=pl.col("op") != "read", weight=1
        )


def _caption(input_: HeatmapInput, totals: Mapping[str, float]) -> list[str]:
    timed = format_count(int(totals["timed"]), "measured latency", "measured latencies")
    return [at_least(input_.assessment.undercounts("io")) + timed]


def _stalls(input_: HeatmapInput) -> list[tuple[int, str]]:
    """Mark where the longest stalls begin and end, as each is only a dot and a gap."""
    marks = []
    for stall in input_.assessment.of(find_stalls)[:_MARKED_STALLS]:
        start, end = input_.on_clock(np.array([stall.start, stall.end]) - input_.origin).tolist()
        marks += [(start, f"{format_seconds(stall.seconds)} stall"), (end, "")]
    return sorted(marks)


def _plots(inputs: Sequence[HeatmapInput], time: Scale) -> list[Plot]:
    first = inputs[0]
    start = first.manifest.wall_clock(first.origin)
    if start and len(inputs) == 1 and first.options.clock == "trace":
        midnight = datetime.datetime.combine(start.date(), datetime.time(), start.tzinfo)
        time.title = f"time on {start:%Y-%m-%d}, UTC"
        time.time_of_day = round((start - midnight).total_seconds() * NANOSECONDS)
    events = EventStream("io", _read, {"timed": pl.col("weight").sum()}, _caption)
    columns = {"x": pl.col("time"), "y": pl.col("latency"), "layer": pl.col("write")}
    plot = Plot(
        title="How long requests took",
        events=events,
        columns=columns | {"weight": pl.col("weight")},
        x=time,
        y=LatencyScale("latency", "latency"),
        unit="requests",
        layers=_LAYERS,
        marks=_stalls,
    )
    return [plot]


KIND = HeatmapKind(rank=25, plots=_plots, why_unavailable=_why_unavailable, needs_latencies=True)
