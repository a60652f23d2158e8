# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Splitting the largest flat directory into two levels."""

import math

import numpy as np
import polars as pl

from seekscope.base.escape import printable
from seekscope.capture.tree import Paths, walk_order
from seekscope.findings.finding import Fix
from seekscope.findings.predictor import Predictor
from seekscope.findings.proposal import Gain, Proposal, Setup

_LEAST_ENTRIES = 5000


def propose(predictor: Predictor) -> Proposal | None:
    """Price a tree like this one, flat and with about sqrt(N) entries to a subdirectory."""
    if not predictor.policy:
        return None
    flat = predictor.as_unpacked
    counts = np.bincount(flat.tree["parent"].slice(1).to_numpy(), minlength=1)
    directory = int(counts.argmax())
    if counts[directory] < _LEAST_ENTRIES:
        return None
    each = math.isqrt(counts[directory])
    split = _split(flat, directory, each)
    name = printable(Paths(flat.tree).relative(directory))
    return Proposal(
        Fix(
            id="split-directory",
            summary=f"Split the {counts[directory]:,} entries of "
            f"{name if directory else 'the top directory'} into subdirectories of about "
            f"{each:,}, filling one after another.",
            new_files_only=True,
        ),
        Gain("read", predictor.read_seconds(flat), predictor.read_seconds(split)),
        (flat, split),
    )


def _split(flat: Setup, directory: int, each: int) -> Setup:
    # Entries go to the buckets in the order in which they are made, and keep their readdir order.
    count = flat.tree.height
    made = np.arange(count) if flat.order is None else np.argsort(flat.order)
    parents = flat.tree["parent"].fill_null(0).to_numpy().astype(np.int64)
    entries = np.flatnonzero(parents[1:] == directory) + 1
    entries = entries[np.argsort(made[entries])]
    parents[entries] = count + np.arange(entries.size) // each
    firsts = entries[::each]
    buckets = pl.DataFrame({"name": [b"%d" % number for number in range(firsts.size)]})
    tree = pl.concat(
        [flat.tree, buckets.with_columns(kind=pl.lit("dir"), size=0, flags=0)],
        how="diagonal_relaxed",
    )
    parents = np.concatenate([parents, np.full(firsts.size, directory)])
    walked = walk_order(parents, np.concatenate([np.arange(count), firsts]))
    rows = np.argsort(walked)
    order = rows[walk_order(parents, np.concatenate([made, made[firsts]]))]
    depths = [0]
    for parent in rows[parents[walked[1:]]].tolist():
        depths.append(depths[parent] + 1)
    return Setup(
        tree[walked].with_columns(parent=rows[parents[walked]], depth=np.array(depths)), order
    )
