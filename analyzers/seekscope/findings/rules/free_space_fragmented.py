# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Free space in pieces so small that no allocator can keep a new file together."""

import numpy as np

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.free_space import SMALL_BYTES, FreeSpace, analyse_free
from seekscope.base.units import format_bytes, format_share
from seekscope.findings import evidence
from seekscope.findings.finding import Finding, severity_of
from seekscope.remedies import advice
from seekscope.remedies.remedy import Remedy

TITLE = "free space in small pieces"
NEEDS = (evidence.FREE_SPACE,)
PART_OF = "future"

_LEAST_SMALL_SHARE = 0.5
_FEWEST_EXTENTS = 64
_NEW_BYTES = 64 << 20


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if most free space is in small pieces.

    Its cost is that of the seeks in reading back the next 64 MiB that is written.
    """
    free = assessment.of(analyse_free)
    if free is None or free.small_share < _LEAST_SMALL_SHARE or free.extents < _FEWEST_EXTENTS:
        return None
    volume = min(_NEW_BYTES, free.free_bytes)
    skips = _seconds_between(assessment, free)
    cost = skips * volume / free.free_bytes
    severity = severity_of(
        cost, cost + float(assessment.model.transfer_cost(np.array([volume]))[0])
    )
    if severity is None:
        return None
    return Finding(
        id="free-space-fragmented",
        severity=severity,
        evidence=f"{format_share(free.free_share)} of the file system is free, in {free.extents:,} "
        f"pieces, and {format_share(free.small_share)} of that in pieces under "
        f"{format_bytes(SMALL_BYTES)}. The cost is for reading the next {format_bytes(volume)} "
        "that is written.",
        cost_seconds=cost,
    )


def _seconds_between(assessment: Assessment, free: FreeSpace) -> float:
    """Return the time to skip from each free extent to the next."""
    if "metaslabs" in assessment.capture.tables:  # Their places are unknown, so take even gaps.
        gap = round(free.free_bytes * (1 / free.free_share - 1) / free.extents)
        return float(assessment.model.seek_cost(np.array([gap]))[0]) * free.extents
    offsets, lengths = assessment.capture.table("free").drop_nulls().to_numpy().T
    return float(assessment.model.seek_cost(offsets[1:] - offsets[:-1] - lengths[:-1]).sum())


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return ways to get long runs of free space."""
    return [advice.MAKE_ROOM, advice.COPY_ELSEWHERE]
