# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Name-cache misses over time, for the directories that have most. The busiest is on top."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from seekscope.analyses.accumulators import Totals
from seekscope.base.escape import printable
from seekscope.base.units import format_count
from seekscope.heatmap.axes import CategoryScale, Scale
from seekscope.heatmap.input import HeatmapInput
from seekscope.heatmap.plot import EventStream, HeatmapKind, Plot

_SHOWN_DIRECTORIES = 12
# Ranking keeps counts for only this many, so that memory does not grow with the trace.
_COUNTED_DIRECTORIES = 100_000
_DOTDOT = b"/.."  # All lookups of ".." share one row. No real directory has a slash in its name.


def _why_unavailable(input_: HeatmapInput) -> str | None:
    recorded = "names" in input_.capture.tables
    return None if recorded else input_.why_missing("name-cache misses", "names")


def _read(input_: HeatmapInput) -> Iterator[pl.DataFrame]:
    parent = pl.coalesce("parent_name", pl.format("inode {}", "parent").cast(pl.Binary))
    for part in input_.capture.parts("names"):
        yield input_.filter_events(part).with_columns(
            directory=pl.when(pl.col("name") == b"..").then(pl.lit(_DOTDOT)).otherwise(parent),
            label="name",
            absent=(pl.col("ino") == 0).fill_null(False),
        )


def _caption(_input: HeatmapInput, totals: Mapping[str, float]) -> list[str]:
    return [format_count(int(totals["misses"]), "name-cache miss", "name-cache misses")]


def _busiest_directories(inputs: Sequence[HeatmapInput]) -> list[bytes]:
    totals = Totals("directory", misses=pl.len())
    for part in (part for input_ in inputs for part in _read(input_)):
        totals.add(part.drop_nulls("directory"))
        totals.table = totals.top("misses", _COUNTED_DIRECTORIES)
    return totals.table["directory"].head(_SHOWN_DIRECTORIES).to_list()


def _plots(inputs: Sequence[HeatmapInput], time: Scale) -> list[Plot]:
    directories = _busiest_directories(inputs)[::-1]
    names = ['".." anywhere' if name == _DOTDOT else printable(name) for name in directories]
    rows = {name: row for row, name in enumerate(directories, start=1)}
    row = pl.col("directory").replace_strict(rows, default=0) if rows else pl.lit(0)
    plot = Plot(
        title="Where the name cache missed",
        events=EventStream("names", _read, {"misses": pl.len()}, _caption),
        columns={"x": pl.col("time"), "y": row, "layer": pl.col("absent")},
        x=time,
        y=CategoryScale("directory", "category", names=("all others" if names else "all", *names)),
        unit="misses",
        layers=("found", "no such name"),
    )
    return [plot]


KIND = HeatmapKind(
    rank=50,
    shows_requests=False,
    plots=_plots,
    why_unavailable=_why_unavailable,
    refused_flags=("--device", "--op", "--path"),
)
