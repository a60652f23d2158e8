# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Name-cache misses over time, for the directories that have most."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from seekscope.base.escape import printable
from seekscope.base.units import format_count
from seekscope.heatmap.plot import Events, Plot, timeline
from seekscope.heatmap.scales import Categories
from seekscope.heatmap.subject import Subject

_SHOWN = 12
# Directories that are followed at once while ranking. Rarer ones cannot be among those shown.
_FOLLOWED = 100_000
_DOTDOT = b"/.."  # No directory has a slash in its name.


def obstacle(subject: Subject) -> str | None:
    """It takes misses, which no disk or scanned path lies behind."""
    if "names" not in subject.capture.tables:
        return subject.lack("name-cache misses", "names", "names.misses")
    return subject.refusal("--device", "--op", "--path")


def _read(subject: Subject) -> Iterator[pl.DataFrame]:
    unnamed = pl.format("inode {}", "parent").cast(pl.Binary)
    for part in subject.capture.parts("names"):
        yield subject.select(part).with_columns(
            directory=pl.when(pl.col("name") == b"..")
            .then(pl.lit(_DOTDOT))
            .otherwise(pl.coalesce("parent_name", unnamed)),
            label="name",
            absent=(pl.col("ino") == 0).fill_null(False),
        )


def _caption(_subject: Subject, totals: Mapping[str, float]) -> list[str]:
    return [format_count(int(totals["misses"]), "name-cache miss", "name-cache misses")]


_MISSES = Events(_read, {"misses": pl.len()}, _caption)


def _busiest(subjects: Sequence[Subject]) -> list[bytes]:
    totals = pl.DataFrame(schema={"directory": pl.Binary, "weight": pl.Int64})
    for subject in subjects:
        for part in _read(subject):
            rows = part.select("directory", weight=pl.lit(1, pl.Int64)).drop_nulls()
            totals = totals.vstack(rows).group_by("directory").sum()
            totals = totals.sort("weight", "directory", descending=[True, False]).head(_FOLLOWED)
    return totals["directory"].head(_SHOWN).to_list()


def plots(subjects: Sequence[Subject]) -> list[Plot]:
    """The busiest directory is on top. Lookups of ".." have a row of their own."""
    directories = _busiest(subjects)[::-1]
    names = ['".." anywhere' if name == _DOTDOT else printable(name) for name in directories]
    rows = {name: row for row, name in enumerate(directories, start=1)}
    row = pl.col("directory").replace_strict(rows, default=0) if rows else pl.lit(0)
    return [
        Plot(
            title="Where the name cache missed",
            events=_MISSES,
            points={"x": pl.col("time"), "y": row, "layer": pl.col("absent")},
            x=timeline(subjects),
            y=Categories("directory", ["all others" if names else "all", *names]),
            unit="misses",
            layers=(
                "found",
                "no such name",
            ),
        )
    ]
