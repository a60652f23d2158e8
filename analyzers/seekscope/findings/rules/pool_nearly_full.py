# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A ZFS pool so full that its allocator has to search for room, and to split blocks."""

from seekscope.analyses.assessment import Assessment
from seekscope.base.units import format_bytes
from seekscope.findings import evidence
from seekscope.findings.finding import Finding
from seekscope.remedies.actions import RunCommand, device_word
from seekscope.remedies.remedy import Remedy

TITLE = "a pool that is nearly full"
NEEDS = (evidence.POOL,)
PART_OF = "future"

# ZFS keeps 1/32 of a pool for itself, so writes begin to fail at about 97%.
_NOTABLE_PERCENT, _HIGH_PERCENT = 85, 93


def check(assessment: Assessment) -> Finding | None:
    """Return the finding, as a risk: what it costs shows in other findings."""
    percent = assessment.manifest.number("zfs.pool.capacity") or 0
    if percent < _NOTABLE_PERCENT:
        return None
    held = assessment.manifest.number("zfs.usedbysnapshots")
    snapshots = f" This dataset's snapshots hold {format_bytes(held)}." if held else ""
    return Finding(
        id="pool-nearly-full",
        severity="high" if percent >= _HIGH_PERCENT else "medium",
        evidence=f"The pool is {percent}% full. Each write needs new room, so new blocks go into "
        f"ever smaller holes.{snapshots}",
        cost_seconds=None,
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return where to look for space. Only its owner can say what may go."""
    dataset = device_word(assessment.manifest)
    return [
        Remedy(
            id="free-pool-space",
            summary="Add a vdev, or destroy snapshots and data until a fifth is free. This lists "
            "what the dataset's snapshots hold, and changes nothing.",
            action=RunCommand(f"zfs list -r -o space {dataset}"),
            new_files_only=True,
        )
    ]
