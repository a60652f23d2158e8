# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Files that grew at the same time, and so lie in pieces between each other's."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.gaps import gaps_inside_files
from seekscope.analyses.tree_source import placed_tree
from seekscope.base.units import format_count, format_share
from seekscope.capture.manifest import Manifest
from seekscope.findings import remedies
from seekscope.findings.finding import Finding, Fix
from seekscope.findings.gap_evidence import gap_severity

TITLE = "files that were written at the same time"


def check(assessment: Assessment) -> Finding | None:
    """The cost is that of skipping the other files' pieces."""
    tree, every = assessment.of(placed_tree), assessment.of(gaps_inside_files)
    if tree is None or every is None:
        return None
    gaps = every.filter("interleaved")
    severity = gap_severity(tree, gaps)
    if severity is None:
        return None
    return Finding(
        id="interleaved-writers",
        severity=severity,
        evidence=f"{format_count(gaps['file'].n_unique(), 'file')} take turns on the disk: "
        f"{format_share(gaps.height / every.height)} of {every.height:,} gaps inside files start "
        "with a piece of another growing file.",
        cost_seconds=float(gaps["positioning"].sum()),
        paths=tree.worst(gaps, "file"),
        fixes=[_prevention(assessment.manifest), remedies.defragment(assessment.manifest)],
    )


def _prevention(manifest: Manifest) -> Fix:
    kind = manifest.filesystem.type if manifest.filesystem else None
    if kind == "xfs":
        summary = "Have XFS allocate to new files in large steps."
        command = f"xfs_io -r -c 'extsize -D 16m' {remedies.tree_word(manifest)}"
        return Fix(id="extent-size", summary=summary, command=command, new_files_only=True)
    if kind in ("ext4", "btrfs"):
        summary = "Reserve each file's space before it is written."
        command = "fallocate --keep-size --length SIZE FILE"
        return Fix(id="preallocate", summary=summary, command=command, new_files_only=True)
    summary = "Give each writer a top-level directory, and so a group, of its own."
    return Fix(id="separate-writers", summary=summary, new_files_only=True)
