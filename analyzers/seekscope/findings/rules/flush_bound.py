# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Small commits, each of which waits until the disk has flushed its cache."""

import math

import polars as pl

from seekscope.analyses.activity import analyse_activity
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.dead_time import elapsed_seconds
from seekscope.analyses.io import analyse_io
from seekscope.analyses.slow_requests import find_stalls
from seekscope.base.units import format_bytes, format_seconds, format_share
from seekscope.capture.schema import IS_METADATA, IoFlag, has_flag
from seekscope.findings import evidence
from seekscope.findings.culprits import Culprits
from seekscope.findings.finding import Finding, severity_of
from seekscope.findings.rules import sync_metadata
from seekscope.remedies import advice
from seekscope.remedies.remedy import Remedy

TITLE = "commits that each wait for the disk"
NEEDS = (evidence.LATENCIES, evidence.FLUSHES)
PART_OF = "busy"

_FEWEST_FLUSHES = 50
_LEAST_SHARE_OF_TIME = 0.25
# With more than this between two flushes, the writes are the cost and batching saves little.
_MOST_WRITES_A_FLUSH = 16
_MOST_BYTES_A_FLUSH = 1 << 20
_FLUSH = pl.col("op") == "flush"
_SYNCED = (pl.col("op") == "write") & has_flag(IoFlag.SYNC | IoFlag.FUA) & ~IS_METADATA
# A commit is known by the last write before its flush. A checkpoint makes many, and flushes once.
_FLUSH_IS_NEXT = pl.when(_SYNCED | _FLUSH).then(_FLUSH).shift(-1).backward_fill().over("disk")
_COMMITTED = _SYNCED & (_FLUSH_IS_NEXT | has_flag(IoFlag.FUA))


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if commits took much of the time in which there were any."""
    activity, io = assessment.of(analyse_activity), assessment.of(analyse_io)
    flushes = activity.flushes.total()
    if not io or not activity.sync_seconds or flushes < _FEWEST_FLUSHES:
        return None
    if io.writes > _MOST_WRITES_A_FLUSH * flushes or io.write_bytes > _MOST_BYTES_A_FLUSH * flushes:
        return None
    mount_syncs = {"sync", "dirsync"} & {*assessment.filesystem.info.options}
    if mount_syncs and assessment.of(sync_metadata.check) is not None:
        return None  # The mount asks for these flushes, not the program.
    stalled = (each.seconds for each in assessment.of(find_stalls) if each.worst.op != "read")
    cost = min(activity.sync_seconds, activity.busy_seconds or math.inf) - sum(stalled)
    active = activity.timeline.filter(pl.col("flushes") > 0)["second"].n_unique()
    whole = max(min(active, elapsed_seconds(assessment) or active), cost)
    severity = severity_of(cost, whole)
    if severity is None or cost < _LEAST_SHARE_OF_TIME * whole:
        return None
    culprits = Culprits(assessment, _COMMITTED)
    return Finding(
        id="flush-bound",
        severity=severity,
        evidence=f"The disk flushed its cache {flushes:,} times, once for every "
        f"{format_bytes(io.write_bytes / flushes)} written. A commit was waiting for "
        f"{format_share(cost / whole)} of {format_seconds(whole)}, so there can be no more than "
        f"{flushes / cost:,.0f} flushes a second.{culprits.sentence('the commits')}",
        cost_seconds=cost,
        cost_basis="measured",
        paths=culprits.files,
    )


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return what makes fewer flushes."""
    return [advice.BATCH_COMMITS]
