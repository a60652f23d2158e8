# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Seeded requests of any number: runs of small reads and writes, with a seek between runs."""

from pathlib import Path

import numpy as np
import polars as pl

from seekscope.capture.manifest import Disk, Manifest
from seekscope.capture.writer import PART_ROWS, CaptureWriter, write_capture

_DISK_SECTORS = 1 << 31
_NANOSECONDS_APART = 20_000


def write_requests(path: Path, count: int) -> None:
    """Write a capture of `count` requests."""
    random = np.random.default_rng(1)

    def produce(writer: CaptureWriter) -> Manifest:
        for first in range(0, count, PART_ROWS):
            index = np.arange(first, min(first + PART_ROWS, count))
            run = (index - first) // 4
            starts = random.integers(0, _DISK_SECTORS // 8 - 4, len(index))
            rows = pl.DataFrame({
                "time": index * _NANOSECONDS_APART + random.integers(0, 9_000, len(index)),
                "sector": (starts[run] + index % 4) * 8,
                "latency": random.integers(50_000, 900_000, len(index)),
                "writes": (random.random(len(index)) < 0.3)[run],
            })  # fmt: skip
            op = pl.when("writes").then(pl.lit("write")).otherwise(pl.lit("read"))
            constants = {"disk": 0, "sectors": 8, "flags": 0, "after_loss": False, "pid": 4242}
            writer.add("io", rows.with_columns(op=op, comm=pl.lit(b"load"), **constants))
        disk = Disk(name="8,0", size=_DISK_SECTORS * 512, medium="rotating")
        end = count * _NANOSECONDS_APART
        return Manifest(source="import", probes=["io"], disks=[disk], start=0, end=end)

    write_capture(path, produce)
