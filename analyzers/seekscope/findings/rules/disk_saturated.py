# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""More requests at once than the disk can serve, so that each waits for the others."""

import polars as pl

from seekscope.analyses.activity import analyse_activity
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.analyses.slow_requests import find_stalls
from seekscope.base.units import NANOSECONDS, format_bytes, format_seconds, format_share
from seekscope.findings import evidence
from seekscope.findings.culprits import Culprits
from seekscope.findings.finding import Finding, severity_of
from seekscope.findings.rules import parallel_readers
from seekscope.remedies import advice
from seekscope.remedies.remedy import Remedy

TITLE = "a disk that is saturated"
NEEDS = (evidence.BUSY_TIME,)
PART_OF = "busy"

_LEAST_BUSY = 0.9  # Of a second.
_FEWEST_SECONDS = 2
_LEAST_DEPTH = 2
# A device that works in parallel serves a deep queue as quickly as a single request.
_LEAST_SLOWDOWN = 3
_FEWEST_ALONE = 20


def check(assessment: Assessment) -> Finding | None:
    """Return the finding for the disk on which requests queued longest.

    Its cost is the part of the saturated time that a request spent behind others.
    """
    activity = assessment.of(analyse_activity)
    found = [_check_disk(assessment, disk) for disk in activity.busy_by_disk]
    return max(filter(None, found), key=lambda each: each.cost_seconds or 0, default=None)


def _check_disk(assessment: Assessment, disk: int) -> Finding | None:
    activity, manifest = assessment.of(analyse_activity), assessment.manifest
    timeline = activity.timeline.filter(disk=disk)
    full = timeline.filter(
        pl.col("busy") >= _LEAST_BUSY,
        pl.col("waited") >= _LEAST_DEPTH * pl.col("busy"),
        pl.col("requests") > 0,
        ~_is_stalled(assessment, disk),
    )
    if full.height < _FEWEST_SECONDS:
        return None
    requests, busy, waited = full.select(pl.col("requests", "busy", "waited").sum()).row(0)
    measured = _seconds_alone(timeline)
    alone, basis = (
        (measured, "when it had the disk to itself") if measured else _modelled_alone(assessment)
    )
    mean = waited / requests
    cost = busy * (1 - alone / mean)
    severity = severity_of(cost, activity.busy_by_disk[disk])
    if mean < _LEAST_SLOWDOWN * alone or severity is None:
        return None
    second = (pl.col("time") - (manifest.start or 0)) // NANOSECONDS
    culprits = Culprits(
        assessment, second.is_in(full["second"].implode()) & (pl.col("disk") == disk)
    )
    return Finding(
        id="disk-saturated",
        severity=severity,
        evidence=f"For {full.height:,} s, {manifest.disk_name(disk)} was "
        f"{format_share(min(busy / full.height, 1))} busy, with {waited / busy:.1f} requests under "
        f"way, and served {requests / full.height:,.0f} a second. One took {format_seconds(mean)}, "
        f"against {format_seconds(alone)} {basis}.{culprits.sentence('them')}",
        cost_seconds=cost,
        cost_basis="measured" if measured else "modelled",
        paths=culprits.files,
    )


def _is_stalled(assessment: Assessment, disk: int) -> pl.Expr:
    """Return whether a second of the timeline touches a stall, which is a finding of its own.

    The second after it counts too, as the queue that has built up drains then.
    """
    start, stalls = assessment.manifest.start or 0, assessment.of(find_stalls)
    spans = (
        pl.col("second").is_between(
            (each.start - start) // NANOSECONDS, (each.end - start) // NANOSECONDS + 1
        )
        for each in stalls
        if each.disk == disk
    )
    return pl.any_horizontal(False, *spans)


def _seconds_alone(timeline: pl.DataFrame) -> float | None:
    """Return how long a request took with no queue, if enough had none."""
    count, seconds = timeline.select(pl.col("alone", "waited_alone").sum()).row(0)
    return seconds / count if count >= _FEWEST_ALONE else None


def _modelled_alone(assessment: Assessment) -> tuple[float, str]:
    """Return how long a request would take with no queue, and the words that say so."""
    io = assessment.of(analyse_io)
    assert io
    added_up = sum(device.modelled_seconds for device in io.devices)
    modelled = (added_up - (io.flushes or 0) * assessment.model.flush_seconds) / max(io.requests, 1)
    size = format_bytes((io.read_bytes + io.write_bytes) / max(io.requests, 1))
    return modelled, f"for {size} alone (modelled on {assessment.model.name})"


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return what shortens the queue. Where readers take turns, fewer also get more done."""
    return [advice.ONE_READER if assessment.of(parallel_readers.check) else advice.FEWER_AT_ONCE]
