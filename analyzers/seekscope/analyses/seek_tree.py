# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The directories of a scanned tree by what seeking to their files costs, for a tree map."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.attribution import COLUMNS, analyse_labels
from seekscope.analyses.walk import analyse_walk
from seekscope.base.escape import printable
from seekscope.capture.tree import subtree_totals
from seekscope.disk.simulator import served_requests

_KEPT = 1500


@dataclass(frozen=True)
class Branch:
    """A directory with all that is below it."""

    name: str  # Printable.
    parent: int | None  # An index into `SeekTree.branches`.
    entries: int
    seconds: float  # Modelled.


@dataclass(frozen=True)
class SeekTree:
    """The costliest directories, each after its parent."""

    traced: bool  # The seeks are those of the recording, and not of a predicted walk.
    branches: list[Branch]


def analyse_seek_tree(assessment: Assessment) -> SeekTree | None:
    """Share out the traced seeks if they can be tied to files, and else those of a walk."""
    files = assessment.capture.table("files", ["parent", "name", "kind", "depth"])
    if not files.height:
        return None
    own = _traced(assessment, files.height)
    traced = bool(own.any())
    if not traced and (walk := assessment.of(analyse_walk)) is not None:
        own = np.bincount(walk["file"], walk["positioning"], files.height).astype(np.float64)
    totals = subtree_totals(files, own)
    if not totals[0]:
        return None
    entries = subtree_totals(files, np.ones(files.height))
    rows = np.flatnonzero((files["kind"] == "dir").fill_null(False).to_numpy() & (totals > 0))
    # No directory costs less than one inside it, so the parent of each that is kept is kept too.
    rows = np.sort(rows[np.argsort(-totals[rows], kind="stable")[:_KEPT]])
    places = {0: 0}
    branches = [Branch(".", None, int(entries[0]), float(totals[0]))]
    for row in rows[rows > 0].tolist():
        if (parent := places.get(files["parent"][row])) is not None:
            places[row] = len(branches)
            name = printable(files["name"][row] or b"?")
            branches.append(Branch(name, parent, int(entries[row]), float(totals[row])))
    return SeekTree(traced, branches)


def _traced(assessment: Assessment, count: int) -> NDArray[np.float64]:
    own = np.zeros(count)
    if labeller := assessment.of(analyse_labels):
        for part in served_requests(assessment.capture, assessment.model, COLUMNS):
            seeks = labeller.label(part.filter(pl.col("positioning") > 0))
            rows = labeller.owners.scanned_ancestors(seeks["file"])
            np.add.at(own, rows[rows >= 0], seeks["positioning"].to_numpy()[rows >= 0])
    return own
