# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Where on the disk each request went, over time."""

from collections.abc import Sequence

import polars as pl

from seekscope.heatmap import requests
from seekscope.heatmap.plot import Plot, timeline
from seekscope.heatmap.requests import LAYERS, REQUESTS, addresses
from seekscope.heatmap.subject import Subject


def plots(subjects: Sequence[Subject]) -> list[Plot]:
    """A request colours every cell that it covers, so a sequential read is an unbroken line."""
    return [
        Plot(
            title="Where the head went",
            events=REQUESTS,
            points={
                "x": pl.col("time"),
                "y": pl.col("address"),
                "y_last": pl.col("last"),
                "layer": pl.col("write"),
                "weight": pl.col("weight"),
            },
            x=timeline(subjects),
            y=addresses(subjects),
            unit="requests",
            layers=LAYERS,
        )
    ]


def obstacle(subject: Subject) -> str | None:
    """Why the requests cannot be drawn, if they cannot."""
    return requests.obstacle(subject)
