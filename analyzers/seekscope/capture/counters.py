# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The rows of the table "counters": what the kernel counted during one interval.

In summary mode these replace the table "io". They cover reads and writes, in whole-disk sectors.

    io.read_seeks, io.write_seeks      requests by disk and seek distance; see `seek_bin`
    io.read_offsets, io.write_offsets  requests by disk and the first sector of an offset bin
    io.read_sectors, io.write_sectors  sectors moved, by disk
    io.read_blocks                     4 KiB blocks read, each request rounded up, by disk
    io.seek_sectors                    the sum of absolute seek distances, by disk
    io.flushes                         flushes, by disk
    io.OP_latencies                    requests by disk and latency; its highest three bits
    io.OP_nanoseconds                  the sum of those latencies. OP is read, write or flush
    io.busy_nanoseconds                the time with a request under way, by disk
    io.KIND_FIGURE                     see `consumer_counter`
"""

from collections.abc import Iterator, Sequence

import polars as pl

from seekscope.base.units import NANOSECONDS, SECTOR
from seekscope.capture.manifest import Disk
from seekscope.capture.reader import Capture
from seekscope.capture.schema import conform

SEEKS = {"read": "io.read_seeks", "write": "io.write_seeks"}
OFFSETS = {"read": "io.read_offsets", "write": "io.write_offsets"}
SECTORS = {"read": "io.read_sectors", "write": "io.write_sectors"}
READ_BLOCKS = "io.read_blocks"
SEEK_SECTORS = "io.seek_sectors"
PROCESS_REQUESTS = "io.process_requests"
FLUSHES = "io.flushes"
LATENCIES = {op: f"io.{op}_latencies" for op in ("read", "write", "flush")}
WAITED = {op: f"io.{op}_nanoseconds" for op in LATENCIES}
BUSY = "io.busy_nanoseconds"

# Whom requests are counted for, and the column of the table "io" that names each kind.
CONSUMER_COLUMNS = {"process": "comm", "file": "path", "cgroup": "cgroup", "writer": "writer"}
# What is counted for them, and what one request adds.
CONSUMER_FIGURES = {
    "requests": pl.lit(1, pl.Int64),
    "read_sectors": pl.col("sectors").cast(pl.Int64) * (pl.col("op") == "read"),
    "write_sectors": pl.col("sectors").cast(pl.Int64) * (pl.col("op") == "write"),
    "latency": pl.col("latency").fill_null(0),
}

# The name cache. Misses are rows of the table "names" instead.
# Each second, with no key. A ".." step is not counted as a hit.
HITS = "names.hits"
NEGATIVE_HITS = "names.negative_hits"
DOTDOT_STEPS = "names.dotdot_steps"

# Once, at the end. `key` is the directory's inode number, and `label` its name where known. A probe
# may leave directories out, so these need not add up to the totals.
HITS_BY_PARENT = "names.hits_by_parent"
NEGATIVE_HITS_BY_PARENT = "names.negative_hits_by_parent"

_LATENCY_BITS = 3

OFFSET_BINS = 256
_ASSUMED_DISK_BYTES = 1 << 45


def offset_bin_sectors(disk_bytes: int | None) -> int:
    """Return the least power of two, in sectors, that covers a disk in `OFFSET_BINS` bins."""
    last_sector = max((disk_bytes or _ASSUMED_DISK_BYTES) // SECTOR - 1, 0)
    return 1 << (last_sector // OFFSET_BINS).bit_length()


def seek_bin(distance: pl.Expr) -> pl.Expr:
    """Round signed distances towards zero to a power of two, as DTrace's quantize() does."""
    bits = 64 - distance.abs().bitwise_leading_zeros().cast(pl.Int64)
    return distance.sign() * pl.lit(2, pl.Int64).pow((bits - 1).clip(lower_bound=0))


def consumer_counter(kind: str, figure: str) -> str:
    """Return the name of a counter whose `label` is a consumer. For a process, `key` is its pid."""
    return f"io.{kind}_{figure}"


