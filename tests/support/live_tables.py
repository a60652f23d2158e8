# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A made-up live recording, for the views of `top` and `serve`."""

from seekscope.capture.counters import Summariser
from seekscope.capture.manifest import Disk, FileSystemInfo, Host, Manifest
from seekscope.capture.schema import frame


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


def untar():
    """Three inodes, one of them a directory, 8 KiB and two misses."""
    allocs = {
        "event": ["inode", "inode", "inode", "blocks"],
        "kind": ["dir", "file", "file", None],
        "length": [None, None, None, 8192],
        "comm": [b"untar"] * 4,
    }
    return {"allocs": frame("allocs", allocs), "names": frame("names", {"comm": [b"untar"] * 2})}
