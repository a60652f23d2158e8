# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Measured latency against the length of the seek before it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from seekscope.heatmap import requests
from seekscope.heatmap.plot import Plot
from seekscope.heatmap.scales import DistanceScale, Latencies
from seekscope.heatmap.subject import Subject


def obstacle(subject: Subject) -> str | None:
    """It takes requests whose completion was traced too."""
    if reason := requests.obstacle(subject, single=True):
        return reason
    parts = subject.capture.parts("io", ["latency"])
    if not any((part["latency"] > 0).any() for part in parts):
        return "its requests have no measured latency"
    return None


def plots(_subjects: Sequence[Subject]) -> list[Plot]:
    """A spinning disk gives a band that rises to the right, and flash a level one."""
    return [
        Plot(
            title="What a seek cost, as measured",
            events=replace(
                requests.REQUESTS, read=partial(requests.read_requests, extra=["latency"])
            ),
            points={
                "x": pl.col("distance").abs(),
                "y": pl.when(pl.col("latency") > 0).then("latency"),
                "layer": pl.col("write"),
            },
            x=DistanceScale("seek distance", signed=False),
            y=Latencies(),
            unit="requests",
            layers=requests.LAYERS,
        )
    ]
