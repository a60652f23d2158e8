# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The name cache: how often it answered, over time, and who missed on what, at what cost."""

import math
from collections.abc import Iterator
from typing import Any

import polars as pl
from msgspec import Struct

from seekscope.analyses.accumulators import Totals
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.name_misses import MissTotals, ParentPaths, analyse_misses
from seekscope.base.escape import printable
from seekscope.base.units import NANOSECONDS
from seekscope.capture.counters import (
    DOTDOT_STEPS,
    HITS,
    HITS_BY_PARENT,
    NEGATIVE_HITS,
    NEGATIVE_HITS_BY_PARENT,
)

_MAX_INTERVALS = 48
# A count belongs to the second that ends at its time. This allows for a timer that is late.
_LATENESS = NANOSECONDS // 5
_COLUMNS = ("hits", "negative_hits", "misses")


class LookupInterval(Struct, kw_only=True):
    """The lookups of one interval. Intervals follow each other, and are equally long."""

    end_seconds: float  # Since the recording began.
    hits: int | None
    negative_hits: int | None
    misses: int
    hit_rate: float | None


def hit_rate(hits: int | None, negative_hits: int | None, misses: int) -> float | None:
    """Return the share of lookups that the cache answered, positively or negatively."""
    if hits is None or negative_hits is None or not hits + negative_hits + misses:
        return None
    return (hits + negative_hits) / (hits + negative_hits + misses)


def timeline(assessment: Assessment, *, has_hits: bool) -> list[LookupInterval]:
    """Return the lookups over time, in whole seconds that follow the probe's timer."""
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
            LookupInterval(
                end_seconds=round(first + (index + 1) * width - began, 3),
                hits=hits,
                negative_hits=negative_hits,
                misses=misses,
                hit_rate=hit_rate(hits, negative_hits, misses),
            )
        )
    return intervals


def _first_tick(assessment: Assessment) -> int:
    """Return the time of the probe's first count of hits."""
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


_RANKED = 20


class Missed(Struct, kw_only=True):
    """The misses of one name, or of all processes of one name."""

    name: str
    misses: int
    repeated_misses: int
    absent_misses: int | None
    seconds: float | None


class Parent(Struct, kw_only=True):
    """The lookups in one directory."""

    path: str
    ino: int | None
    hits: int | None
    negative_hits: int | None
    misses: int
    repeated_misses: int
    seconds: float | None  # Of the misses.


class Names(Struct, kw_only=True):
    """First, repeated and ".." misses add up to `misses`. Times are measured, and may overlap."""

    hits: int | None
    negative_hits: int | None
    misses: int
    dotdot_misses: int
    first_misses: int
    repeated_misses: int
    absent_misses: int | None  # Misses of any kind for names that did not exist.
    dotdot_steps: int | None
    hit_rate: float | None
    miss_seconds: float | None
    repeated_seconds: float | None
    dotdot_seconds: float | None
    timeline: list[LookupInterval]
    names: list[Missed]  # The costliest first, as in the next two.
    parents: list[Parent]
    processes: list[Missed]
    negative_parents: list[Parent]  # By negative hits.

    @property
    def lookups(self) -> int | None:
        """Hits, negative hits and misses together."""
        if self.hits is None or self.negative_hits is None:
            return None
        return self.hits + self.negative_hits + self.misses


def analyse_names(assessment: Assessment) -> Names | None:
    """Return the figures, or None if names were not recorded."""
    if assessment.why_not_recorded("names"):
        return None
    missed = assessment.of(analyse_misses)
    all_misses = missed.processes
    hits, negative_hits, dotdot_steps = (
        _counted(assessment, name) for name in (HITS, NEGATIVE_HITS, DOTDOT_STEPS)
    )
    misses, repeated, dotdot = (all_misses.count(kind) for kind in ("misses", "repeated", "dotdot"))
    timed = missed.timed or not misses
    parents = assessment.of(parent_totals)
    paths = assessment.of(ParentPaths)
    return Names(
        hits=hits,
        negative_hits=negative_hits,
        misses=misses,
        dotdot_misses=dotdot,
        first_misses=misses - repeated - dotdot,
        repeated_misses=repeated,
        absent_misses=all_misses.count("absent") if missed.answered or not misses else None,
        dotdot_steps=dotdot_steps,
        hit_rate=hit_rate(hits, negative_hits, misses),
        miss_seconds=all_misses.amount("seconds") if timed else None,
        repeated_seconds=all_misses.amount("repeated_seconds") if timed else None,
        dotdot_seconds=all_misses.amount("dotdot_seconds") if timed else None,
        timeline=timeline(assessment, has_hits=hits is not None),
        names=[
            _missed(f"{paths.path(row['parent']).rstrip('/')}/{_shown(row['name'])}", row, missed)
            for row in _costliest(missed.names.table, "parent", "name")
        ],
        parents=[
            _parent(row, assessment)
            for row in _costliest(parents.filter(pl.col("misses") > 0), "parent")
        ],
        processes=[
            _missed(_shown(row["comm"]), row, missed)
            for row in _costliest(all_misses.table, "comm")
        ],
        negative_parents=[
            _parent(row, assessment) for row in _most(parents, "negative_hits", _RANKED)
        ],
    )


