# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The group that each seek left, against the group where it landed.

Short seeks lie on the diagonal. Where groups are unknown, the axes are disk offsets.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from seekscope.heatmap.axes import FoldedScale, Scale
from seekscope.heatmap.input import HeatmapInput
from seekscope.heatmap.kinds import _requests
from seekscope.heatmap.plot import HeatmapKind, Plot

# A seek starts at the last sector of the request before. It is null where there was no seek.
_SEEK_START = pl.when(pl.col("distance") != 0).then(pl.col("address") - pl.col("distance") - 1)


def _read_with_groups(input_: HeatmapInput) -> Iterator[pl.DataFrame]:
    for part in _requests.read_requests(input_):
        starts, ends = part.select(start=_SEEK_START, end="address").fill_null(-1)
        yield part.with_columns(
            start_group=input_.groups_at(starts.to_numpy()),
            end_group=input_.groups_at(ends.to_numpy()),
        )


def _plots(inputs: Sequence[HeatmapInput], _time: Scale) -> list[Plot]:
    if all(input_.has_groups for input_ in inputs):
        events = replace(_requests.REQUESTS, read=_read_with_groups)
        start, end = pl.col("start_group"), pl.col("end_group")
        scale = FoldedScale("group", "number", fold=inputs[0].options.fold)
    else:
        events, start, end = _requests.REQUESTS, _SEEK_START, pl.col("address")
        scale = _requests.address_scale(inputs)
    plot = Plot(
        title="Where seeks began and ended",
        events=events,
        columns={"x": start, "y": end, "layer": pl.col("write")},
        x=scale,
        y=scale,
        unit="seeks",
        layers=_requests.LAYERS,
    )
    return [plot]


KIND = HeatmapKind(rank=60, plots=_plots, why_unavailable=_requests.why_no_single_requests)