def latency_bin_widths(latencies: pl.Series) -> pl.Series:
    """Return the width of each latency's bin, which is at most a quarter of its start."""
    bits = 64 - latencies.bitwise_leading_zeros().cast(pl.Int64)
    return pl.select(pl.lit(2, pl.Int64).pow((bits - _LATENCY_BITS).clip(0))).to_series()


class Summariser:
    """Turns successive batches of the table "io" into what summary mode would have counted."""

    def __init__(self, disks: Sequence[Disk], start: int = 0) -> None:
        self._widths = {index: offset_bin_sectors(disk.size) for index, disk in enumerate(disks)}
        self._start = start
        self._losses = 0
        self._last: pl.DataFrame | None = None  # Each disk's latest request.

    def counters(self, io: pl.DataFrame) -> pl.DataFrame:
        """Return the counters of `io`, for each second from the start."""
        rows = self._with_distances(io)
        width = pl.col("disk").replace_strict(
            self._widths, default=offset_bin_sectors(None), return_dtype=pl.Int64
        )
        sectors, distance = pl.col("sectors"), pl.col("distance")
        counted = [
            _count(rows, SEEK_SECTORS, distance.abs().sum(), "disk"),
            _count(rows.filter(op="read"), READ_BLOCKS, ((sectors + 7) // 8).sum(), "disk"),
            _count(rows.drop_nulls("comm"), PROCESS_REQUESTS, pl.len(), label="comm"),
        ]
        for op in SEEKS:
            own = rows.filter(op=op)
            counted += [
                _count(
                    own.drop_nulls("distance"), SEEKS[op], pl.len(), "disk", key=seek_bin(distance)
                ),
                _count(own, OFFSETS[op], pl.len(), "disk", key=pl.col("sector") // width * width),
                _count(own, SECTORS[op], sectors.sum(), "disk"),
            ]
        return pl.concat(counted).sort("time", "name", "disk", "key", "label")

    def _with_distances(self, io: pl.DataFrame) -> pl.DataFrame:
        """Return the reads and writes of `io`, timed by the end of their second, with distances."""
        # A stretch is a run of requests with no loss inside it.
        stretch = pl.col("after_loss").fill_null(False).cast(pl.Int64).cum_sum() + self._losses
        second = (pl.col("time") - self._start) // NANOSECONDS + 1
        rows = io.select(
            "disk",
            "sector",
            "op",
            "comm",
            sectors=pl.col("sectors").cast(pl.Int64),
            time=self._start + second * NANOSECONDS,
            stretch=stretch,
        ).filter(pl.col("op").is_in(list(SEEKS)), pl.col("sectors") > 0)
        self._losses += int(io["after_loss"].sum())
        carried = rows.clear() if self._last is None else self._last
        rows = carried.vstack(rows)
        self._last = rows.unique("disk", keep="last")
        head = (pl.col("sector") + pl.col("sectors")).shift().over("disk", "stretch")
        return rows.with_columns(distance=pl.col("sector") - head).slice(carried.height)


def _count(
    rows: pl.DataFrame, name: str, value: pl.Expr, *by: str, **named: pl.Expr | str
) -> pl.DataFrame:
    """Return the counter `name`: `value` for each second, grouped by the columns given."""
    counted = rows.group_by("time", *by, maintain_order=False, **named).agg(value=value)
    return conform("counters", counted.with_columns(name=pl.lit(name)))


def summary_counters(capture: Capture) -> Iterator[pl.DataFrame]:
    """Yield the I/O counters of a capture: those of its requests, then those that it stores.

    A recording that fell back to summary mode has both.
    """
    summariser = Summariser(capture.manifest.disks, capture.manifest.start or 0)
    for part in capture.parts("io"):
        yield summariser.counters(part)
    for part in capture.parts("counters"):
        yield part.filter(pl.col("name").str.starts_with("io."))
