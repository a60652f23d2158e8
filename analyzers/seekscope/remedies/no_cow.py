# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Having files overwritten in place on a file system that copies on write."""

import os

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.fragmented_files import fragmented_by_id
from seekscope.analyses.gaps import gaps_inside_files
from seekscope.analyses.tree_source import walked_tree
from seekscope.base.escape import from_printable, shell_word
from seekscope.remedies import advice
from seekscope.remedies.actions import RunCommand, scanned_directory
from seekscope.remedies.remedy import Remedy
from seekscope.remedies.snapshots import snapshot_cost


def offer(assessment: Assessment, cause: str = "overwritten") -> Remedy | None:
    """Return chattr +C for the directory of the worst file with gaps of this `cause`, or advice."""
    if assessment.filesystem.never_overwrites:
        return None
    if not assessment.filesystem.copies_on_write:
        return advice.NO_REFLINKS
    return Remedy(
        id="no-cow",
        summary="Switch copy-on-write off for the directory. Then stop the program, and replace "
        "each file by a copy made there with cp -a --reflink=never.",
        action=RunCommand(f"chattr +C {_worst_directory(assessment, cause)}"),
        new_files_only=True,
        caveat="Such files have no checksums and no compression, and a crash can leave a write "
        "half done. Each snapshot still makes the next write to a block move it. "
        + snapshot_cost(assessment, "The copies", assessment.of(fragmented_by_id) or None),
    )


def _worst_directory(assessment: Assessment, cause: str) -> str:
    top = scanned_directory(assessment.manifest)
    tree, gaps = assessment.of(walked_tree), assessment.of(gaps_inside_files)
    worst = tree.worst(gaps.filter(cause=cause), "file") if tree and gaps is not None else []
    if not (top and tree and tree.scanned and worst):
        return "DIRECTORY"
    return shell_word(os.path.dirname(os.path.join(*map(from_printable, (top, worst[0])))))
