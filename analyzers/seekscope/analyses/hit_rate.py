# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Name lookups over time."""

import math

import polars as pl
from msgspec import Struct

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.totals import Totals
from seekscope.base.units import NANOSECONDS
from seekscope.capture.lookups import HITS, NEGATIVE_HITS

__all__ = ["Interval", "hit_rate", "timeline"]

_MAX_INTERVALS = 48
# A count belongs to the second that ends at its time. This allows for a timer that is late.
_LATENESS = NANOSECONDS // 5
_COLUMNS = ("hits", "negative_hits", "misses")


class Interval(Struct, kw_only=True):
    """The lookups of a stretch of time. Stretches follow each other, and are equally long."""

    end_seconds: float  # Since the recording began.
    hits: int | None
    negative_hits: int | None
    misses: int
    hit_rate: float | None


def hit_rate(hits: int | None, negative_hits: int | None, misses: int) -> float | None:
    """The share of lookups that the cache answered, with a yes or a no."""
    if hits is None or negative_hits is None or not hits + negative_hits + misses:
        return None
    return (hits + negative_hits) / (hits + negative_hits + misses)


def timeline(assessment: Assessment, *, has_hits: bool) -> list[Interval]:
    """Lookups from the first to the last, in whole seconds that follow the probe's timer."""
    tick = _first_tick(assessment)
    seconds = _by_second(assessment, tick)
    if not seconds.height:
        return []
    first, last = seconds.select(low=pl.min("second"), high=pl.max("second")).row(0)
    width = math.ceil((last - first + 1) / _MAX_INTERVALS)
    sums = seconds.group_by(index=(pl.col("second") - first) // width).agg(pl.sum(*_COLUMNS))
    counts = {row[0]: row[1:] for row in sums.iter_rows()}
    start = assessment.manifest.start
    began = first if start is None else (start - tick) / NANOSECONDS
    intervals = []
    for index in range(max(counts) + 1):
        hits, negative_hits, misses = counts.get(index, (0, 0, 0))
        if not has_hits:
            hits = negative_hits = None
        intervals.append(
            Interval(
                end_seconds=round(first + (index + 1) * width - began, 3),
                hits=hits,
                negative_hits=negative_hits,
                misses=misses,
                hit_rate=hit_rate(hits, negative_hits, misses),
            )
        )
    return intervals


def _first_tick(assessment: Assessment) -> int:
    for part in assessment.capture.parts("counters", ["time", "name"]):
        times = part.filter(pl.col("name").is_in([HITS, NEGATIVE_HITS]))["time"].drop_nulls()
        if len(times):
            return int(times[0])
    return assessment.manifest.start or 0


def _by_second(assessment: Assessment, tick: int) -> pl.DataFrame:
    totals = Totals("second", **{column: pl.sum(column) for column in _COLUMNS})
    time, value = pl.col("time") - tick, pl.col("value")
    for part in assessment.capture.parts("counters", ["time", "name", "value"]):
        rows = part.filter(pl.col("name").is_in([HITS, NEGATIVE_HITS]), value > 0).select(
            second=(time - _LATENESS) // NANOSECONDS,
            hits=value * (pl.col("name") == HITS),
            negative_hits=value * (pl.col("name") == NEGATIVE_HITS),
            misses=0,
        )
        totals.add(rows)
    for part in assessment.capture.parts("names", ["time"]):
        totals.add(part.select(second=time // NANOSECONDS, hits=0, negative_hits=0, misses=1))
    return totals.table.drop_nulls()
