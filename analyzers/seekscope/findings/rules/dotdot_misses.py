# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The name cache does not keep "..", so every such step asks the file system.

Linux follows a pointer for that step, so this happens only on FreeBSD.
"""

from collections.abc import Iterator

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.name_cache import analyse_names, worst_parents
from seekscope.base.units import format_count, format_seconds, format_share
from seekscope.findings.finding import Finding, Fix
from seekscope.findings.lookups import grade, on_nfs

TITLE = '".." missing the name cache'

_HABITUAL_MISSES = 50
_HABITUAL_SHARE = 0.1


def check(assessment: Assessment) -> Finding | None:
    """Fire if ".." misses take a real share of the run, or are a real share of all misses."""
    names = assessment.of(analyse_names)
    if names is None or not names.dotdot_misses:
        return None
    share = names.dotdot_misses / names.misses
    habitual = names.dotdot_misses >= _HABITUAL_MISSES and share >= _HABITUAL_SHARE
    graded = grade(assessment, names.dotdot_seconds, habitual=habitual)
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
        fixes=list(_fixes(assessment)),
    )


def _fixes(assessment: Assessment) -> Iterator[Fix]:
    yield Fix(
        id="avoid-dotdot",
        summary='Reach those files by an absolute path, or a symlink to one, instead of "../".',
    )
    if on_nfs(assessment):
        yield Fix(
            id="local-objects",
            summary="Run from a local directory, where such a miss is no round trip.",
        )
