# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reserving space, for files that grow at the same time or are filled out of order."""

from seekscope.analyses.assessment import Assessment
from seekscope.remedies.actions import RunCommand, tree_without_mounts
from seekscope.remedies.remedy import Remedy

_FALLOCATE = Remedy(
    id="preallocate",
    summary="Reserve each file's space before it is written.",
    action=RunCommand("fallocate --keep-size --length SIZE FILE"),
    new_files_only=True,
)
_FILL_FIRST = Remedy(
    id="fill-first",
    summary="Have the program fill each file with zeros, in order, before it writes there.",
    new_files_only=True,
)


def whole_file(assessment: Assessment) -> Remedy | None:
    """Return the way to give a file of known size all its blocks at once."""
    if assessment.filesystem.never_overwrites:
        return None
    return _FALLOCATE if assessment.filesystem.preallocation else _FILL_FIRST


def offer(assessment: Assessment) -> Remedy:
    """Return the best way that the file system has."""
    method = assessment.filesystem.preallocation
    if method == "extent-size":
        prefix, tree = tree_without_mounts(assessment.manifest)
        return Remedy(
            id="extent-size",
            summary="Have XFS allocate to new files in large steps.",
            action=RunCommand(f"{prefix}xfs_io -r -c 'extsize -D 16m' {tree}"),
            new_files_only=True,
            caveat="Each place that is written in a sparse file then takes 16 MiB. It replaces "
            "any extent-size hint that the tree's directories have.",
        )
    if method == "fallocate":
        return _FALLOCATE
    return Remedy(
        id="separate-writers",
        summary="Give each writer a top-level directory, and so a group, of its own.",
        new_files_only=True,
    )
