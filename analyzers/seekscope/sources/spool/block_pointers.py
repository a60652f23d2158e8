# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading ZFS's block pointers, which its probes print as they are on the disk."""

import polars as pl

from seekscope.base.units import SECTOR
from seekscope.capture.schema import SCHEMAS, conform
from seekscope.filesystems.zfs import MAX_VDEVS, VDEV_BYTES
from seekscope.sources.spool.fields import MAX_PID, decode_names, null_if_unknown, valid_time
from seekscope.sources.spool.lines import Columns, Lines

_COPIES = 3
_COLUMNS: Columns = {
    "time": pl.Int64, "pid": pl.Int64, "comm": pl.String, "event": pl.String,
    "dataset": pl.UInt64, "ino": pl.UInt64, "logical": pl.Int64, "properties": pl.UInt64,
    **{f"{word}{copy}": pl.UInt64 for copy in range(_COPIES) for word in ("size", "place")},
}  # fmt: skip
# By the type of a block's object, as in dmu_object_type_t.
_ROLES = {19: "data", 20: "dir", 10: "inodes", 9: "log"}


def _bits(column: str, first: int, count: int) -> pl.Expr:
    return (pl.col(column) // (1 << first) % (1 << count)).cast(pl.Int64)


def read_block_pointers(lines: Lines) -> tuple[pl.DataFrame, int]:
    """Return a row for each copy of each block of `bp` or `arc` lines, and how many were valid."""
    rows = lines.split(_COLUMNS)
    rows = rows.with_columns(decode_names(rows["comm"]), null_if_unknown("pid", MAX_PID)).filter(
        valid_time(),
        pl.col("event").is_in(["born", "free", "read"]),
        pl.all_horizontal(pl.col("properties", "place2").is_not_null()),
    )
    kind = _bits("properties", 48, 8).replace_strict(_ROLES, default="other")
    of_file, is_indirect = kind.is_in(["data", "dir"]), _bits("properties", 56, 5) > 0
    blocks = rows.filter(_bits("properties", 39, 1) == 0).with_columns(  # It is not embedded.
        role=pl.when(of_file & is_indirect).then(pl.lit("indirect")).otherwise(kind),
        ino=pl.when(of_file).then("ino"),
        logical=pl.when(of_file & ~is_indirect & (pl.col("logical") >= 0)).then("logical"),
        comm=pl.when(pl.col("pid").is_not_null()).then("comm"),
    )
    copies = pl.concat(_copy(blocks, copy) for copy in range(_COPIES))
    return copies.sort("time", maintain_order=True), rows.height


def _copy(blocks: pl.DataFrame, copy: int) -> pl.DataFrame:
    size, place = f"size{copy}", f"place{copy}"
    vdev, sector = _bits(size, 32, 24), _bits(place, 0, 63)
    # An encrypted block keeps its salt where a third copy would be.
    is_salt = (_bits("properties", 61, 1) == 1) & (copy == _COPIES - 1)
    is_real = (_bits(size, 0, 24) > 0) & ~is_salt & (vdev < MAX_VDEVS)
    return blocks.filter(is_real, sector < VDEV_BYTES // SECTOR).with_columns(
        copy=pl.lit(copy),
        offset=vdev * VDEV_BYTES + sector * SECTOR,
        length=_bits(size, 0, 24) * SECTOR,
    )


def as_blocks(copies: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of the table "blocks"."""
    op = pl.col("event").replace({"born": "write"})
    return conform("blocks", copies.filter(pl.col("event") != "free").with_columns(op=op))


def as_allocations(copies: pl.DataFrame, dataset: int | None) -> pl.DataFrame:
    """Return the rows of the table "allocs": the blocks of one dataset's files and directories."""
    own = copies.filter(
        pl.col("dataset") == dataset if dataset else False,
        pl.col("event") != "read",
        pl.col("role").cast(SCHEMAS["allocs"]["role"], strict=False).is_not_null(),
    )
    event = pl.col("event").replace({"born": "blocks", "free": "free_blocks"})
    return conform("allocs", own.with_columns(event=event))
