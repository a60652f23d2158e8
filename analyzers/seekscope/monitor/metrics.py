# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A live recording as Prometheus metrics. docs/monitoring.md lists them."""

import threading
import time
from collections.abc import Iterator, Mapping

import polars as pl
from prometheus_client.core import (
    GaugeMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from seekscope.analyses.consumers import short_name
from seekscope.analyses.own_load import own_requests
from seekscope.base.escape import printable
from seekscope.base.units import NANOSECONDS, SECTOR
from seekscope.base.version import VERSION
from seekscope.capture.counters import (
    BUSY,
    FLUSHES,
    OFFSETS,
    PROCESS_REQUESTS,
    READ_BLOCKS,
    SECTORS,
    SEEKS,
    consumer_counter,
)
from seekscope.capture.manifest import PROBES, Manifest
from seekscope.capture.notices import NoticeCode
from seekscope.capture.reader import Capture
from seekscope.capture.schema import Table, empty
from seekscope.capture.views import filesystem_views
from seekscope.disk.choice import select_model
from seekscope.disk.models import DiskModel
from seekscope.filesystems.known import filesystem_of
from seekscope.monitor.interval import Interval, measure_interval
from seekscope.monitor.metric_counters import OTHER, MetricCounters
from seekscope.monitor.metric_histograms import DiskHistograms, collect_histograms

# By counter: the metric that it adds to, and what one of its units is there.
_CONSUMER_METRICS = {
    PROCESS_REQUESTS: ("process_requests", 1),
    consumer_counter("cgroup", "requests"): ("cgroup_requests", 1),
    consumer_counter("cgroup", "read_sectors"): ("cgroup_bytes", SECTOR),
    consumer_counter("cgroup", "write_sectors"): ("cgroup_bytes", SECTOR),
    consumer_counter("cgroup", "latency"): ("cgroup_latency_seconds", 1 / NANOSECONDS),
    consumer_counter("writer", "write_sectors"): ("writer_bytes", SECTOR),
}


class Metrics(Collector):
    """Running totals. What is not recorded has no series, so that it never reads as zero."""

    def __init__(self, manifest: Manifest, model: DiskModel) -> None:
        self._manifest = manifest
        self._model = model
        self._mount_point = filesystem_of(manifest).info.mount_point or manifest.path or ""
        self._lock = threading.Lock()
        self._counters = MetricCounters(self._mount_point)
        self._oldest: dict[str, float] = {}  # By disk: the wait of a slow request under way.
        self._updated = 0.0
        disks = manifest.disks if "io" in manifest.probes else []
        self._disks = [DiskHistograms(disk.name) for disk in disks]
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
                own = counters.filter(disk=index)
                disk.add(own)
                self._add_disk(disk.name, own)
            self._add_consumers(counters)
            self._add_interval(interval)
            if manifest.filesystem and self._disks:
                capture = Capture.from_tables(manifest, {"counters": counters})
                requests = own_requests(capture, manifest.filesystem, [*range(len(self._disks))])
                self._counters.add("filesystem_requests", requests)

    def _add_consumers(self, counters: pl.DataFrame) -> None:
        for counter, (metric, unit) in _CONSUMER_METRICS.items():
            name_of = _cgroup_name if metric.startswith("cgroup") else _process_name
            for label, value in counters.filter(name=counter)["label", "value"].rows():
                self._counters.add_bounded(metric, value * unit, name_of(label))

    def _add_disk(self, disk: str, counters: pl.DataFrame) -> None:
        def total(name: str, *conditions: pl.Expr) -> int:
            return int(counters.filter(*conditions, name=name)["value"].sum())

        add = self._counters.add
        for op in SEEKS:
            add("disk_requests", total(OFFSETS[op]), disk, op)
            add("disk_bytes", total(SECTORS[op]) * SECTOR, disk, op)
            add("disk_seeks", total(SEEKS[op], pl.col("key") != 0), disk, op)
        if "io.busy_seconds" not in self._manifest.not_recorded:
            add("disk_busy_seconds", total(BUSY) / NANOSECONDS, disk)
        add("disk_flushes", total(FLUSHES), disk)
        add("disk_read_blocks", total(READ_BLOCKS), disk)
        add("disk_modelled_seconds", 0, disk)

    def _add_interval(self, interval: Interval) -> None:
        self._counters.set_lost_events(interval.lost_events)
        waiting = [each for each in reversed(interval.slowest) if each.unfinished]
        self._oldest = {each.disk: each.seconds for each in waiting}
        for device in interval.io.devices if interval.io else ():
            self._counters.add("disk_modelled_seconds", device.modelled_seconds, device.name)
        if alloc := interval.alloc:
            self._counters.add("allocated_inodes", alloc.inodes)
            self._counters.add("allocated_directories", alloc.dirs)
            self._counters.add("allocated_bytes", alloc.bytes)
        if names := interval.names:
            self._counters.add("name_lookups", names.hits, "hit")
            self._counters.add("name_lookups", names.negative_hits, "negative_hit")
            self._counters.add("name_lookups", names.misses, "miss")
        if arc := interval.arc:
            self._counters.add("arc_misses", arc.data_misses, "data")
            self._counters.add("arc_misses", arc.misses - arc.data_misses, "metadata")
        for op, calls in (interval.rpcs or {}).items():
            self._counters.add_bounded("nfs_calls", calls, op)

    def collect(self) -> list[Metric]:
        """Return every metric that has a sample. A probe that does not answer has none."""
        with self._lock:
            disks = self._disks if "io" in self._manifest.probes else []
            metrics = [
                *self._gauges(),
                *self._counters.collect(self._manifest.probes),
                *collect_histograms(self._mount_point, disks),
                self._waiting(disks),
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

    def _waiting(self, disks: list[DiskHistograms]) -> Metric:
        metric = GaugeMetricFamily(
            "seekscope_disk_waiting_seconds",
            "How long the oldest request under way has waited; 0 if under half a second.",
            labels=["mountpoint", "disk"],
        )
        for disk in () if "io.unfinished" in self._manifest.not_recorded else disks:
            metric.add_metric([self._mount_point, disk.name], self._oldest.get(disk.name, 0))
        return metric


class HostMetrics(Collector):
    """The metrics of each file system of a recording, as if it were served by itself."""

    def __init__(self, manifest: Manifest, disk: str | None) -> None:
        views = filesystem_views(Capture.from_tables(manifest, {}))
        self._each = [Metrics(view.manifest, select_model(view.manifest, disk)) for view in views]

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


def _cgroup_name(cgroup: bytes | None) -> str:
    return short_name(printable(cgroup)) if cgroup else OTHER


def _process_name(comm: bytes | None) -> str:
    if not comm:
        return OTHER
    # Kernel workers come and go under names such as kworker/u8:3.
    return "kworker" if comm.startswith(b"kworker/") else printable(comm)
