# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The distribution of measured latencies, from single requests or from summary mode's bins."""

from collections.abc import Sequence

import polars as pl
from msgspec import Struct

from seekscope.analyses.accumulators import LogHistogram, Totals
from seekscope.analyses.assessment import Assessment
from seekscope.base.units import NANOSECONDS
from seekscope.capture import counters
from seekscope.capture.manifest import Manifest
from seekscope.capture.schema import IoFlag, has_flag
from seekscope.disk.simulator import MOVES_HEAD

_SHARES = (0.5, 0.9, 0.99, 0.999)


class Latency(Struct):
    """Measured seconds from issue to completion, over the requests that have one."""

    requests: int
    total: float
    mean: float
    median: float
    p90: float
    p99: float
    p999: float
    max: float


class Latencies(Struct):
    """The requests whose latency is at least `from_seconds`, and less than twice that."""

    from_seconds: float
    requests: int


def latency_so_far(manifest: Manifest) -> pl.Expr:
    """Return the column "latency", where an unfinished request has its wait until the end."""
    waited = pl.lit(manifest.end, pl.Int64) - pl.col("time")
    return pl.col("latency").fill_null(pl.when(has_flag(IoFlag.UNFINISHED)).then(waited.clip(0)))


class _Distribution:
    """The latencies of one kind of request."""

    def __init__(self) -> None:
        self.histogram = LogHistogram()
        self.total = 0.0
        self.longest = 0

    def add(self, latencies: pl.Series) -> None:
        values = latencies.drop_nulls().abs().to_numpy()
        self.histogram.add(values)
        self.total += float(values.sum(dtype=float))
        self.longest = max(self.longest, int(values.max(initial=0)))

    def add_bins(self, bins: pl.DataFrame) -> None:
        """Count rows of (key, value), each as that many requests in the middle of its bin."""
        lows = bins["key"].clip(0, 1 << 60)
        middles = lows + counters.latency_bin_widths(lows) // 2
        self.histogram.add(middles.to_numpy(), bins["value"].to_numpy())
        self.longest = max(self.longest, int(lows.to_numpy().max(initial=0)))


def _distributions(assessment: Assessment) -> dict[str, _Distribution]:
    """Return those of "read", "write" and "flush"."""
    found = {op: _Distribution() for op in counters.LATENCIES}
    capture = assessment.capture
    for part in capture.parts("io", ["op", "sector", "sectors", "latency"]):
        part = part.filter(MOVES_HEAD | (pl.col("op") == "flush"))
        for op, distribution in found.items():
            distribution.add(part.select(pl.col("latency").filter(op=op)).to_series())
    totals = Totals("name", "key", value=pl.col("value").sum())
    for part in capture.parts("counters"):
        names = [*counters.LATENCIES.values(), *counters.WAITED.values()]
        totals.add(part.filter(pl.col("name").is_in(names), pl.col("value") > 0))
    counted, slowest = totals.table.cast({"name": pl.String}), capture.table("slowest")
    for op, distribution in found.items():
        distribution.add_bins(counted.filter(name=counters.LATENCIES[op]).drop_nulls("key"))
        distribution.total += float(counted.filter(name=counters.WAITED[op])["value"].sum())
        exact = slowest.filter(op=op)["latency"].drop_nulls().to_numpy().max(initial=0)
        distribution.longest = max(distribution.longest, int(exact))
    return found


def _joined(assessment: Assessment, ops: Sequence[str]) -> _Distribution:
    whole = _Distribution()
    for part in map(assessment.of(_distributions).__getitem__, ops):
        whole.histogram.merge(part.histogram)
        whole.total, whole.longest = whole.total + part.total, max(whole.longest, part.longest)
    return whole


def latency_of(assessment: Assessment, *ops: str) -> Latency | None:
    """Return the figures over the requests of `ops`, or None if none has a latency."""
    whole = _joined(assessment, ops)
    count, total = whole.histogram.count, whole.total / NANOSECONDS
    if not count:
        return None
    median, p90, p99, p999 = (
        min(whole.histogram.approximate(share) or 0, whole.longest) / NANOSECONDS
        for share in _SHARES
    )
    return Latency(count, total, total / count, median, p90, p99, p999, whole.longest / NANOSECONDS)


def analyse_latency(assessment: Assessment) -> Latency | None:
    """Return the figures of the reads and writes together."""
    return latency_of(assessment, "read", "write")


def latency_octaves(assessment: Assessment) -> list[Latencies]:
    """Return the reads and writes by the power of two of their latency in nanoseconds."""
    octaves = _joined(assessment, ("read", "write")).histogram.octaves()
    return [Latencies(low / NANOSECONDS, count) for low, count in octaves.items()]