def parent_totals(assessment: Assessment) -> pl.DataFrame:
    """Return a row per directory: the columns of `MissTotals`, and hits and negative_hits."""
    counters = assessment.of(_counters).table
    table = assessment.of(analyse_misses).parents.table.cast({"parent": pl.UInt64})
    for column, name in (("hits", HITS_BY_PARENT), ("negative_hits", NEGATIVE_HITS_BY_PARENT)):
        counts = counters.filter(pl.col("name").cast(pl.String) == name).select(
            pl.col("key").reinterpret(signed=False).alias("parent"), pl.col("value").alias(column)
        )
        table = table.join(counts, on="parent", how="full", coalesce=True)
    return table.with_columns(pl.exclude("parent").fill_null(0))


def worst_parents(assessment: Assessment, weight: pl.Expr, count: int = 5) -> list[str]:
    """Return the paths of the directories with the most `weight`, over `parent_totals`."""
    weighed = assessment.of(parent_totals).with_columns(weight=weight)
    paths = assessment.of(ParentPaths)
    return [paths.path(row["parent"]) for row in _most(weighed, "weight", count)]


def _counters(assessment: Assessment) -> Totals:
    totals = Totals("name", "key", value=pl.sum("value"))
    for part in assessment.capture.parts("counters", ["name", "key", "value"]):
        totals.add(part.filter(pl.col("name").str.starts_with("names.")))
    return totals


def _counted(assessment: Assessment, name: str) -> int | None:
    """Return the total of a counter, or None if it was not recorded."""
    if name in assessment.manifest.not_recorded:
        return None
    table = assessment.of(_counters).table
    return int(table.filter(pl.col("name").cast(pl.String) == name)["value"].sum())


def _costliest(table: pl.DataFrame, *keys: str) -> Iterator[dict[str, Any]]:
    order = table.sort("seconds", "misses", *keys, descending=[True, True] + [False] * len(keys))
    return order.head(_RANKED).iter_rows(named=True)


def _most(parents: pl.DataFrame, column: str, count: int) -> Iterator[dict[str, Any]]:
    order = parents.filter(pl.col(column) > 0).sort(column, "parent", descending=[True, False])
    return order.head(count).iter_rows(named=True)


def _shown(name: bytes | None) -> str:
    return printable(name) if name else "(unknown)"


def _missed(name: str, row: dict[str, Any], missed: MissTotals) -> Missed:
    return Missed(
        name=name,
        misses=row["misses"],
        repeated_misses=row["repeated"],
        absent_misses=row["absent"] if missed.answered else None,
        seconds=row["seconds"] if missed.timed else None,
    )


def _parent(row: dict[str, Any], assessment: Assessment) -> Parent:
    # Counts by directory come at the very end, so a cut recording has the totals without them.
    def known(column: str, name: str) -> int | None:
        recorded = assessment.of(parent_totals)[column].sum() or _counted(assessment, name) == 0
        return row[column] if recorded else None

    return Parent(
        path=assessment.of(ParentPaths).path(row["parent"]),
        ino=row["parent"],
        hits=known("hits", HITS),
        negative_hits=known("negative_hits", NEGATIVE_HITS),
        misses=row["misses"],
        repeated_misses=row["repeated"],
        seconds=row["seconds"] if assessment.of(analyse_misses).timed else None,
    )
