# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A made-up live recording, for the views of `top` and `serve`."""

import polars as pl

from seekscope.capture.counters import Summariser
from seekscope.capture.manifest import Disk, FileSystemInfo, Host, Manifest
from seekscope.capture.schema import IoFlag, frame

DOCKER = "0123456789abcdef" * 4


def live_manifest(**changes):
    facts = {
        "source": "record",
        "mode": "summary",
        "backend": "bcc 0.26.0",
        "path": "/srv/data",
        "host": Host(name="store"),
        "filesystem": FileSystemInfo(type="ext4", mount_point="/srv"),
        "disks": [Disk(name="sda", size=1 << 40)],
        "probes": ["io", "alloc", "names"],
        "not_recorded": {"names.hits": "no kprobes", "names.negative_hits": "no kprobes"},
    }
    return Manifest(**facts | changes)


def reads(sectors, comm=b"tar"):
    """The counters of 4 KiB reads at these sectors."""
    count = len(sectors)
    same = {"time": 0, "disk": 0, "sectors": 8, "op": "read", "comm": comm}
    rows = frame("io", {key: [value] * count for key, value in same.items()} | {"sector": sectors})
    return {"counters": Summariser(live_manifest().disks).counters(rows)}


def commits(waiting=None):
    """53 writes of 4 KiB that take 5 ms each, from a kernel worker for postgres, and 7 flushes.

    One more has been `waiting` for so many seconds.
    """
    owners = {
        "process": b"kworker/u4:1",
        "writer": b"postgres",
        "file": b"/srv/data/pg_wal/0001",
        "cgroup": f"/system.slice/docker-{DOCKER}.scope".encode(),
    }
    figures = {"requests": 53, "write_sectors": 53 * 8, "latency": 265_000_000}
    rows = [
        ("write_offsets", 0, None, 53),
        ("write_sectors", None, None, 53 * 8),
        ("write_latencies", 1 << 22, None, 53),
        ("write_nanoseconds", None, None, 265_000_000),
        ("busy_nanoseconds", None, None, 265_000_000),
        ("flushes", None, None, 7),
    ]
    for kind, label in owners.items():
        rows += [(f"{kind}_{figure}", None, label, value) for figure, value in figures.items()]
    counters = pl.DataFrame(rows, ["name", "key", "label", "value"], orient="row")
    now, latency = 10**10, round((waiting or 0.005) * 1e9)
    counters = counters.with_columns(name="io." + pl.col("name"), time=now, disk=0)
    slowest = {"time": now - latency, "disk": 0, "sector": 0, "sectors": 8, "op": "write"}
    slowest |= {"latency": latency, "flags": IoFlag.UNFINISHED if waiting else 0}
    slowest |= {"comm": owners["process"], "writer": owners["writer"], "path": owners["file"]}
    return {
        "counters": frame("counters", counters.to_dict(as_series=False)),
        "slowest": frame("slowest", {key: [value] for key, value in slowest.items()}),
    }


def untar():
    """Three inodes, one of them a directory, 8 KiB and two misses."""
    allocs = {
        "event": ["inode", "inode", "inode", "blocks"],
        "kind": ["dir", "file", "file", None],
        "length": [None, None, None, 8192],
        "comm": [b"untar"] * 4,
    }
    return {"allocs": frame("allocs", allocs), "names": frame("names", {"comm": [b"untar"] * 2})}
