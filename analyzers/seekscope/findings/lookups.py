# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the findings about name lookups share."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.dead_time import elapsed_seconds
from seekscope.findings.finding import Severity, severity_of


def on_nfs(assessment: Assessment) -> bool:
    """Whether the traced file system is an NFS mount."""
    filesystem = assessment.manifest.filesystem
    return bool(filesystem and filesystem.type.startswith("nfs"))


def grade(
    assessment: Assessment, cost: float | None, *, habitual: bool = False
) -> tuple[Severity, float | None] | None:
    """Return a severity and a cost, or None to stay quiet.

    A fault that costs little is still a risk if it is `habitual`: the same lookups become disk
    reads or round trips on a colder or more distant file system.
    """
    severity = cost and severity_of(cost, elapsed_seconds(assessment))
    if severity:
        return severity, cost
    return ("low", None) if habitual else None
