# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The walks of other common readers: by name, by inode, by place on the disk, and stat alone."""

from dataclasses import replace

import numpy as np

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.file_reads import first_of_each_file
from seekscope.analyses.walk import Walk, walk_seconds
from seekscope.base.arrays import places_in
from seekscope.capture.tree import Rows


def by_name(assessment: Assessment) -> Walk:
    """Return the walk of a reader that sorts each directory, as rsync, restic and borg can."""
    return assessment.of(Walk.of_tar).sorted_by(places_in(assessment.tree.files["name"].arg_sort()))


def seconds_by_inode(assessment: Assessment) -> float:
    """Return the modelled time of `tar --sort=inode`."""
    inodes = assessment.tree.files["ino"].fill_null(0).to_numpy()
    return assessment.of(Walk.of_tar).sorted_by(inodes).seconds()


def stat_only(assessment: Assessment) -> Walk:
    """Return the walk of du, which reads directories and inodes and no file's contents."""
    walk = assessment.of(Walk.of_tar)
    return replace(walk, blocks=walk.blocks.filter(role="dir"), turns=walk.files["file"].to_numpy())


def disk_places(assessment: Assessment) -> Rows:
    """Return keys that sort a directory's entries as they lie.

    A file goes by its first block of data, and a subdirectory by the first below it.
    """
    tree, data = assessment.tree, assessment.of(Walk.of_tar).blocks.filter(role="data")
    firsts = first_of_each_file(data)
    places = np.full(len(tree), np.iinfo(np.int64).max)
    places[firsts["file"].to_numpy()] = firsts["offset"].to_numpy()
    inodes = tree.files["ino"].fill_null(0).to_numpy()
    return places_in(np.lexsort((inodes, tree.subtree_minima(places))))


def reader_seconds(assessment: Assessment) -> dict[str, float]:
    """Return the modelled time of each reader's walk."""
    return {
        "readdir": walk_seconds(assessment),
        "name": by_name(assessment).seconds(),
        "inode": assessment.of(seconds_by_inode),
        "stat": stat_only(assessment).seconds(),
    }
