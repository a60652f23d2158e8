# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A live recording as Prometheus metrics. docs/monitoring.md lists them."""

import collections
import itertools
import threading
import time
from collections.abc import Iterator, Mapping

import polars as pl
from prometheus_client.core import Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from seekscope.base.escape import printable
from seekscope.base.units import SECTOR
from seekscope.base.version import VERSION
from seekscope.capture.counters import (
    OFFSETS,
    PROCESS_REQUESTS,
    READ_BLOCKS,
    SECTORS,
    SEEK_SECTORS,
    SEEKS,
)
from seekscope.capture.manifest import Manifest
from seekscope.capture.schema import Table, empty
from seekscope.disk.models import DiskModel
from seekscope.monitor.interval import Interval, measure_interval

MAX_LABEL_VALUES = 64
OTHER = "(other)"
_IDLE_SECONDS = 600
_PROBES = ("io", "alloc", "names", "nfs")
# Each ends one byte short of a power of two, as the kernel's bins do, so the counts are exact.
_BUCKETS = [0, *((1 << bits) - 1 for bits in range(12, 46, 2)), float("inf")]

# The labels and the help of each counter.
_COUNTERS = {
    "disk_requests": (("disk", "op"), "Requests issued to the whole disk."),
    "disk_bytes": (("disk", "op"), "Bytes read and written."),
    "disk_seeks": (("disk", "op"), "Requests that did not start where the one before ended."),
    "disk_read_blocks": (("disk",), "Blocks of 4 KiB read, each request rounded up."),
    "disk_modelled_seconds": (("disk",), "Time that the requests would take on the disk model."),
    "process_requests": (("process",), "Disk requests, by the name of the submitter."),
    "allocated_inodes": ((), "New inodes, directories included."),
    "allocated_directories": ((), "New directories."),
    "allocated_bytes": ((), "Bytes of newly allocated blocks."),
    "name_lookups": (("result",), "Name lookups: hit, negative_hit or miss."),
    "nfs_calls": (("op",), "NFS calls."),
    "lost_events": ((), "Events that the tracers dropped. Other figures are then too low."),
}


class Metrics(Collector):
    """Running totals. What is not recorded has no series, so that it never reads as zero."""

    def __init__(self, manifest: Manifest, model: DiskModel) -> None:
        self._manifest = manifest
        self._model = model
        self._lock = threading.Lock()
        self._totals: dict[str, dict[tuple[str, ...], float]] = {name: {} for name in _COUNTERS}
        self._distances = collections.Counter[tuple[str, int]]()  # By disk and least bytes.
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
            self._updated = time.time()
            for index, disk in enumerate(self._disks):
                self._add_disk(disk, counters.filter(disk=index))
            for label, value in counters.filter(name=PROCESS_REQUESTS)["label", "value"].rows():
                self._count_bounded("process_requests", _process_name(label), value)
            self._add_interval(interval)

    def _count(self, name: str, value: float | None, *labels: str) -> None:
        if value is not None:
            self._totals[name][labels] = self._totals[name].get(labels, 0) + value

    def _count_bounded(self, name: str, label: str, value: int) -> None:
        """Give `label` a series if there is room, or if one has long been idle."""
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
            sums[name] += value
        for op in SEEKS:
            self._count("disk_requests", sums[OFFSETS[op]], disk, op)
            self._count("disk_bytes", sums[SECTORS[op]] * SECTOR, disk, op)
            self._count("disk_seeks", sums[SEEKS[op]], disk, op)
        self._count("disk_read_blocks", sums[READ_BLOCKS], disk)
        self._count("disk_modelled_seconds", 0, disk)
        self._travelled[disk] += sums[SEEK_SECTORS] * SECTOR

    def _add_interval(self, interval: Interval) -> None:
        self._totals["lost_events"][()] = interval.lost_events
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
        """Return every metric that has a sample."""
        with self._lock:
            metrics = [*self._gauges(), *self._counters(), self._histogram()]
        return [metric for metric in metrics if metric.samples]

    def _sample(self, metric: Metric, suffix: str, value: float, **labels: str) -> None:
        filesystem = self._manifest.filesystem
        place = (filesystem and filesystem.mount_point) or self._manifest.path or ""
        metric.add_sample(metric.name + suffix, {"mountpoint": place, **labels}, value)

    def _gauges(self) -> Iterator[Metric]:
        manifest = self._manifest
        info = Metric("seekscope_info", "What is traced, and with what.", "gauge")
        facts = {
            "version": VERSION,
            "backend": manifest.backend or "",
            "fstype": manifest.filesystem.type if manifest.filesystem else "",
            "model": self._model.name,
        }
        self._sample(info, "", 1, **facts)
        up = Metric("seekscope_probe_up", "Whether the probe is attached.", "gauge")
        for probe in _PROBES:
            if probe in manifest.probes or probe in manifest.not_recorded:
                self._sample(up, "", probe in manifest.probes, probe=probe)
        updated = Metric(
            "seekscope_last_update_timestamp_seconds", "When the tracers were last read.", "gauge"
        )
        self._sample(updated, "", self._updated)
        yield from (info, up, updated)

    def _counters(self) -> Iterator[Metric]:
        for name, (keys, meaning) in _COUNTERS.items():
            metric = Metric(f"seekscope_{name}", meaning, "counter")
            for labels, value in sorted(self._totals[name].items()):
                self._sample(metric, "_total", value, **dict(zip(keys, labels, strict=True)))
            yield metric

    def _histogram(self) -> Metric:
        metric = Metric(
            "seekscope_disk_seek_distance_bytes", "Absolute seek distances, zeros too.", "histogram"
        )
        for disk, bound in itertools.product(self._disks, _BUCKETS):
            count = sum(
                requests
                for (own, least), requests in self._distances.items()
                if own == disk and least <= bound
            )
            self._sample(metric, "_bucket", count, disk=disk, le=floatToGoString(bound))  # type: ignore[no-untyped-call]
            if bound == _BUCKETS[-1]:
                self._sample(metric, "_count", count, disk=disk)
                self._sample(metric, "_sum", self._travelled[disk], disk=disk)
        return metric


def _process_name(comm: bytes | None) -> str:
    if not comm:
        return OTHER
    # Kernel workers come and go under names such as kworker/u8:3.
    return "kworker" if comm.startswith(b"kworker/") else printable(comm)
