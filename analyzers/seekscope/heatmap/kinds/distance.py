# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How far the head moved before each request, over time."""

from collections.abc import Sequence

import polars as pl

from seekscope.heatmap import requests
from seekscope.heatmap.plot import Plot, timeline
from seekscope.heatmap.requests import LAYERS, REQUESTS
from seekscope.heatmap.scales import DistanceScale
from seekscope.heatmap.subject import Subject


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
            y=DistanceScale("seek distance", signed=True),
            unit="requests",
            layers=LAYERS,
        )
    ]


def obstacle(subject: Subject) -> str | None:
    """Why the requests cannot be drawn, if they cannot."""
    return requests.obstacle(subject)
