# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Splitting the largest flat directory into two levels."""

import math

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.tree_source import walked_tree
from seekscope.capture.tree import Tree, depth_first_order
from seekscope.remedies.predictor import Predictor
from seekscope.remedies.remedy import Forecast, Remedy, Setup

_LEAST_ENTRIES = 5000


def offer(assessment: Assessment) -> Remedy | None:
    """Return the remedy if a directory is large enough. Its parts get about sqrt(N) entries."""
    walked = assessment.of(walked_tree)
    if walked is None:
        return None
    directory, entries = _largest_directory(walked.files)
    if entries < _LEAST_ENTRIES:
        return None
    name = walked.path(directory) if directory else "the top directory"
    return Remedy(
        id="split-directory",
        summary=f"Split the {entries:,} entries of {name} into subdirectories of about "
        f"{math.isqrt(entries):,}, filling one after another.",
        new_files_only=True,
        predict=lambda: _predict(assessment.of(Predictor)),
    )


def _largest_directory(files: pl.DataFrame) -> tuple[int, int]:
    """Return its row, and its number of entries."""
    counts = np.bincount(Tree(files).parents[1:], minlength=1)
    return int(counts.argmax()), int(counts.max())


def _predict(predictor: Predictor) -> Forecast | None:
    """Price a tree like this one, flat and split."""
    if not predictor.policy:
        return None
    flat = predictor.fresh_untar
    directory, entries = _largest_directory(flat.tree)
    return predictor.compare_reads(flat, _split(flat, directory, max(math.isqrt(entries), 1)))


def _split(flat: Setup, directory: int, each: int) -> Setup:
    """Return `flat` with the entries of `directory` moved into new buckets of `each`.

    Entries fill the buckets in the order of their creation, and keep their readdir order.
    """
    count = flat.tree.height
    created = np.arange(count) if flat.order is None else np.argsort(flat.order)
    parents = Tree(flat.tree).parents.astype(np.int64)
    entries = np.flatnonzero(parents[1:] == directory) + 1
    entries = entries[np.argsort(created[entries])]
    parents[entries] = count + np.arange(entries.size) // each
    # Each bucket is appended as a row, and takes the turn of its first entry in both orders.
    firsts = entries[::each]
    buckets = pl.DataFrame({"name": [b"%d" % number for number in range(firsts.size)]})
    buckets = buckets.with_columns(kind=pl.lit("dir"), size=0, flags=0)
    rows = pl.concat([flat.tree, buckets], how="diagonal_relaxed")
    parents = np.concatenate([parents, np.full(firsts.size, directory)])
    walk = depth_first_order(parents, np.concatenate([np.arange(count), firsts]))
    creation = depth_first_order(parents, np.concatenate([created, created[firsts]]))
    new_row = np.argsort(walk)
    rows = rows[walk].with_columns(parent=new_row[parents[walk]])
    return Setup(rows.with_columns(depth=Tree(rows).depths), new_row[creation])
