# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Where on the disk each request went, over time.

A request colours every cell that it covers, so a sequential read is an unbroken line.
"""

from collections.abc import Sequence

import polars as pl

from seekscope.heatmap.axes import Scale
from seekscope.heatmap.input import HeatmapInput
from seekscope.heatmap.kinds._requests import LAYERS, REQUESTS, address_scale, why_no_requests
from seekscope.heatmap.plot import HeatmapKind, Plot


def _plots(inputs: Sequence[HeatmapInput], time: Scale) -> list[Plot]:
    place = {"x": pl.col("time"), "y": pl.col("address"), "y_last": pl.col("last")}
    plot = Plot(
        title="Where the head went",
        events=REQUESTS,
        columns=place | {"layer": pl.col("write"), "weight": pl.col("weight")},
        x=time,
        y=address_scale(inputs),
        unit="requests",
        layers=LAYERS,
    )
    return [plot]


KIND = HeatmapKind(rank=10, plots=_plots, why_unavailable=why_no_requests)
