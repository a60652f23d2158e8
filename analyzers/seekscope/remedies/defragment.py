# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Joining the pieces of each file, with the file system's own tool."""

import dataclasses

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.base.units import format_bytes
from seekscope.capture.manifest import UNREADABLE_DIRECTORIES
from seekscope.capture.reader import Capture
from seekscope.capture.schema import ExtentFlag, FileFlag, has_flag
from seekscope.remedies.actions import RunCommand, tree_without_mounts
from seekscope.remedies.remedy import Remedy


def offer(assessment: Assessment) -> Remedy | None:
    """Return the remedy if there is such a tool, with an obstacle if it would unshare data."""
    filesystem = assessment.filesystem
    prefix, tree = tree_without_mounts(assessment.manifest)
    command = filesystem.defragment_command(tree)
    if command is None:
        return None
    remedy = Remedy(
        id="defragment",
        summary="Rewrite each file in one piece.",
        action=RunCommand(prefix + command),
    )
    if not filesystem.shares_extents:
        return remedy
    caveat = "It unshares reflinks and snapshots. The scan found none: take no snapshot first."
    if filesystem.defragmenting_trims_files:
        caveat += " It also frees any space that was reserved past the end of a file."
    return dataclasses.replace(remedy, caveat=caveat, obstacle=_obstacle(assessment.capture))


def _obstacle(capture: Capture) -> str | None:
    if "files" not in capture.tables:
        return "It would unshare any reflinks and snapshots. Record with --scan to look for them."
    unmapped = capture.table("files", ["kind", "flags"]).filter(
        has_flag(FileFlag.UNMAPPED), kind="file"
    )
    if unmapped.height or UNREADABLE_DIRECTORIES in capture.manifest.skipped:
        return "It would unshare any reflinks in what the scan could not read. Scan as root."
    extents = capture.table("extents", ["length", "flags"]).filter(has_flag(ExtentFlag.SHARED))
    if extents.is_empty():
        return None
    shared = format_bytes(float(extents["length"].cast(pl.Float64).sum()))
    return (
        f"{shared} of the tree is shared with reflinks or snapshots. Defragmenting unshares it, "
        "and so takes up to that much more space."
    )
