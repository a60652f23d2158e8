# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How scans of one tree differ: by subtree between two, and by date over several."""

import datetime
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.layout import analyse_layout
from seekscope.analyses.walk import analyse_walk
from seekscope.base.escape import printable

_MOST_SUBTREES = 10
_NEARLY_ALL = 0.9
_FIGURES = ("files_a", "files_b", "seconds_a", "seconds_b")


@dataclass(frozen=True)
class SubtreeChange:
    """A directory with all below it, in scans A and B. A path of None stands for all the rest."""

    path: str | None
    files_a: int
    files_b: int
    seconds_a: float
    seconds_b: float


@dataclass(frozen=True)
class TrendPoint:
    """One scan of a tree."""

    name: str
    date: datetime.datetime
    files: int
    bytes: int
    walk_seconds: float
    slowdown: float | None
    complete: bool


def subtree_changes(a: Assessment, b: Assessment) -> list[SubtreeChange]:
    """Return the subtrees whose walk changed most, and then the rest. They add up to the tree."""
    both = _subtrees(a, "a").join(
        _subtrees(b, "b"), on=["path", "parent"], how="full", coalesce=True
    )
    both = both.with_columns(pl.col(_FIGURES).fill_null(0))
    both = both.with_columns(change=(pl.col("seconds_b") - pl.col("seconds_a")).abs())
    both = both.filter((pl.col("change") > 0) | (pl.col("path") == b"."))
    both = both.sort("change", "path", descending=[True, False])
    whole, listed = both.filter(path=b"."), both.filter(parent=b".")
    # One that has nearly all of the change says nothing, so go down into it.
    while listed.height and listed["change"][0] >= _NEARLY_ALL * float(listed["change"].sum()):
        below = both.filter(parent=listed["path"][0])
        if below["change"].sum() < listed["change"][0] / 2:
            break
        listed = below
    listed = listed.head(_MOST_SUBTREES)
    rest = whole.select(_FIGURES) - listed.select(_FIGURES).sum()
    return [
        *(
            SubtreeChange(printable(path[2:]), *row)
            for path, *row in listed["path", *_FIGURES].rows()
        ),
        SubtreeChange(None, *rest.row(0)),
    ]


def _subtrees(scan: Assessment, side: str) -> pl.DataFrame:
    """Return each directory's path and parent, and the files and seconds of its subtree."""
    tree, walk = scan.tree, scan.of(analyse_walk)
    assert walk is not None
    seconds = np.bincount(walk["file"], walk["seconds"], len(tree)).astype(np.float64)
    files = (tree.files["kind"] == "file").fill_null(value=False).to_numpy().astype(np.int64)
    rows = np.flatnonzero(tree.is_directory)
    paths = list(tree.paths(rows.tolist(), b"."))
    return pl.DataFrame(
        {
            "path": paths,
            "parent": [os.path.dirname(path) for path in paths],
            f"files_{side}": tree.subtree_totals(files)[rows],
            f"seconds_{side}": tree.subtree_totals(seconds)[rows].round(9),
        }
    )


def trend(scans: Sequence[Assessment]) -> list[TrendPoint]:
    """Return their figures by date if all are dated scans of one tree, or else nothing."""
    places = {(each.manifest.host.name, each.manifest.path) for each in scans}
    if len(scans) < 2 or len(places) > 1:
        return []
    points = []
    for scan in scans:
        date, layout = scan_date(scan), scan.of(analyse_layout)
        if not (date and layout):
            return []
        figures = (layout.files, layout.bytes, layout.walk_seconds, layout.slowdown)
        points.append(TrendPoint(scan.capture.name, date, *figures, scan.manifest.complete))
    return sorted(points, key=lambda point: point.date)


def scan_date(scan: Assessment) -> datetime.datetime | None:
    """Return when it was made, if it is a plain scan that says so."""
    return scan.manifest.started_at if scan.manifest.source == "scan" else None
