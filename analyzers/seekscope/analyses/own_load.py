# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How many of the requests to a disk went to one of the file systems on it."""

import numpy as np
import polars as pl

from seekscope.base.units import SECTOR
from seekscope.capture.addresses import MEMBER, AddressMap
from seekscope.capture.counters import OFFSETS, offset_bin_sectors
from seekscope.capture.manifest import FileSystemInfo
from seekscope.capture.reader import Capture
from seekscope.disk.simulator import MOVES_HEAD


def own_requests(capture: Capture, filesystem: FileSystemInfo, disks: list[int]) -> int:
    """Return the reads and writes to `disks` that fell in `filesystem`.

    That is all of them if its place there is unknown. Summary mode goes by the middle of a bin.
    """
    addresses, total = AddressMap(filesystem.segments, filesystem.volumes), 0
    is_placed = addresses.known or any(name.startswith(MEMBER) for name in filesystem.volumes)

    def count(rows: pl.DataFrame) -> int:
        disk, sector, weight = rows.drop_nulls().filter(pl.col("disk").is_in(disks)).cast(pl.Int64)
        if is_placed:
            weight = weight.filter(addresses.holds(disk.to_numpy(), sector.to_numpy() * SECTOR))
        return int(np.sum(weight.to_numpy()))

    for part in capture.parts("io", ["disk", "sector", "sectors", "op"]):
        total += count(part.filter(MOVES_HEAD).select("disk", "sector", weight=1))
    halves = {
        index: offset_bin_sectors(disk.size) // 2
        for index, disk in enumerate(capture.manifest.disks)
    }
    middle = pl.col("key") + pl.col("disk").replace_strict(halves, default=0, return_dtype=pl.Int64)
    for part in capture.parts("counters"):
        bins = part.filter(pl.col("name").is_in(list(OFFSETS.values())))
        total += count(bins.select("disk", middle, "value"))
    return total
