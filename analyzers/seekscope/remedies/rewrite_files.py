# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Writing the worst files anew in place, on a file system that copies on write."""

import os

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.fragmented_files import fragmented_by_id
from seekscope.base.escape import from_printable, shell_word
from seekscope.base.units import format_bytes
from seekscope.remedies.actions import RunCommand, scanned_directory
from seekscope.remedies.remedy import Remedy
from seekscope.remedies.snapshots import shared_bytes, snapshot_cost

_MOST_FILES = 10


def offer(assessment: Assessment) -> Remedy | None:
    """Return the remedy, if a scan found such files and the host has a command for it."""
    manifest, filesystem = assessment.manifest, assessment.filesystem
    worst = dict(list(assessment.of(fragmented_by_id).items())[:_MOST_FILES])
    top = scanned_directory(manifest)
    command = filesystem.rewrite_command(manifest.settings)
    if not (worst and top and command):
        return None
    paths = " ".join(
        shell_word(os.path.join(*map(from_printable, (top, each.path)))) for each in worst.values()
    )
    needed, free = shared_bytes(assessment, worst) or 0, filesystem.info.free
    obstacle = (
        f"It needs {format_bytes(needed)} beside the snapshots, and {format_bytes(free)} is free."
    )
    files = "worst file" if len(worst) == 1 else f"{len(worst)} worst files"
    return Remedy(
        id="rewrite-files",
        summary=f"Write the {files} anew, in order. Programs may go on meanwhile.",
        action=RunCommand(f"{command} {paths}"),
        caveat=snapshot_cost(assessment, "The new blocks", worst),
        obstacle=obstacle if free is not None and needed > free else None,
    )
