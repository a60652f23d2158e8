# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Several scans of one tree by date: a table, a sentence, and a picture for the page."""

from collections.abc import Sequence
from dataclasses import dataclass

from seekscope.analyses.decay import TrendPoint
from seekscope.base.units import format_count, format_seconds, format_share
from seekscope.render.blocks import Bar, Cell, Listing, Paragraph, Section

_STEADY = 0.02


def trend_section(points: Sequence[TrendPoint]) -> Section:
    """Return the table, with a bar for each walk."""
    longest = max(point.walk_seconds for point in points) or 1
    rows: list[list[Cell]] = [
        [
            f"{point.date:%Y-%m-%d %H:%M}",
            format_count(point.files),
            "-" if point.slowdown is None else f"{point.slowdown:,.1f}x",
            ("" if point.complete else ">=") + format_seconds(point.walk_seconds),
            Bar(point.walk_seconds / longest, 24),
        ]
        for point in points
    ]
    table = Listing(["Scanned (UTC)", "Files", "Slowdown", "Walk", ""], rows)
    return Section(
        "Trend of the modelled walk", [table, Paragraph(_summary(points[0], points[-1]))]
    )


def _summary(first: TrendPoint, last: TrendPoint) -> str:
    """Return the change, and how much of it is the layout's and not the tree's growth."""
    if not (first.complete and last.complete):
        return "The first or the last scan is incomplete, so the change is unknown."
    if not (first.slowdown and last.slowdown):
        return "The first or the last scan has no data to read."
    days = (last.date - first.date).days
    span = f"In {format_count(days, 'day')}" if days else "In under a day"
    walk, layout = last.walk_seconds / first.walk_seconds, last.slowdown / first.slowdown
    cause = f"The slowdown, which leaves out the tree's size, {_went(layout)}."
    return f"{span} the walk's time {_went(walk)}. {cause}"


def _went(ratio: float) -> str:
    if abs(ratio - 1) < _STEADY:
        return "hardly changed"
    return f"{'rose' if ratio >= 1 else 'fell'} by {format_share(abs(ratio - 1))}"


@dataclass(frozen=True)
class TrendPicture:
    """The walk's time by date. Places are percentages, from the left and from the top."""

    dots: list[tuple[float, float, TrendPoint]]
    longest: float

    @classmethod
    def of(cls, points: Sequence[TrendPoint]) -> "TrendPicture":
        """Return it with time to scale, and seconds from zero."""
        longest = max(point.walk_seconds for point in points) or 1
        since = [(point.date - points[0].date).total_seconds() for point in points]
        return cls(
            [
                (100 * seconds / (since[-1] or 1), 100 * (1 - point.walk_seconds / longest), point)
                for seconds, point in zip(since, points, strict=True)
            ],
            longest,
        )
