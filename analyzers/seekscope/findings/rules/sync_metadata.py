# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Creates and deletes that each wait for the disk."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.analyses.metadata_writes import analyse_commits
from seekscope.base.escape import from_printable, shell_word
from seekscope.base.units import format_share
from seekscope.capture.manifest import FileSystemInfo, Manifest
from seekscope.findings import remedies
from seekscope.findings.finding import Finding, Fix, severity_of

TITLE = "metadata that is written synchronously"

_FEWEST = 50
_LEAST_SHARE = 0.4


def check(assessment: Assessment) -> Finding | None:
    """The cost is that of those writes, plus the turn of the disk that each wait misses."""
    commits, io = assessment.of(analyse_commits), assessment.of(analyse_io)
    if not commits or not io or commits.waited < max(_FEWEST, _LEAST_SHARE * commits.changes):
        return None
    model, manifest = assessment.model, assessment.manifest
    turns = commits.waited * 60 / model.spec.rpm if model.rotates else 0
    severity = severity_of(commits.seconds + turns, io.modelled_seconds + turns)
    if severity is None:
        return None
    return Finding(
        id="sync-metadata",
        severity=severity,
        evidence=f"{format_share(commits.waited / commits.changes)} of {commits.changes:,} creates "
        "and deletes had their metadata written before the next one began.",
        cost_seconds=commits.seconds + turns,
        paths=[f"<inode {ino}>" for ino in commits.parents],
        fixes=[_fix(manifest, manifest.filesystem or FileSystemInfo(type="unknown"))],
    )


def _fix(manifest: Manifest, filesystem: FileSystemInfo) -> Fix:
    options = {*filesystem.options, *filesystem.features}
    risk = "if a crash may lose the last few seconds of changes"
    if options & {"sync", "synchronous"}:
        command = remedies.remount(manifest, drop=("sync",))
        return Fix(id="no-sync", summary=f"Mount without sync, {risk}.", command=command)
    if "dirsync" in options:
        summary = f"Take dirsync out of /etc/fstab and mount afresh, {risk}. A remount keeps it."
        return Fix(id="no-dirsync", summary=summary)
    if filesystem.type == "ufs" and not any("soft-updates" in option for option in options):
        device = shell_word(from_printable(filesystem.device or "DEVICE"))
        summary = "Unmount the file system and turn soft updates on."
        return Fix(id="soft-updates", summary=summary, command=f"tunefs -n enable {device}")
    summary = "Have the program sync once per batch of files, and look for chattr +D or +S."
    return Fix(id="batch-syncs", summary=summary)
