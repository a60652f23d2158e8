# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A live recording as Prometheus metrics. docs/monitoring.md lists them."""

import collections
import threading
import time
from collections.abc import Iterator, Mapping

import polars as pl
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from seekscope.analyses.consumers import short_name
from seekscope.analyses.own_load import own_requests
from seekscope.base.escape import printable
from seekscope.base.units import NANOSECONDS, SECTOR
from seekscope.base.version import VERSION
from seekscope.capture.counters import (
    BUSY,
    FLUSHES,
    LATENCIES,
    OFFSETS,
    PROCESS_REQUESTS,
    READ_BLOCKS,
    SECTORS,
    SEEK_SECTORS,
    SEEKS,
    WAITED,
    consumer_counter,
)
from seekscope.capture.manifest import PROBES, Manifest
from seekscope.capture.notices import NoticeCode
from seekscope.capture.reader import Capture
from seekscope.capture.schema import Table, empty
from seekscope.capture.views import filesystem_views
from seekscope.disk.models import DiskModel
from seekscope.filesystems.known import filesystem_of
from seekscope.monitor.interval import Interval, measure_interval

MAX_LABEL_VALUES = 64
OTHER = "(other)"
_IDLE_SECONDS = 600
# Each ends one byte short of a power of two, as the kernel's bins do, so the counts are exact.
_BUCKETS = [0, *((1 << bits) - 1 for bits in range(12, 46, 2)), float("inf")]
_LATENCY_BUCKETS = [*((1 << bits) - 1 for bits in range(14, 36)), float("inf")]  # 16 us to 34 s.
_OP_OF_LATENCIES = {name: op for op, name in LATENCIES.items()}
# By counter: the metric that it adds to, and what one of its units is there.
_CONSUMER_METRICS = {
    consumer_counter("cgroup", "requests"): ("cgroup_requests", 1),
    consumer_counter("cgroup", "read_sectors"): ("cgroup_bytes", SECTOR),
    consumer_counter("cgroup", "write_sectors"): ("cgroup_bytes", SECTOR),
    consumer_counter("cgroup", "latency"): ("cgroup_latency_seconds", 1 / NANOSECONDS),
    consumer_counter("writer", "write_sectors"): ("writer_bytes", SECTOR),
}

# For each counter: the probe that feeds it, its labels and its help.
_COUNTERS = {
    "disk_requests": ("io", ("disk", "op"), "Requests issued to the whole disk."),
    "disk_bytes": ("io", ("disk", "op"), "Bytes read and written."),
    "disk_seeks": ("io", ("disk", "op"), "Requests that did not start where the one before ended."),
    "disk_read_blocks": ("io", ("disk",), "Blocks of 4 KiB read, each request rounded up."),
    "disk_modelled_seconds": (
        "io",
        ("disk",),
        "Time that the requests would take on the disk model.",
    ),
    "disk_busy_seconds": ("io", ("disk",), "Measured time with a request under way."),
    "disk_flushes": ("io", ("disk",), "Flushes of the disk's cache."),
    "filesystem_requests": (
        "io",
        (),
        "Those of the disks' requests that fell in this file system.",
    ),
    "cgroup_requests": ("io", ("cgroup",), "Disk requests, by container, unit or cgroup."),
    "cgroup_bytes": ("io", ("cgroup",), "The bytes of those requests."),
    "cgroup_latency_seconds": ("io", ("cgroup",), "The sum of their latencies."),
    "writer_bytes": (
        "io",
        ("process",),
        "Bytes written to files, by the process that dirtied them.",
    ),
    "process_requests": ("io", ("process",), "Disk requests, by the name of the submitter."),
    "allocated_inodes": ("alloc", (), "New inodes, directories included."),
    "allocated_directories": ("alloc", (), "New directories."),
    "allocated_bytes": ("alloc", (), "Bytes of newly allocated blocks."),
    "name_lookups": ("names", ("result",), "Name lookups: hit, negative_hit or miss."),
    "nfs_calls": ("nfs", ("op",), "NFS calls."),
    "lost_events": (None, (), "Events that the tracers dropped. Other figures are then too low."),
}


