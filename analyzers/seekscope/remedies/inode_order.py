# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Having GNU tar take each directory's entries by inode number, which is mostly their age."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.readers import seconds_by_inode
from seekscope.analyses.walk import walk_seconds
from seekscope.remedies.actions import RunCommand, tree_word
from seekscope.remedies.predictor import Predictor
from seekscope.remedies.remedy import Forecast, Gain, Remedy


def offer(assessment: Assessment) -> Remedy | None:
    """Return the remedy if the system's tar has the option, and the scan shows that it helps."""
    system = assessment.filesystem.system
    if not system.tar_sorts_by_inode or "files" not in assessment.capture.tables:
        return None
    gain = Gain("read", walk_seconds(assessment), assessment.of(seconds_by_inode))
    if not (gain.worthwhile and assessment.model.rotates):
        return None
    # With set -C, no earlier backup is overwritten.
    tar = f"tar --sort=inode {system.faithful_tar_options} -cf - {tree_word(assessment.manifest)}"
    return Remedy(
        id="inode-order",
        summary="Have tar read each directory in the order of its inodes.",
        action=RunCommand(f"(set -C; {tar} >backup.tar)"),
        predict=lambda: Forecast(gain, assessment.of(Predictor).on_the_tree(reader="inode-order")),
    )
