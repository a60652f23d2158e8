# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Names are evicted from the cache before they are used again."""

from collections.abc import Iterator

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.name_cache import Names, analyse_names, worst_parents
from seekscope.analyses.name_misses import analyse_misses
from seekscope.base.units import format_count, format_seconds, format_share
from seekscope.findings.finding import Finding, Fix
from seekscope.findings.lookups import grade, on_nfs
from seekscope.findings.remedies import on_freebsd

TITLE = "a name cache that is too small for the work"

_HABITUAL_REPEATS = 1000
_HABITUAL_SHARE = 0.3
_GENTLE_PRESSURE = 50


def check(assessment: Assessment) -> Finding | None:
    """Fire on repeated misses of names that exist."""
    names = assessment.of(analyse_names)
    # NFS lets names expire on purpose, which is nfs-chatter's subject.
    if names is None or on_nfs(assessment):
        return None
    missed = assessment.of(analyse_misses)
    every = missed.processes
    repeats = every.count("repeated") - every.count("repeated_absent")
    if repeats <= 0:
        return None
    seconds = every.amount("repeated_seconds") - every.amount("repeated_absent_seconds")
    share = repeats / names.misses
    graded = grade(
        assessment, seconds, habitual=repeats >= _HABITUAL_REPEATS and share >= _HABITUAL_SHARE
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
        fixes=list(_fixes(assessment, names)),
    )


def _fixes(assessment: Assessment, names: Names) -> Iterator[Fix]:
    settings = assessment.manifest.settings
    if on_freebsd(assessment.manifest):
        limit = settings.get("kern.maxvnodes", "")
        wanted = max(2 * int(limit), 2 * names.first_misses) if limit.isdecimal() else None
        yield Fix(
            id="maxvnodes",
            summary="Allow more vnodes: a name is cached only while its vnode is.",
            command=f"sysctl kern.maxvnodes={wanted}" if wanted else None,
        )
        return
    pressure = settings.get("vm.vfs_cache_pressure", "")
    if not pressure.isdecimal() or int(pressure) > _GENTLE_PRESSURE:
        yield Fix(
            id="cache-pressure",
            summary="Make the kernel keep names and inodes in preference to file data.",
            command=f"sysctl vm.vfs_cache_pressure={_GENTLE_PRESSURE}",
        )
    yield Fix(
        id="more-memory",
        summary="Give the workload more memory: cached names count against its control group.",
    )
