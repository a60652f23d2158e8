# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The name cache does not keep "..", so every such step asks the file system.

Linux follows a pointer for that step, so this happens only on FreeBSD.
"""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.name_cache import analyse_names, worst_parents
from seekscope.base.units import format_count, format_seconds, format_share
from seekscope.findings import evidence
from seekscope.findings.finding import Finding, lookup_severity
from seekscope.remedies import advice
from seekscope.remedies.remedy import Remedy

TITLE = '".." missing the name cache'
NEEDS = (evidence.LOOKUPS,)
PART_OF = "run"

_FREQUENT_MISSES = 50
_FREQUENT_SHARE = 0.1


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if ".." misses are a real share of the run's time, or of all misses."""
    names = assessment.of(analyse_names)
    if names is None or not names.dotdot_misses:
        return None
    share = names.dotdot_misses / names.misses
    frequent = names.dotdot_misses >= _FREQUENT_MISSES and share >= _FREQUENT_SHARE
    graded = lookup_severity(assessment, names.dotdot_seconds, frequent=frequent)
    if graded is None:
        return None
    taking = f", taking {format_seconds(names.dotdot_seconds)}" if names.dotdot_seconds else ""
    return Finding(
        id="dotdot-misses",
        severity=graded[0],
        evidence=f'".." missed the name cache {format_count(names.dotdot_misses, "time")}{taking}: '
        f"{format_share(share)} of all misses.",
        cost_seconds=graded[1],
        cost_basis="measured",
        paths=worst_parents(assessment, pl.col("dotdot")),
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return ways to take fewer such steps, or cheaper ones."""
    return [advice.AVOID_DOTDOT, advice.LOCAL_OBJECTS if assessment.filesystem.remote else None]
