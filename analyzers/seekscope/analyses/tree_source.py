# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The tree that findings examine: the scanned one, or else one rebuilt from allocations."""

import dataclasses

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.history import History
from seekscope.analyses.layout import Layout, analyse_layout
from seekscope.analyses.walk import analyse_walk
from seekscope.base.escape import printable
from seekscope.capture.reader import Capture
from seekscope.capture.schema import empty, frame
from seekscope.policies.shape import shape_of

# Time and memory must not grow with the trace, so findings go by its first events.
_MAX_EVENTS = 1 << 19
_WORST = 5


@dataclasses.dataclass(frozen=True)
class WalkedTree:
    """A tree with its walk. The ids in `walk` are rows of `files`."""

    assessment: Assessment
    scanned: bool
    walk: pl.DataFrame
    layout: Layout

    @property
    def files(self) -> pl.DataFrame:
        """The table "files" of the tree."""
        return self.assessment.tree.files

    def path(self, file: int) -> str:
        """Return the printable path of a file. A recording knows some only by their inode."""
        return printable(self.assessment.tree.path(file))

    def worst(self, rows: pl.DataFrame | pl.LazyFrame, key: str) -> list[str]:
        """Return the paths of the ids in column `key` of `rows` with the most "positioning"."""
        costs = rows.lazy().group_by(key).agg(pl.col("positioning").sum()).drop_nulls()
        ranked = costs.sort("positioning", key, descending=[True, False]).head(_WORST)
        return [self.path(file) for file in ranked.collect()[key]]


def first_allocations(assessment: Assessment) -> pl.DataFrame:
    """Return the start of the table "allocs"."""
    events = empty("allocs")
    for part in assessment.capture.parts("allocs"):
        events = events.vstack(part.drop_nulls(["time", "event"]))
        if events.height >= _MAX_EVENTS:
            break
    return events.head(_MAX_EVENTS)


def walked_tree(assessment: Assessment) -> WalkedTree | None:
    """Return the tree, or None if the capture has no scan and recorded no files being written."""
    scanned = "files" in assessment.capture.tables
    source = assessment if scanned else _built(assessment)
    if source is None:
        return None
    walk, layout = source.of(analyse_walk), source.of(analyse_layout)
    if walk is None or layout is None:
        return None
    return WalkedTree(source, scanned, walk, layout)


def _built(assessment: Assessment) -> Assessment | None:
    """Return the tree that the recorded allocations built, as if it had been scanned."""
    manifest = assessment.manifest
    events = _until_largest(assessment.of(first_allocations))
    if not events.height or assessment.filesystem.logical_addresses:
        return None
    history = History(Capture.from_tables(manifest, {"allocs": _with_old_files(events)}))
    capture = history.layout(shape_of(manifest))
    return Assessment(capture, assessment.model) if capture else None


def _until_largest(events: pl.DataFrame) -> pl.DataFrame:
    """Return the events up to the tree's peak, so that a workload may clean up after itself."""
    made, freed = ((events["event"] == name).to_numpy() for name in ("inode", "free_inode"))
    if not freed.any():
        return events
    alive = np.cumsum(made) - np.cumsum(freed)
    return events.head(len(alive) - int(np.argmax(alive[::-1])))


def _with_old_files(events: pl.DataFrame) -> pl.DataFrame:
    """Return `events` with a made-up creation for each older file that grew.

    Each gets a directory of its own, as its real one is unknown.
    """
    firsts = events.filter(pl.col("event").is_in(["inode", "blocks"]), pl.col("ino").is_not_null())
    old = firsts.unique("ino", keep="first", maintain_order=True).filter(
        event="blocks", role="data"
    )
    old = old.join(events.select(ino="parent"), on="ino", how="anti")
    creations = frame("allocs", {"ino": old["ino"], "parent": old["ino"]}).with_columns(
        event=pl.lit("inode", events.schema["event"]), kind=pl.lit("file", events.schema["kind"])
    )
    # The parent of the first creation becomes the root, so a real one goes first.
    first = events.filter(event="inode").head(1)
    rest = events.filter(~((pl.col("event") == "inode") & pl.col("event").is_first_distinct()))
    return pl.concat([first, creations, rest])
