# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How far the head moved before each request, over time."""

from collections.abc import Sequence

import polars as pl

from seekscope.analyses.heatmaps.plot import Plot, timeline
from seekscope.analyses.heatmaps.requests import LAYERS, REQUESTS, obstacle
from seekscope.analyses.heatmaps.scales import Distances
from seekscope.analyses.heatmaps.subject import Subject

__all__ = ["obstacle", "plots"]


def plots(subjects: Sequence[Subject]) -> list[Plot]:
    """Forward seeks lie above the middle, and backward ones below."""
    return [
        Plot(
            title="How far it moved",
            events=REQUESTS,
            points={
                "x": pl.col("time"),
                "y": pl.col("distance"),
                "layer": pl.col("write"),
                "weight": pl.col("weight"),
            },
            x=timeline(subjects),
            y=Distances("seek distance", signed=True),
            unit="requests",
            layers=LAYERS,
        )
    ]
