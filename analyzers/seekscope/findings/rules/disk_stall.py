# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Requests that the disk, or what stands for it, left unanswered for far too long."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.latency import analyse_latency
from seekscope.analyses.slow_requests import SlowRequest, Stall, find_stalls, stalled_seconds
from seekscope.base.units import at_least, format_count, format_seconds
from seekscope.findings import evidence
from seekscope.findings.finding import Finding
from seekscope.remedies import advice
from seekscope.remedies.remedy import Remedy

TITLE = "a stall of the disk"
NEEDS = (evidence.LATENCIES,)
PART_OF = "busy"

_HIGH_SECONDS = 2


def check(assessment: Assessment) -> Finding | None:
    """Return the finding if there was a stall. Even a short one is felt, whatever its share."""
    stalls, latency = assessment.of(find_stalls), assessment.of(analyse_latency)
    if not stalls:
        return None
    longest, seconds = stalls[0], assessment.of(stalled_seconds)
    worst = longest.worst
    when = assessment.manifest.format_time(longest.start)
    usual = f", where the median is {format_seconds(latency.median)}" if latency else ""
    others = f" There were {len(stalls):,} stalls in all." if len(stalls) > 1 else ""
    files = dict.fromkeys(each.worst.file for each in stalls if each.worst.file)
    return Finding(
        id="disk-stall",
        severity="high" if longest.seconds >= _HIGH_SECONDS else "medium",
        evidence=f"At {when}, {_request(worst)} waited {at_least(worst.unfinished)}"
        f"{format_seconds(worst.seconds)} for {worst.disk}{usual}."
        f"{_meanwhile(assessment, longest)}{others}",
        cost_seconds=seconds,
        cost_basis="measured",
        paths=[assessment.manifest.relative(file) for file in files],
    )


def _request(request: SlowRequest) -> str:
    process = request.writer or request.process
    return f"a {request.op}" + (f" of {process}" if process else "")


def _meanwhile(assessment: Assessment, stall: Stall) -> str:
    """Return a sentence that tells a disk that had stopped from one that starved a request."""
    if assessment.manifest.mode == "summary" or assessment.manifest.is_filtered:
        return ""
    margin = (stall.end - stall.start) // 10
    during = (pl.col("time") + pl.col("latency")).is_between(
        stall.start + margin, stall.end - margin
    )
    served = sum(
        part.filter(during, pl.col("disk").fill_null(0) == stall.disk).height
        for part in assessment.capture.parts("io", ["time", "disk", "latency"])
    )
    if served:
        return f" The disk completed {format_count(served, 'other request')} meanwhile."
    return " The disk completed nothing meanwhile."


def remedies(assessment: Assessment) -> list[Remedy | None]:
    """Return where to look, as the cause lies below the file system."""
    disks = assessment.manifest.disks
    disk = assessment.of(find_stalls)[0].disk if assessment.of(find_stalls) else 0
    is_virtual = disk < len(disks) and disks[disk].medium == "virtual"
    return [advice.CHECK_BACKING_STORE if is_virtual else advice.CHECK_DEVICE]
