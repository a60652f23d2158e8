# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The tree to look for faults in: the one that was scanned, or else the one a recording built."""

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
    files: pl.DataFrame
    walk: pl.DataFrame
    layout: Layout

    def path(self, file: int) -> str:
        """The printable path of a file. A recording knows some files only by their inode."""
        return printable(self.assessment.tree.path(file))

    def worst(self, rows: pl.DataFrame, key: str) -> list[str]:
        """The paths of the ids in column `key` that have the most of "positioning"."""
        costs = rows.group_by(key).agg(pl.col("positioning").sum()).drop_nulls()
        ranked = costs.sort("positioning", key, descending=[True, False]).head(_WORST)
        return [self.path(file) for file in ranked[key]]


def first_allocations(assessment: Assessment) -> pl.DataFrame:
    """The start of the table "allocs"."""
    events = empty("allocs")
    for part in assessment.capture.parts("allocs"):
        events = events.vstack(part.drop_nulls(["time", "event"]))
        if events.height >= _MAX_EVENTS:
            break
    return events.head(_MAX_EVENTS)


def walked_tree(assessment: Assessment) -> WalkedTree | None:
    """Return the tree, if the capture has or implies one."""
    scanned = "files" in assessment.capture.tables
    subject = assessment if scanned else _built(assessment)
    if subject is None:
        return None
    walk, layout = subject.of(analyse_walk), subject.of(analyse_layout)
    if walk is None or layout is None:
        return None
    return WalkedTree(subject, scanned, subject.tree.files, walk, layout)


def _built(assessment: Assessment) -> Assessment | None:
    manifest = assessment.manifest
    events = _until_largest(assessment.of(first_allocations))
    if not events.height or assessment.filesystem.logical_addresses:
        return None
    history = History(Capture.from_tables(manifest, {"allocs": _with_old_files(events)}))
    capture = history.layout(shape_of(manifest))
    return Assessment(capture, assessment.model) if capture else None


def _until_largest(events: pl.DataFrame) -> pl.DataFrame:
    """Stop before the tree shrinks for good: a workload that cleans up still shows its layout."""
    made, freed = ((events["event"] == name).to_numpy() for name in ("inode", "free_inode"))
    if not freed.any():
        return events
    alive = np.cumsum(made) - np.cumsum(freed)
    return events.head(len(alive) - int(np.argmax(alive[::-1])))


def _with_old_files(events: pl.DataFrame) -> pl.DataFrame:
    """Add a birth for each file that grew but is older than the recording, with no siblings."""
    firsts = events.filter(pl.col("event").is_in(["inode", "blocks"]), pl.col("ino").is_not_null())
    old = firsts.unique("ino", keep="first", maintain_order=True).filter(
        event="blocks", role="data"
    )
    old = old.join(events.select(ino="parent"), on="ino", how="anti")
    births = frame("allocs", {"ino": old["ino"], "parent": old["ino"]}).with_columns(
        event=pl.lit("inode", events.schema["event"]), kind=pl.lit("file", events.schema["kind"])
    )
    # The first birth's parent becomes the root, so a real one goes first.
    first = events.filter(event="inode").head(1)
    rest = events.filter(~((pl.col("event") == "inode") & pl.col("event").is_first_distinct()))
    return pl.concat([first, births, rest])


DEEPEST = 6  # It stands for all levels below it too.


@dataclasses.dataclass(frozen=True)
class Level:
    """The directories at one depth below the tree's root."""

    depth: int
    dirs: int
    groups: int
    beside_parent: int


def analyse_spread(assessment: Assessment) -> list[Level]:
    """One entry per level that has directories whose group is known."""
    tree = assessment.of(walked_tree)
    if tree is None:
        return []
    levels = (
        _directories(assessment, tree)
        .with_columns(home=pl.lit(tree.files["group"]).gather("parent"))
        .drop_nulls(["group", "home", "depth"])
        .group_by(pl.col("depth").clip(upper_bound=DEEPEST))
        .agg(
            pl.len(),
            pl.col("group").n_unique(),
            (pl.col("group") == pl.col("home")).sum().alias("beside"),
        )
    )
    return [Level(*row) for row in levels.sort("depth").iter_rows()]


def _directories(assessment: Assessment, tree: WalkedTree) -> pl.DataFrame:
    wanted = (pl.col("kind") == "dir") & pl.col("parent").is_not_null()
    if tree.scanned:
        return tree.files.filter(wanted)
    # A recording does not tell the parent of a directory that is older than it.
    born = assessment.of(first_allocations).filter(event="inode", kind="dir")["ino"]
    new = tree.files["ino"].is_in(born.implode())
    return tree.files.filter(wanted, new)
