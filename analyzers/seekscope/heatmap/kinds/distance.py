# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How far the head moved before each request, over time. Forward seeks lie above the middle."""

from collections.abc import Sequence

import polars as pl

from seekscope.heatmap.axes import DistanceScale, Scale
from seekscope.heatmap.input import HeatmapInput
from seekscope.heatmap.kinds._requests import LAYERS, REQUESTS, why_no_requests
from seekscope.heatmap.plot import HeatmapKind, Plot


def _plots(_inputs: Sequence[HeatmapInput], time: Scale) -> list[Plot]:
    place = {"x": pl.col("time"), "y": pl.col("distance")}
    plot = Plot(
        title="How far it moved",
        events=REQUESTS,
        columns=place | {"layer": pl.col("write"), "weight": pl.col("weight")},
        x=time,
        y=DistanceScale(signed=True),
        unit="requests",
        layers=LAYERS,
    )
    return [plot]


KIND = HeatmapKind(rank=20, plots=_plots, why_unavailable=why_no_requests)
