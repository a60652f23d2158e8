# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Programs keep looking for names that do not exist, as along a long search path."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.name_cache import analyse_names, parent_totals, worst_parents
from seekscope.base.units import format_count, format_share
from seekscope.findings import evidence
from seekscope.findings.finding import Finding, lookup_severity
from seekscope.remedies import advice
from seekscope.remedies.remedy import Remedy

TITLE = "searching for names that do not exist"
NEEDS = (evidence.LOOKUPS,)
PART_OF = "run"

# No probe times a hit. This is the order of a failed stat() on a current processor.
_NEGATIVE_HIT_SECONDS = 1e-6
# Any program tries a few places, however short its run.
_LEAST_FAILURES = 200
_FREQUENT_FAILURES = 2000
_FREQUENT_SHARE = 0.1

# Making a file also starts with a miss for an absent name, and perhaps one negative hit. So a
# directory counts as searched only where failures recur.
_RECURRING = pl.col("negative_hits") + pl.col("repeated_absent")
_SEARCHED = 2 * (pl.col("absent") - pl.col("repeated_absent")) < _RECURRING
_FAILURES = (pl.col("negative_hits") + pl.col("absent")) * _SEARCHED


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if failed lookups are a real share of the run's time, or of lookups."""
    names = assessment.of(analyse_names)
    if names is None or not (names.negative_hits or names.absent_misses):
        return None
    searched = assessment.of(parent_totals).filter(_SEARCHED)
    hits, misses = int(searched["negative_hits"].sum()), int(searched["absent"].sum())
    if hits + misses < _LEAST_FAILURES:
        return None
    share = (hits + misses) / max(names.lookups or names.misses, hits + misses)
    graded = lookup_severity(
        assessment,
        float(searched["absent_seconds"].sum()) + hits * _NEGATIVE_HIT_SECONDS,
        frequent=hits + misses >= _FREQUENT_FAILURES and share >= _FREQUENT_SHARE,
    )
    if graded is None:
        return None
    return Finding(
        id="negative-lookups",
        severity=graded[0],
        evidence=f"{format_count(hits + misses, 'lookup')} in "
        f"{format_count(searched.height, 'directory', 'directories')} found nothing, "
        f"{format_share(share)} of those recorded; {misses:,} of them reached the file system.",
        cost_seconds=graded[1],
        cost_basis="modelled" if hits else "measured",
        paths=worst_parents(assessment, _FAILURES),
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return the way to search less."""
    return [advice.SEARCH_ORDER]
