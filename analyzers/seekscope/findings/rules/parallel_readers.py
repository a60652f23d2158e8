# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Readers that would each go straight ahead, but take turns, so that the head goes to and fro."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.analyses.parallel_disks import serial_share
from seekscope.analyses.streams import find_interleaving
from seekscope.findings import evidence
from seekscope.findings.finding import Finding, severity_of
from seekscope.remedies import advice
from seekscope.remedies.remedy import Remedy

TITLE = "readers that take turns at the disk"
NEEDS = (evidence.READERS,)
PART_OF = "requests"


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if serving one reader at a time would save much."""
    parts = assessment.of(find_interleaving) if assessment.model.rotates else []
    if not (parts and (io := assessment.of(analyse_io))):
        return None
    saved = sum(part.saved_seconds for part in parts) * assessment.of(serial_share)
    cost = min(saved, io.modelled_seek_seconds)
    severity = severity_of(cost, io.modelled_seconds)
    if severity is None:
        return None
    worst = max(parts, key=lambda part: part.saved_seconds)
    streams = "processes" if worst.by == "pid" else "files"
    readers = f" The reads are those of {', '.join(worst.processes)}." if worst.processes else ""
    return Finding(
        id="parallel-readers",
        severity=severity,
        evidence=f"The reads of {worst.streams:,} {streams} are interleaved: "
        f"{sum(part.turns for part in parts):,} of {io.reads:,} go back to one that another had "
        f"interrupted.{readers}",
        cost_seconds=cost,
        paths=[assessment.manifest.relative(file) for file in worst.files],
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return what keeps the head with one reader."""
    return [advice.ONE_READER]
