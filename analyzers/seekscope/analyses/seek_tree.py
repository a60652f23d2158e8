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
    """Return the traced seeks by directory if they can be tied to files, else those of a walk."""
    tree, files = assessment.tree, assessment.tree.files
    if not files.height:
        return None
    own = _traced(assessment, files.height)
    traced = bool(own.any())
    if not traced and (walk := assessment.of(analyse_walk)) is not None:
        own = np.bincount(walk["file"], walk["positioning"], files.height).astype(np.float64)
    totals = tree.subtree_totals(own)
    if not totals[0]:
        return None
    rows = np.flatnonzero(tree.is_directory & (totals > 0))
    # No directory costs less than one inside it, so the parent of each that is kept is kept too.
    rows = np.sort(rows[np.argsort(-totals[rows], kind="stable")[:_KEPT]])
    places = {0: 0}
    branches = [Branch(".", None, int(tree.sizes[0]), float(totals[0]))]
    for row in rows[rows > 0].tolist():
        if (parent := places.get(files["parent"][row])) is not None:
            places[row] = len(branches)
            name = printable(files["name"][row] or b"?")
            branches.append(Branch(name, parent, int(tree.sizes[row]), float(totals[row])))
    return SeekTree(traced, branches)


def _traced(assessment: Assessment, count: int) -> NDArray[np.float64]:
    """Return the seconds of traced seeks for each row of the scanned tree."""
    own = np.zeros(count)
    if labeller := assessment.of(analyse_labels):
        for part in assessment.requests.parts(COLUMNS):
            seeks = labeller.label(part.filter(pl.col("positioning") > 0))
            rows = labeller.owners.scanned_ancestors(seeks["file"])
            np.add.at(own, rows[rows >= 0], seeks["positioning"].to_numpy()[rows >= 0])
    return own
