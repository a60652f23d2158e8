# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How much of several disks' modelled time is left, given that they worked at the same time."""

import polars as pl

from seekscope.analyses.assessment import Assessment


def serial_share(assessment: Assessment) -> float:
    """Return the time that the traced requests would take, as a share of their costs' sum.

    Requests that overlapped in the trace are one batch, which takes as long as its busiest disk.
    So a mirror's writes count once, and a reader that waits for each disk in turn pays for all.
    """
    if len(assessment.manifest.disks) < 2 or not assessment.manifest.has_clock:
        return 1.0
    end = pl.col("time") + pl.col("latency").fill_null(0)
    begins_batch = (pl.col("time") >= end.cum_max().shift()).fill_null(value=True)
    elapsed = total = 0.0
    for part in assessment.requests.parts(["time", "latency"]):
        by_disk = part.group_by("disk", batch=begins_batch.cum_sum()).agg(pl.sum("seconds"))
        elapsed += float(by_disk.group_by("batch").agg(pl.max("seconds"))["seconds"].sum())
        total += float(part["seconds"].sum())
    return elapsed / total if total else 1.0
