# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Which files and directories caused the traced seeks, and which process placed them."""

import dataclasses

import numpy as np
import polars as pl

from seekscope.analyses.accumulators import Totals
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.attribution import COLUMNS, ELSEWHERE, UNKNOWN, Labeller, analyse_labels
from seekscope.base.escape import printable
from seekscope.base.units import NANOSECONDS

_LISTED = 10
_FIGURES = ("requests", "seeks", "seek_seconds")


@dataclasses.dataclass(frozen=True)
class Share:
    """The requests that went to one label, file or directory, or to the files of one process."""

    name: str  # Printable. Paths are relative to the scan's root.
    requests: int
    seeks: int
    seek_seconds: float  # Modelled.
    placed_by: str | None = None  # The process, if the recording saw it place these files.


@dataclasses.dataclass(frozen=True)
class Blame:
    """The reads and writes of a recording, by what they went to. Costliest first."""

    requests: int  # To this file system.
    unknown_share: float | None  # Of those, the ones with neither a file nor a metadata label.
    labels: list[Share]
    subtrees: list[Share]
    directories: list[Share]  # Each with its own files only.
    files: list[Share]
    placers: list[Share]
    # Where there were too many allocations to follow: how far into the recording files are named.
    named_seconds: float | None


def analyse_blame(assessment: Assessment) -> Blame | None:
    """Return the blame, or None if the capture has nothing that ties requests to files."""
    labeller = assessment.of(analyse_labels)
    if labeller is None:
        return None
    sums = {
        "requests": pl.len(),
        "seeks": (pl.col("distance") != 0).sum(),
        "seek_seconds": pl.col("positioning").sum(),
    }
    labels, by_file = Totals("label", **sums), Totals("file", **sums)
    for part in assessment.requests.parts(COLUMNS):
        rows = labeller.label(part)
        labels.add(rows)
        by_file.add(rows.drop_nulls("file"))
    if not labels.table.height:
        return None
    counts = dict(labels.table.select("label", "requests").iter_rows())
    requests = labels.count("requests") - counts.get(ELSEWHERE, 0)
    owners = labeller.owners
    files = by_file.table.join(labeller.placers(), on="file", how="left")
    files = files.with_columns(directory=owners.directories(files["file"]))
    start, horizon = assessment.manifest.start or 0, labeller.horizon
    return Blame(
        requests=requests,
        unknown_share=counts.get(UNKNOWN, 0) / requests if requests else None,
        labels=[Share(*row) for row in labels.top("seek_seconds", len(counts)).iter_rows()],
        subtrees=_subtrees(assessment, labeller, files),
        directories=_paths(labeller, files, "directory"),
        files=_paths(labeller, files.filter(~owners.is_directory(files["file"])), "file"),
        placers=[
            Share(printable(name), *figures)
            for name, *figures in _costliest(files, "placer").iter_rows()
        ],
        named_seconds=None if horizon is None else (horizon - start) / NANOSECONDS,
    )


def _costliest(files: pl.DataFrame, key: str) -> pl.DataFrame:
    """Return the figures summed by `key`, for the keys with the most seek time."""
    summed = files.drop_nulls(key).group_by(key).agg(pl.col(_FIGURES).sum())
    seconds = pl.col("seek_seconds").round(9)  # The order of a sum must not break a tie.
    return summed.sort(seconds, "requests", key, descending=[True, True, False]).head(_LISTED)


def _paths(labeller: Labeller, files: pl.DataFrame, key: str) -> list[Share]:
    return [
        _share(labeller, file, files.filter(pl.col(key) == file))
        for file in _costliest(files, key)[key]
    ]


def _subtrees(assessment: Assessment, labeller: Labeller, files: pl.DataFrame) -> list[Share]:
    tree = assessment.tree
    if not len(tree) or not files.height:
        return []
    rows = labeller.owners.scanned_ancestors(files["file"])
    inside = rows >= 0
    own = np.bincount(rows[inside], files["seek_seconds"].to_numpy()[inside], len(tree))
    return [
        _share(labeller, top, files.filter((rows >= top) & (rows < top + tree.sizes[top])))
        for top in tree.main_branches(tree.subtree_totals(own))[:_LISTED]
    ]


def _share(labeller: Labeller, file: int, files: pl.DataFrame) -> Share:
    """Return the summed figures of `files`, under the path of `file`."""
    requests, seeks, seconds = files.select(pl.col(_FIGURES).sum()).row(0)
    placers = _costliest(files, "placer")["placer"]
    placer = printable(placers[0]) if len(placers) else None
    return Share(printable(labeller.path(file)), requests, seeks, seconds, placer)
