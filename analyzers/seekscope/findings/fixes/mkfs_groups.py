# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Making the file system again with another number of groups."""

import dataclasses

from seekscope.base.units import format_count
from seekscope.findings.finding import Fix
from seekscope.findings.predictor import Predictor
from seekscope.findings.proposal import Gain, Proposal
from seekscope.policies.shape import Shape

# XFS steps to the next group for each directory, so smaller groups mean shorter seeks. These bounds
# leave a group room for the log and for long extents.
_XFS_GROUPS = 32
_XFS_LEAST_GROUP_BYTES = 256 << 20
# newfs makes a group as large as one block can describe, and at least four of them.
_UFS_FRAGMENTS_PER_BLOCK_BYTE = 4.8
_UFS_LEAST_GROUPS = 4


def propose(predictor: Predictor) -> Proposal | None:
    """Price a tree like this one on the present groups and on the better number."""
    if not (predictor.policy and predictor.scenario):
        return None
    shape = predictor.scenario.shape
    if predictor.filesystem.type == "xfs":
        groups = min(_XFS_GROUPS, shape.size // _XFS_LEAST_GROUP_BYTES)
        how, differs = f"mkfs.xfs -d agcount={groups}", groups > shape.groups
    elif predictor.filesystem.type == "ufs":
        groups = _fewest_ufs_groups(shape)
        how, differs = "newfs, without -c", groups < shape.groups * 0.8
    else:
        return None
    if not differs:
        return None
    old = predictor.as_unpacked
    new = dataclasses.replace(old, groups=groups)
    # No command is offered for pasting, as this one destroys a file system.
    summary = (
        f"Give the next such file system {format_count(groups, 'group')} "
        f"in place of {shape.groups:,} ({how})."
    )
    return Proposal(
        Fix(id="mkfs-groups", summary=summary, new_files_only=True),
        Gain("read", predictor.read_seconds(old), predictor.read_seconds(new)),
        (old, new),
    )


def _fewest_ufs_groups(shape: Shape) -> int:
    largest = int(shape.block_bytes * _UFS_FRAGMENTS_PER_BLOCK_BYTE) * shape.fragment_bytes
    return max(-(-shape.size // largest), _UFS_LEAST_GROUPS)