class Metrics(Collector):
    """Running totals. What is not recorded has no series, so that it never reads as zero."""

    def __init__(self, manifest: Manifest, model: DiskModel) -> None:
        self._manifest = manifest
        self._model = model
        self._mount_point = filesystem_of(manifest).info.mount_point or manifest.path or ""
        self._lock = threading.Lock()
        self._totals: dict[str, dict[tuple[str, ...], float]] = {name: {} for name in _COUNTERS}
        self._distances = collections.Counter[tuple[str, int]]()  # By disk and least bytes.
        self._latencies = collections.Counter[tuple[str, str, int]]()  # By disk, op and least time.
        self._waited = collections.Counter[tuple[str, str]]()  # Nanoseconds, by disk and op.
        self._oldest: dict[
            str, float
        ] = {}  # By disk: the wait of a slow request that is under way.
        self._travelled = collections.Counter[str]()
        self._active: dict[tuple[str, str], float] = {}  # When a bounded label last counted.
        self._updated = 0.0
        self._disks = [disk.name for disk in manifest.disks] if "io" in manifest.probes else []
        self.add(manifest, {})

    def add(self, manifest: Manifest, tables: Mapping[Table, pl.DataFrame]) -> None:
        """Add the rows that have arrived. `manifest` has the count of losses so far."""
        interval = measure_interval(manifest, self._model, tables)
        counters = tables.get("counters", empty("counters"))
        with self._lock:
            self._manifest = manifest
            if not any(each.code == NoticeCode.PROBE_SILENT for each in manifest.notices):
                self._updated = time.time()
            for index, disk in enumerate(self._disks):
                self._add_disk(disk, counters.filter(disk=index))
            for label, value in counters.filter(name=PROCESS_REQUESTS)["label", "value"].rows():
                self._count_bounded("process_requests", _process_name(label), value)
            self._add_consumers(counters)
            self._add_interval(interval)
            if manifest.filesystem and self._disks:
                capture = Capture.from_tables(manifest, {"counters": counters})
                disks = list(range(len(self._disks)))
                self._count(
                    "filesystem_requests", own_requests(capture, manifest.filesystem, disks)
                )

    def _add_consumers(self, counters: pl.DataFrame) -> None:
        for counter, (metric, unit) in _CONSUMER_METRICS.items():
            name_of = _cgroup_name if metric.startswith("cgroup") else _process_name
            for label, value in counters.filter(name=counter)["label", "value"].rows():
                self._count_bounded(metric, name_of(label), value * unit)

    def _count(self, name: str, value: float | None, *labels: str) -> None:
        if value is not None:
            self._totals[name][labels] = self._totals[name].get(labels, 0) + value

    def _count_bounded(self, name: str, label: str, value: float) -> None:
        """Count under `label` if there is room for its series, and else under "(other)".

        A series that has long been idle gives up its place.
        """
        series, now = self._totals[name], time.monotonic()
        named = [key for (key,) in series if key != OTHER]
        if label != OTHER and label not in named and len(named) >= MAX_LABEL_VALUES:
            idlest = min(named, key=lambda key: self._active[name, key])
            if now - self._active[name, idlest] < _IDLE_SECONDS:
                label = OTHER
            else:
                del series[idlest,], self._active[name, idlest]
        self._active[name, label] = now
        self._count(name, value, label)

    def _add_disk(self, disk: str, counters: pl.DataFrame) -> None:
        sums = collections.Counter[str]()
        for name, key, value in counters["name", "key", "value"].rows():
            if name in SEEKS.values():
                self._distances[disk, abs(key) * SECTOR] += value
                value *= key != 0
            elif name in _OP_OF_LATENCIES:
                self._latencies[disk, _OP_OF_LATENCIES[name], key] += value
            sums[name] += value
        for op in SEEKS:
            self._count("disk_requests", sums[OFFSETS[op]], disk, op)
            self._count("disk_bytes", sums[SECTORS[op]] * SECTOR, disk, op)
            self._count("disk_seeks", sums[SEEKS[op]], disk, op)
        for op, name in WAITED.items():
            self._waited[disk, op] += sums[name]
        if "io.busy_seconds" not in self._manifest.not_recorded:
            self._count("disk_busy_seconds", sums[BUSY] / NANOSECONDS, disk)
        self._count("disk_flushes", sums[FLUSHES], disk)
        self._count("disk_read_blocks", sums[READ_BLOCKS], disk)
        self._count("disk_modelled_seconds", 0, disk)
        self._travelled[disk] += sums[SEEK_SECTORS] * SECTOR

    def _add_interval(self, interval: Interval) -> None:
        self._totals["lost_events"][()] = interval.lost_events
        waiting = [each for each in reversed(interval.slowest) if each.unfinished]
        self._oldest = {each.disk: each.seconds for each in waiting}
        for device in interval.io.devices if interval.io else ():
            self._count("disk_modelled_seconds", device.modelled_seconds, device.name)
        if alloc := interval.alloc:
            self._count("allocated_inodes", alloc.inodes)
            self._count("allocated_directories", alloc.dirs)
            self._count("allocated_bytes", alloc.bytes)
        if names := interval.names:
            self._count("name_lookups", names.hits, "hit")
            self._count("name_lookups", names.negative_hits, "negative_hit")
            self._count("name_lookups", names.misses, "miss")
        for op, calls in (interval.rpcs or {}).items():
            self._count_bounded("nfs_calls", op, calls)

    def collect(self) -> list[Metric]:
        """Return every metric that has a sample. A probe that does not answer has none."""
        with self._lock:
            metrics = [
                *self._gauges(),
                *self._counters(),
                self._histogram(),
                *self._latency_metrics(),
            ]
        return [metric for metric in metrics if metric.samples]

    def _gauges(self) -> Iterator[Metric]:
        manifest = self._manifest
        facts = {
            "mountpoint": self._mount_point,
            "version": VERSION,
            "backend": manifest.backend or "",
            "fstype": manifest.filesystem.type if manifest.filesystem else "",
            "model": self._model.name,
        }
        info = GaugeMetricFamily(
            "seekscope_info", "What is traced, and with what.", labels=[*facts]
        )
        info.add_metric([*facts.values()], 1)
        up = GaugeMetricFamily(
            "seekscope_probe_up",
            "Whether the probe is attached and answers.",
            labels=["mountpoint", "probe"],
        )
        for probe in PROBES:
            if probe in manifest.probes or probe in manifest.not_recorded:
                up.add_metric([self._mount_point, probe], probe in manifest.probes)
        updated = GaugeMetricFamily(
            "seekscope_last_update_timestamp_seconds",
            "When all the tracers last answered.",
            labels=["mountpoint"],
        )
        updated.add_metric([self._mount_point], self._updated)
        yield from (info, up, updated)

    def _counters(self) -> Iterator[Metric]:
        for name, (probe, keys, meaning) in _COUNTERS.items():
            if probe is None or probe in self._manifest.probes:
                metric = CounterMetricFamily(
                    f"seekscope_{name}", meaning, labels=["mountpoint", *keys]
                )
                for labels, value in sorted(self._totals[name].items()):
                    metric.add_metric([self._mount_point, *labels], value)
                yield metric

    def _histogram(self) -> Metric:
        metric = HistogramMetricFamily(
            "seekscope_disk_seek_distance_bytes",
            "Absolute seek distances, zeros too.",
            labels=["mountpoint", "disk"],
        )
        for disk in self._disks if "io" in self._manifest.probes else ():
            counts = {
                least: count for (own, least), count in self._distances.items() if own == disk
            }
            buckets = _cumulative(counts, _BUCKETS, 1)
            metric.add_metric([self._mount_point, disk], buckets, self._travelled[disk])
        return metric

    def _latency_metrics(self) -> Iterator[Metric]:
        histogram = HistogramMetricFamily(
            "seekscope_disk_latency_seconds",
            "Measured time from a request's issue to its completion.",
            labels=["mountpoint", "disk", "op"],
        )
        oldest = GaugeMetricFamily(
            "seekscope_disk_waiting_seconds",
            "How long the oldest request under way has waited; 0 if under half a second.",
            labels=["mountpoint", "disk"],
        )
        for disk in self._disks if "io" in self._manifest.probes else ():
            for op in LATENCIES:
                counts = {key[2]: n for key, n in self._latencies.items() if key[:2] == (disk, op)}
                buckets = _cumulative(counts, _LATENCY_BUCKETS, NANOSECONDS)
                seconds = self._waited[disk, op] / NANOSECONDS
                histogram.add_metric([self._mount_point, disk, op], buckets, seconds)
            if "io.unfinished" not in self._manifest.not_recorded:
                oldest.add_metric([self._mount_point, disk], self._oldest.get(disk, 0))
        yield from (histogram, oldest)


