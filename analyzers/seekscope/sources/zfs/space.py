# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A pool's free space, from the histogram that zdb gives for each metaslab."""

import bisect
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from seekscope.base.units import power_of_two_below
from seekscope.capture.schema import conform
from seekscope.filesystems.zfs import VDEV_BYTES
from seekscope.sources.zfs.zdb import parsing

_VDEV = re.compile(rb"\tvdev +(\d+)\s*(log|special|dedup)?")
_METASLAB = re.compile(rb"\tmetaslab +\d+ +offset +([0-9a-f]+) +spacemap +\d+ +free +(\d+)")
_CLASS = re.compile(rb"\t\t\t *(\d\d?): +(\d+)")
_UNFLUSHED = re.compile(rb"\tunflushed txg=(\d+)")
_LOG = re.compile(rb"Log Spacemap object \d+ txg (\d+)")
_ENTRY = re.compile(rb"\s+\[ *\d+\] +([AF]) +range: (\w+)-\w+ +size: (\w+) vdev: (\d+)")
_COLUMNS = ["vdev", "offset", "free", "from_bytes", "extents"]


@dataclass
class _Metaslab:
    vdev: int
    offset: int
    free: int
    unflushed: int = 0  # Its changes from this transaction group on are only in the log.
    classes: list[tuple[int, int]] = field(default_factory=list)  # Least bytes, and extents.


@parsing()
def read_metaslabs(lines: Iterable[bytes], log: Iterable[bytes]) -> pl.DataFrame:
    """Return the table "metaslabs", given `zdb -mm` and the `log` that `zdb -mmmm` ends with."""
    slabs = _as_flushed(lines)
    _apply_log(slabs, log)
    rows = [
        (slab.vdev, slab.offset, max(slab.free, 0), *size_class)
        for slab in slabs
        # One that was never used has no histogram.
        for size_class in slab.classes or [(power_of_two_below(slab.free), 1)]
    ]
    table = pl.DataFrame(rows, dict.fromkeys(_COLUMNS, pl.Int64), orient="row")
    length = pl.col("offset").unique().sort().diff().min().over("vdev")
    least = pl.col("from_bytes") * pl.col("extents")
    # Each extent is up to twice as long as its class says.
    share = (least / least.sum().over("offset")).fill_nan(1)
    return conform("metaslabs", table.with_columns(length=length, bytes=share * pl.col("free")))


def _as_flushed(lines: Iterable[bytes]) -> list[_Metaslab]:
    """Return the metaslabs of the vdevs for data, in order, as their own space maps have them."""
    slabs: list[_Metaslab] = []
    vdev = None
    for line in lines:
        if match := _VDEV.match(line):
            vdev = None if match[2] else int(match[1])
        elif vdev is None:
            continue
        elif match := _METASLAB.match(line):
            slabs.append(_Metaslab(vdev, vdev * VDEV_BYTES + int(match[1], 16), int(match[2])))
        elif match := _UNFLUSHED.match(line):
            slabs[-1].unflushed = int(match[1])
        elif match := _CLASS.match(line):
            slabs[-1].classes.append((1 << int(match[1]), int(match[2])))
    return slabs


def _apply_log(slabs: list[_Metaslab], log: Iterable[bytes]) -> None:
    """Count the latest allocations and frees, which zdb prints but does not apply."""
    starts, group = [slab.offset for slab in slabs], None
    for line in log:
        if match := _LOG.match(line):
            group = int(match[1])
        elif slabs and group is not None and (match := _ENTRY.match(line)):
            vdev, length = int(match[4]), int(match[3], 16)
            slab = slabs[bisect.bisect(starts, vdev * VDEV_BYTES + int(match[2], 16)) - 1]
            if slab.vdev == vdev and group >= slab.unflushed:
                slab.free += length if match[1] == b"F" else -length
