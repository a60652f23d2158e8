# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Names are evicted from the cache before they are used again."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.name_cache import analyse_names, worst_parents
from seekscope.analyses.name_misses import analyse_misses
from seekscope.base.units import format_count, format_seconds, format_share
from seekscope.filesystems.systems import LINUX
from seekscope.findings import evidence
from seekscope.findings.finding import Finding, lookup_severity
from seekscope.remedies import advice, keep_names
from seekscope.remedies.remedy import Remedy

TITLE = "a name cache that is too small for the work"
NEEDS = (evidence.LOCAL_LOOKUPS,)
PART_OF = "run"

_FREQUENT_REPEATS = 1000
_FREQUENT_SHARE = 0.3


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if names that exist miss repeatedly. It costs those misses' time."""
    names = assessment.of(analyse_names)
    if names is None:
        return None
    missed = assessment.of(analyse_misses)
    every = missed.processes
    repeats = every.count("repeated") - every.count("repeated_absent")
    if repeats <= 0:
        return None
    seconds = every.amount("repeated_seconds") - every.amount("repeated_absent_seconds")
    share = repeats / names.misses
    graded = lookup_severity(
        assessment, seconds, frequent=repeats >= _FREQUENT_REPEATS and share >= _FREQUENT_SHARE
    )
    if graded is None:
        return None
    taking = f" and took {format_seconds(seconds)}" if missed.timed else ""
    return Finding(
        id="name-cache-thrash",
        severity=graded[0],
        evidence=f"{format_count(repeats, 'miss', 'misses')}, {format_share(share)} of all, were "
        f"for names that had been in the cache before{taking}.",
        cost_seconds=graded[1],
        cost_basis="measured",
        paths=worst_parents(assessment, pl.col("repeated") - pl.col("repeated_absent")),
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return ways to give the cache more room."""
    on_linux = assessment.filesystem.system is LINUX
    return [keep_names.offer(assessment), advice.MORE_MEMORY if on_linux else None]
