# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Keeping apart the files that grow at the same time."""

from seekscope.analyses.assessment import Assessment
from seekscope.remedies.actions import RunCommand, tree_without_mounts
from seekscope.remedies.remedy import Remedy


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
        return Remedy(
            id="preallocate",
            summary="Reserve each file's space before it is written.",
            action=RunCommand("fallocate --keep-size --length SIZE FILE"),
            new_files_only=True,
        )
    return Remedy(
        id="separate-writers",
        summary="Give each writer a top-level directory, and so a group, of its own.",
        new_files_only=True,
    )
