# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The name cache: how often it answered, and who missed on what, at what cost."""

from collections.abc import Iterator
from typing import Any

import polars as pl
from msgspec import Struct

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.hit_rate import Interval, hit_rate, timeline
from seekscope.analyses.misses import MissTotals, analyse_misses
from seekscope.analyses.parents import ParentPaths
from seekscope.analyses.totals import Totals
from seekscope.base.names import printable
from seekscope.capture import lookups

__all__ = ["Missed", "Names", "Parent", "analyse_names", "parent_totals", "worst_parents"]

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
    timeline: list[Interval]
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
    if "names" not in assessment.manifest.probes and "names" not in assessment.capture.tables:
        return None
    missed = assessment.of(analyse_misses)
    every = missed.processes
    hits, negative_hits, dotdot_steps = (
        _counted(assessment, name)
        for name in (lookups.HITS, lookups.NEGATIVE_HITS, lookups.DOTDOT_STEPS)
    )
    misses, repeated, dotdot = (every.count(kind) for kind in ("misses", "repeated", "dotdot"))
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
        absent_misses=every.count("absent") if missed.answered or not misses else None,
        dotdot_steps=dotdot_steps,
        hit_rate=hit_rate(hits, negative_hits, misses),
        miss_seconds=every.amount("seconds") if timed else None,
        repeated_seconds=every.amount("repeated_seconds") if timed else None,
        dotdot_seconds=every.amount("dotdot_seconds") if timed else None,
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
            _missed(_shown(row["comm"]), row, missed) for row in _costliest(every.table, "comm")
        ],
        negative_parents=[
            _parent(row, assessment) for row in _most(parents, "negative_hits", _RANKED)
        ],
    )


def parent_totals(assessment: Assessment) -> pl.DataFrame:
    """One row per directory: the columns of `MissTotals`, and `hits` and `negative_hits`."""
    counters = assessment.of(_counters).table
    table = assessment.of(analyse_misses).parents.table.cast({"parent": pl.UInt64})
    for column, name in (
        ("hits", lookups.HITS_BY_PARENT),
        ("negative_hits", lookups.NEGATIVE_HITS_BY_PARENT),
    ):
        counts = counters.filter(pl.col("name").cast(pl.String) == name).select(
            pl.col("key").reinterpret(signed=False).alias("parent"), pl.col("value").alias(column)
        )
        table = table.join(counts, on="parent", how="full", coalesce=True)
    return table.with_columns(pl.exclude("parent").fill_null(0))


def worst_parents(assessment: Assessment, weight: pl.Expr, count: int = 5) -> list[str]:
    """The paths of the directories with the most of `weight`, over the columns of parent_totals."""
    weighed = assessment.of(parent_totals).with_columns(weight=weight)
    paths = assessment.of(ParentPaths)
    return [paths.path(row["parent"]) for row in _most(weighed, "weight", count)]


def _counters(assessment: Assessment) -> Totals:
    totals = Totals("name", "key", value=pl.sum("value"))
    for part in assessment.capture.parts("counters", ["name", "key", "value"]):
        totals.add(part.filter(pl.col("name").str.starts_with("names.")))
    return totals


def _counted(assessment: Assessment, name: str) -> int | None:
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
        told = assessment.of(parent_totals)[column].sum() or _counted(assessment, name) == 0
        return row[column] if told else None

    return Parent(
        path=assessment.of(ParentPaths).path(row["parent"]),
        ino=row["parent"],
        hits=known("hits", lookups.HITS),
        negative_hits=known("negative_hits", lookups.NEGATIVE_HITS),
        misses=row["misses"],
        repeated_misses=row["repeated"],
        seconds=row["seconds"] if assessment.of(analyse_misses).timed else None,
    )
