# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The counters that `serve` exports, and the bound on how many series each may have."""

import time
from collections.abc import Collection, Iterator

from prometheus_client.core import CounterMetricFamily, Metric

MAX_LABEL_VALUES = 64
OTHER = "(other)"
_IDLE_SECONDS = 600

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
    "arc_misses": ("arc", ("kind",), "Misses of ZFS's cache in the pool: data or metadata."),
    "lost_events": (None, (), "Events that the tracers dropped. Other figures are then too low."),
}


class MetricCounters:
    """The totals of one mount point."""

    def __init__(self, mount_point: str) -> None:
        self._mount_point = mount_point
        self._totals: dict[str, dict[tuple[str, ...], float]] = {name: {} for name in _COUNTERS}
        self._active: dict[tuple[str, str], float] = {}  # When a bounded label last counted.

    def add(self, name: str, value: float | None, *labels: str) -> None:
        """Add to a series. An unknown `value` does not start one."""
        if value is not None:
            self._totals[name][labels] = self._totals[name].get(labels, 0) + value

    def add_bounded(self, name: str, value: float, label: str) -> None:
        """Add under `label` if there is room for its series, and else under "(other)".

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
        self.add(name, value, label)

    def set_lost_events(self, total: int) -> None:
        """Take the count of losses since the recording began."""
        self._totals["lost_events"][()] = total

    def collect(self, probes: Collection[str]) -> Iterator[Metric]:
        """Yield the counters of the `probes` that answer."""
        for name, (probe, keys, meaning) in _COUNTERS.items():
            if probe is None or probe in probes:
                metric = CounterMetricFamily(
                    f"seekscope_{name}", meaning, labels=["mountpoint", *keys]
                )
                for labels, value in sorted(self._totals[name].items()):
                    metric.add_metric([self._mount_point, *labels], value)
                yield metric
