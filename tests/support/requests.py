# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Captures of requests that a test spells out."""

from seekscope.capture.manifest import Disk, Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.schema import frame


def requests_capture(sector, sectors=8, op="read", manifest=None, **columns):
    """One request per entry of `sector`. Any other column is a list, or one value for all."""
    count = len(sector)
    given = {"time": list(range(count)), "disk": 0, "sectors": sectors, "op": op} | columns
    rows = {
        name: value if isinstance(value, list) else [value] * count for name, value in given.items()
    }
    disks = [
        Disk(name=f"sd{'abcd'[index]}", size=1 << 40)
        for index in range(max(rows["disk"], default=0) + 1)
    ]
    manifest = manifest or Manifest(source="record", probes=["io"], disks=disks, start=0, end=count)
    return Capture.from_tables(manifest, {"io": frame("io", {"sector": list(sector)} | rows)})
