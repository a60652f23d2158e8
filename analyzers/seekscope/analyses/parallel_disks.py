# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How much of several disks' modelled time is left, given that they worked at the same time."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.base.units import SECTOR


def serial_share(assessment: Assessment) -> float:
    """Return the time that the traced requests would take, as a share of their costs' sum.

    Requests that were issued together are one batch, which takes as long as its busiest disk.
    So a mirror's writes count once, and a reader that waits for each disk in turn pays for all.
    """
    if len(assessment.manifest.disks) < 2 or not assessment.manifest.has_clock:
        return 1.0
    end = pl.col("time") + pl.col("latency").fill_null(0)
    overlaps = (pl.col("time") < end.cum_max().shift()).fill_null(value=False)
    misses = assessment.capture.table("blocks", ["time", "op"]).filter(op="read")["time"].sort()
    elapsed = total = 0.0
    for part in assessment.requests.parts(["time", "latency"]):
        begins_batch = ~(overlaps | _is_same_request(assessment, part, misses))
        by_disk = part.group_by("disk", batch=begins_batch.cum_sum()).agg(pl.sum("seconds"))
        elapsed += float(by_disk.group_by("batch").agg(pl.max("seconds"))["seconds"].sum())
        total += float(part["seconds"].sum())
    return elapsed / total if total else 1.0


def _is_same_request(assessment: Assessment, requests: pl.DataFrame, misses: pl.Series) -> pl.Expr:
    """Return whether each is a copy or a further piece of the one before, on another disk.

    A fast device may finish one before the next is issued, where a slower one would not.
    `misses` has the time of each block that a ZFS pool set out to read.
    """
    disks, sectors = (requests[name].fill_null(0).cast(pl.Int64) for name in ("disk", "sector"))
    offsets = assessment.filesystem.addresses.offsets(disks.to_numpy(), sectors.to_numpy() * SECTOR)
    start = pl.lit(pl.Series(offsets).replace(-1, None))
    end = start + pl.col("sectors").cast(pl.Int64) * SECTOR
    belongs = (start == start.shift()) | (start == end.shift())
    if len(misses):
        miss = pl.lit(misses.search_sorted(requests["time"].fill_null(0)))
        belongs |= (pl.col("op") == "read") & (miss == miss.shift())
    elsewhere = (pl.col("op") == pl.col("op").shift()) & (pl.col("disk") != pl.col("disk").shift())
    return (belongs & elsewhere).fill_null(value=False)
