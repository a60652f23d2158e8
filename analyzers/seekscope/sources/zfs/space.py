# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A pool's free space, from the histogram that zdb gives for each metaslab."""

import re
from collections.abc import Iterable

import polars as pl

from seekscope.capture.schema import conform
from seekscope.filesystems.zfs import VDEV_BYTES

_VDEV = re.compile(rb"\tvdev +(\d+)\s*(log|special|dedup)?")
_METASLAB = re.compile(rb"\tmetaslab +\d+ +offset +([0-9a-f]+) ")
_SHARE = re.compile(rb"\t +segments .* freepct +(\d+)%")
_CLASS = re.compile(rb"\t\t\t *(\d+): +(\d+)")
_COLUMNS = ["vdev", "offset", "percent", "from_bytes", "extents"]


def read_metaslabs(lines: Iterable[bytes]) -> pl.DataFrame:
    """Return the table "metaslabs", given the lines of `zdb -mmm`. Only vdevs for data count."""
    rows: list[tuple[int, ...]] = []
    vdev, offset, percent, is_in_memory = None, 0, 0, False
    for line in lines:
        if match := _VDEV.match(line):
            vdev = None if match[2] else int(match[1])
        elif vdev is None:
            continue
        elif match := _METASLAB.match(line):
            offset = vdev * VDEV_BYTES + int(match[1], 16)
        elif match := _SHARE.match(line):
            percent = int(match[1])
            rows.append((vdev, offset, percent, 0, 0))  # A full one has no other row.
        elif (match := _CLASS.match(line)) and is_in_memory:
            rows.append((vdev, offset, percent, 1 << int(match[1]), int(match[2])))
        elif not line.startswith(b"\t\t\t"):  # The histogram on the disk may be out of date.
            is_in_memory = b"In-memory histogram" in line
    table = pl.DataFrame(rows, dict.fromkeys(_COLUMNS, pl.Int64), orient="row")
    length = pl.col("offset").unique().sort().diff().min().over("vdev")
    least = pl.col("from_bytes") * pl.col("extents")
    # zdb rounds the share down, and each extent is less than twice as long as its class says.
    free = ((pl.col("percent") + 0.5) / 100).clip(upper_bound=1) * length
    stretch = (free / least.sum().over("offset")).clip(1, 2)
    return conform(
        "metaslabs", table.with_columns(length=length, bytes=(least * stretch).fill_nan(0))
    )