class HostMetrics(Collector):
    """The metrics of each file system of a recording, as if it were served by itself."""

    def __init__(self, manifest: Manifest, model: DiskModel) -> None:
        views = filesystem_views(Capture.from_tables(manifest, {}))
        self._each = [Metrics(view.manifest, model) for view in views]

    def add(self, manifest: Manifest, tables: Mapping[Table, pl.DataFrame]) -> None:
        """Add the rows that have arrived."""
        views = filesystem_views(Capture.from_tables(manifest, tables))
        for metrics, view in zip(self._each, views, strict=True):
            metrics.add(view.manifest, {table: view.table(table) for table in view.tables})

    def collect(self) -> list[Metric]:
        """Return each metric once, with the samples of all."""
        by_name: dict[str, Metric] = {}
        for metric in (metric for metrics in self._each for metric in metrics.collect()):
            if by_name.setdefault(metric.name, metric) is not metric:
                by_name[metric.name].samples += metric.samples
        return list(by_name.values())


def _cumulative(
    counts: Mapping[int, int], bounds: list[float], unit: int
) -> list[tuple[str, float]]:
    """Return a histogram's buckets, given the `counts` by the least value of each of their bins."""
    return [
        (floatToGoString(bound / unit), sum(n for least, n in counts.items() if least <= bound))  # type: ignore[no-untyped-call]
        for bound in bounds
    ]


def _cgroup_name(cgroup: bytes | None) -> str:
    return short_name(printable(cgroup)) if cgroup else OTHER


def _process_name(comm: bytes | None) -> str:
    if not comm:
        return OTHER
    # Kernel workers come and go under names such as kworker/u8:3.
    return "kworker" if comm.startswith(b"kworker/") else printable(comm)
