# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Files that lie in another order than the one in which readdir gives them."""

import numpy as np

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.readers import disk_places
from seekscope.analyses.savings import saved_by_sorting
from seekscope.analyses.tree_source import walked_tree
from seekscope.base.units import format_share
from seekscope.disk.models import Mask
from seekscope.findings import evidence
from seekscope.findings.finding import HUGE_DIRECTORY_ENTRIES, Finding, severity_of
from seekscope.remedies import disk_order, inode_order, relayout
from seekscope.remedies.remedy import Remedy

TITLE = "files that lie in another order than they are read in"
NEEDS = (evidence.SCAN,)
PART_OF = "walk"

_FEWEST_BACKWARD = 16
# With no order at all, half of the steps lead backwards.
_LEAST_SHARE_BACKWARD = 0.1


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if taking each directory's entries as they lie would save much.

    A huge directory has a finding of its own.
    """
    walked, tree = assessment.of(walked_tree), assessment.tree
    if walked is None or not assessment.model.rotates:
        return None
    ordinary = np.bincount(tree.parents, minlength=len(tree)) < HUGE_DIRECTORY_ENTRIES
    backward = _steps_backward(assessment, ordinary)
    if int(backward.sum()) < max(_FEWEST_BACKWARD, _LEAST_SHARE_BACKWARD * len(backward)):
        return None
    cost = saved_by_sorting(assessment, ordinary)
    severity = severity_of(cost, walked.layout.walk_seconds)
    if severity is None:
        return None
    hashed = f", as {assessment.filesystem.name} lists names in the order of their hashes"
    share = format_share(int(backward.sum()) / len(backward))
    return Finding(
        id="read-order",
        severity=severity,
        evidence=f"{share} of {len(backward):,} steps from one entry of a directory to the next "
        f"lead backwards on the disk{hashed if assessment.filesystem.lists_in_hash_order else ''}.",
        cost_seconds=cost,
        paths=walked.worst(walked.walk.lazy().filter(cause="between_files"), "directory"),
    )


def _steps_backward(assessment: Assessment, directories: Mask) -> Mask:
    """Return, for each step from one entry of `directories` to the next, whether it leads back."""
    parents = assessment.tree.parents
    entries = np.flatnonzero(directories[parents[1:]]) + 1
    entries = entries[np.argsort(parents[entries], kind="stable")]
    places = assessment.of(disk_places)[entries]
    backward: Mask = (places[1:] < places[:-1])[np.diff(parents[entries]) == 0]
    return backward


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return the way to make the disk follow the reader, and the readers that follow the disk."""
    return [relayout.offer(assessment), inode_order.offer(assessment), disk_order.offer(assessment)]
