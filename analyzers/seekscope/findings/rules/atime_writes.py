# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Writes of inodes that only record when their files were last read."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.metadata_writes import analyse_idle_writes
from seekscope.analyses.parallel_disks import serial_share
from seekscope.base.units import SECTOR, format_bytes, format_count
from seekscope.findings import evidence
from seekscope.findings.finding import Finding, severity_of
from seekscope.remedies import noatime
from seekscope.remedies.remedy import Remedy

TITLE = "writes of access times"
NEEDS = (evidence.REQUESTS, evidence.ALLOCATIONS)
PART_OF = "requests"

# An idle journal writes a few sectors too.
_FEWEST_BYTES = 128 << 10
_NOTABLE_SHARE = 0.05


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if phases that only read wrote much metadata, which is its cost."""
    manifest = assessment.manifest
    if not assessment.filesystem.writes_atimes:
        return None
    writes = assessment.of(analyse_idle_writes)
    if writes is None or writes.sectors * SECTOR < _FEWEST_BYTES:
        return None
    # Writes are batched, so they can be much of the traffic and yet little of the seeking.
    notable = writes.sectors >= _NOTABLE_SHARE * writes.all_sectors
    severity = severity_of(writes.seconds, writes.all_seconds) or ("low" if notable else None)
    if severity is None:
        return None
    mode = "relatime" if "relatime" in assessment.filesystem.info.options else "access times on"
    return Finding(
        id="atime-writes",
        severity=severity,
        evidence=f"While nothing was created, grown or deleted, "
        f"{format_count(writes.requests, 'request')} wrote {format_bytes(writes.sectors * SECTOR)} "
        f"of metadata, on a file system mounted with {mode}.",
        cost_seconds=writes.seconds * assessment.of(serial_share),
        paths=[manifest.path] if manifest.path else [],
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return the way to stop them."""
    return [noatime.offer(assessment)]
