# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The histograms that `serve` exports: of seek distance and of latency."""

import collections
from collections.abc import Iterator, Mapping, Sequence

import polars as pl
from prometheus_client.core import HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from seekscope.base.units import NANOSECONDS, SECTOR
from seekscope.capture.counters import LATENCIES, SEEK_SECTORS, SEEKS, WAITED

# Each ends one short of a power of two, as the kernel's bins do, so the counts are exact.
_DISTANCE_BUCKETS = [0, *((1 << bits) - 1 for bits in range(12, 46, 2)), float("inf")]
_LATENCY_BUCKETS = [*((1 << bits) - 1 for bits in range(14, 36)), float("inf")]  # 16 us to 34 s.


class DiskHistograms:
    """The running totals of one disk's bins."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._totals = collections.defaultdict[str, collections.Counter[int]](collections.Counter)

    def add(self, counters: pl.DataFrame) -> None:
        """Add this disk's rows of the table "counters"."""
        wanted = [*SEEKS.values(), SEEK_SECTORS, *LATENCIES.values(), *WAITED.values()]
        rows = counters.filter(pl.col("name").is_in(wanted))
        for name, key, value in rows["name", "key", "value"].rows():
            self._totals[name][abs(key or 0)] += value

    def distances(self) -> tuple[list[tuple[str, float]], float]:
        """Return the buckets and the sum, in bytes."""
        bins = sum((self._totals[name] for name in SEEKS.values()), collections.Counter[int]())
        counts = {sectors * SECTOR: count for sectors, count in bins.items()}
        return _cumulative(counts, _DISTANCE_BUCKETS, 1), self._totals[SEEK_SECTORS][0] * SECTOR

    def latencies(self, op: str) -> tuple[list[tuple[str, float]], float]:
        """Return the buckets and the sum, in seconds."""
        buckets = _cumulative(self._totals[LATENCIES[op]], _LATENCY_BUCKETS, NANOSECONDS)
        return buckets, self._totals[WAITED[op]][0] / NANOSECONDS


def collect_histograms(mount_point: str, disks: Sequence[DiskHistograms]) -> Iterator[Metric]:
    """Yield each metric, with a series for each disk."""
    distance = HistogramMetricFamily(
        "seekscope_disk_seek_distance_bytes",
        "Absolute seek distances, zeros too.",
        labels=["mountpoint", "disk"],
    )
    latency = HistogramMetricFamily(
        "seekscope_disk_latency_seconds",
        "Measured time from a request's issue to its completion.",
        labels=["mountpoint", "disk", "op"],
    )
    for disk in disks:
        distance.add_metric([mount_point, disk.name], *disk.distances())
        for op in LATENCIES:
            latency.add_metric([mount_point, disk.name, op], *disk.latencies(op))
    yield from (distance, latency)


def _cumulative(
    counts: Mapping[int, int], bounds: list[float], unit: int
) -> list[tuple[str, float]]:
    """Return a histogram's buckets, given the `counts` by the least value of each of their bins."""
    return [
        (floatToGoString(bound / unit), sum(n for least, n in counts.items() if least <= bound))  # type: ignore[no-untyped-call]
        for bound in bounds
    ]
