# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The walks of other common readers: by name, by inode, by place on the disk, and stat alone."""

from dataclasses import replace

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.walk import Walk, walk_seconds
from seekscope.base.prefetch import run_ahead
from seekscope.capture.addresses import Integers


def ranks(values: pl.Series) -> Integers:
    """Return the place of each of `values` in their sorted order."""
    return values.arg_sort().arg_sort().to_numpy().astype(np.int64)


def by_name(assessment: Assessment) -> Walk:
    """Return the walk of a reader that sorts each directory, as rsync, restic and borg can."""
    return assessment.of(Walk.of_tar).sorted_by(ranks(assessment.tree.files["name"]))


def by_inode(assessment: Assessment) -> Walk:
    """Return the walk of `tar --sort=inode`."""
    return assessment.of(Walk.of_tar).sorted_by(ranks(assessment.tree.files["ino"]))


def stat_only(assessment: Assessment) -> Walk:
    """Return the walk of du, which reads directories and inodes and no file's contents."""
    walk = assessment.of(Walk.of_tar)
    return replace(walk, blocks=walk.blocks.filter(role="dir"), order=None)


def disk_places(assessment: Assessment) -> Integers:
    """Return keys that sort a directory's entries as they lie.

    A file goes by its first block of data, and a subdirectory by the first below it.
    """
    tree, data = assessment.tree, assessment.of(Walk.of_tar).blocks.filter(role="data")
    firsts = data.unique("file", keep="first")
    places = np.full(len(tree), np.iinfo(np.int64).max)
    places[firsts["file"].to_numpy()] = firsts["offset"].to_numpy()
    keys = pl.DataFrame({"place": tree.subtree_minima(places), "ino": tree.files["ino"]})
    return (
        keys.select(pl.arg_sort_by("place", "ino").arg_sort())
        .to_series()
        .to_numpy()
        .astype(np.int64)
    )


def reader_seconds(assessment: Assessment) -> dict[str, float]:
    """Return the modelled time of each reader's walk."""
    readers = {"name": by_name, "inode": by_inode, "stat": stat_only}
    seconds = run_ahead(assessment.of(reader).seconds for reader in readers.values())
    return {"readdir": walk_seconds(assessment)} | dict(zip(readers, seconds, strict=True))
