# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Writes of inodes that only record when their files were last read."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.metadata_writes import analyse_idle_writes
from seekscope.base.units import SECTOR, format_bytes, format_count
from seekscope.findings import remedies
from seekscope.findings.finding import Finding, Fix, severity_of

TITLE = "writes of access times"

_HARMLESS = {"noatime", "ro", "read-only"}
# An idle journal writes a few sectors too.
_FEWEST_BYTES = 128 << 10
_NOTABLE_SHARE = 0.05


def check(assessment: Assessment) -> Finding | None:
    """The cost is that of the metadata writes in phases that only read."""
    manifest = assessment.manifest
    if manifest.filesystem is None or _HARMLESS & {*manifest.filesystem.options}:
        return None
    writes = assessment.of(analyse_idle_writes)
    if writes is None or writes.sectors * SECTOR < _FEWEST_BYTES:
        return None
    # Writes are batched, so they can be much of the write_cost and yet little of the seeking.
    notable = writes.sectors >= _NOTABLE_SHARE * writes.all_sectors
    severity = severity_of(writes.seconds, writes.all_seconds) or ("low" if notable else None)
    if severity is None:
        return None
    mode = "relatime" if "relatime" in manifest.filesystem.options else "access times on"
    return Finding(
        id="atime-writes",
        severity=severity,
        evidence=f"While nothing was created, grown or deleted, "
        f"{format_count(writes.requests, 'request')} wrote {format_bytes(writes.sectors * SECTOR)} "
        f"of metadata, on a file system mounted with {mode}.",
        cost_seconds=writes.seconds,
        paths=[manifest.path] if manifest.path else [],
        fixes=[
            Fix(
                id="noatime",
                summary="Stop recording access times, if no program relies on them.",
                command=remedies.remount(manifest, add="noatime"),
            )
        ],
    )
