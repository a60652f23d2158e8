# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Creates and deletes that each wait for the disk."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.analyses.metadata_writes import Commits, analyse_commits
from seekscope.analyses.owners import Owners
from seekscope.analyses.parallel_disks import serial_share
from seekscope.analyses.tree_source import first_allocations
from seekscope.base.arrays import commonest
from seekscope.base.escape import printable
from seekscope.base.units import format_share
from seekscope.findings import evidence
from seekscope.findings.finding import Finding, severity_of
from seekscope.remedies import advice, no_sync, soft_updates
from seekscope.remedies.remedy import Remedy

TITLE = "metadata that is written synchronously"
NEEDS = (evidence.REQUESTS, evidence.ALLOCATIONS)
PART_OF = "requests"

_FEWEST = 50
_LEAST_SHARE = 0.4
_WORST = 5


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if many creates and deletes waited for a write.

    Its cost is that of those writes, and of the flushes before and after each.
    """
    commits, io = assessment.of(analyse_commits), assessment.of(analyse_io)
    if not commits or not io or commits.waited < max(_FEWEST, _LEAST_SHARE * commits.changes):
        return None
    flushes = min(io.flushes or 0, 2 * commits.waited)
    cost = commits.seconds + flushes * assessment.model.flush_seconds
    cost *= assessment.of(serial_share)
    severity = severity_of(cost, io.modelled_seconds)
    if severity is None:
        return None
    return Finding(
        id="sync-metadata",
        severity=severity,
        evidence=f"{format_share(commits.waited / commits.changes)} of {commits.changes:,} creates "
        "and deletes had their metadata written before the next one began.",
        cost_seconds=cost,
        paths=_busiest_directories(assessment, commits),
    )


def _busiest_directories(assessment: Assessment, commits: Commits) -> list[str]:
    """Return the directories with most waits, or none if most waits have no known directory."""
    owners, waits = Owners(assessment, assessment.of(first_allocations)), commits.waits
    # The event of a delete has no directory, but the file's create or lookup may have shown it.
    earlier = owners.directories(owners.identify(waits["ino"], waits["time"]))
    directories = owners.identify(waits["parent"], waits["time"]).fill_null(earlier).drop_nulls()
    if len(directories) < commits.waited / 2:
        return []
    return [printable(owners.path(file)) for file in commonest(directories, _WORST)]


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return the remedy for the likeliest reason."""
    no_dirsync = advice.NO_DIRSYNC if "dirsync" in assessment.filesystem.info.options else None
    return [
        no_sync.offer(assessment)
        or no_dirsync
        or soft_updates.offer(assessment)
        or advice.BATCH_SYNCS
    ]
