# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Measured latency against the length of the seek before it.

A spinning disk gives a band that rises to the right, and flash a level one.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from seekscope.heatmap.axes import DistanceScale, LatencyScale, Scale
from seekscope.heatmap.input import HeatmapInput
from seekscope.heatmap.kinds import _requests
from seekscope.heatmap.plot import HeatmapKind, Plot


def _why_unavailable(input_: HeatmapInput) -> str | None:
    return _requests.why_no_single_requests(input_) or _requests.why_no_latencies(input_)


def _plots(_inputs: Sequence[HeatmapInput], _time: Scale) -> list[Plot]:
    latency = pl.when(pl.col("latency") > 0).then("latency")
    plot = Plot(
        title="What a seek cost, as measured",
        events=replace(
            _requests.REQUESTS, read=partial(_requests.read_requests, extra=["latency"])
        ),
        columns={"x": pl.col("distance").abs(), "y": latency, "layer": pl.col("write")},
        x=DistanceScale(signed=False),
        y=LatencyScale("latency", "latency"),
        unit="requests",
        layers=_requests.LAYERS,
    )
    return [plot]


KIND = HeatmapKind(rank=70, plots=_plots, why_unavailable=_why_unavailable, needs_latencies=True)
