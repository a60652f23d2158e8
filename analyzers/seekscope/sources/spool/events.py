# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading allocations, misses and NFS calls, a block of lines or of binary records at a time.

Each reader returns the valid rows. Its caller counts the others.
"""

from collections.abc import Callable
from typing import cast

import polars as pl

from seekscope.base.limits import MAX_SECTOR
from seekscope.base.units import SECTOR
from seekscope.capture.schema import SCHEMAS, conform
from seekscope.sources.spool.fields import (
    MAX_PID,
    decode_names,
    null_if_unknown,
    valid_time,
)
from seekscope.sources.spool.lines import Columns, Lines

_COMMON: Columns = {"time": pl.Int64, "pid": pl.Int64, "comm": pl.String}
_ALLOC: Columns = {
    **_COMMON,
    "event": pl.String, "ino": pl.UInt64, "parent": pl.UInt64, "type": pl.String,
    "logical": pl.Int64, "offset": pl.Int64, "length": pl.Int64, "goal": pl.Int64,
    "name": pl.String,
}  # fmt: skip
_MISS: Columns = {
    **_COMMON,
    "parent": pl.UInt64, "ino": pl.UInt64, "latency": pl.Int64,
    "name": pl.String, "parent_name": pl.String,
}  # fmt: skip
_MISS_NAMES = ("comm", "name", "parent_name")
_RPC: Columns = {
    **_COMMON,
    "op": pl.String, "version": pl.Int64, "latency": pl.Int64, "rtt": pl.Int64,
}  # fmt: skip


# TYPE may be a file mode's top four bits, because bpftrace 0.17 miscompiles a choice of strings.
_KINDS = dict.fromkeys(("1", "2", "6", "12"), "other") | {"4": "dir", "8": "file", "10": "symlink"}
_ROLES = {"0": "indirect", "4": "dir", "8": "data"}
_EVENTS = dict(enumerate(cast(pl.Enum, SCHEMAS["allocs"]["event"]).categories))
_PID = null_if_unknown("pid", MAX_PID)
_INODES = pl.col("ino", "parent").replace((1 << 64) - 1, None)  # In a record, -1 is unknown.


def _as_enum(words: pl.Expr, column: str) -> pl.Expr:
    return words.cast(cast(pl.Enum, SCHEMAS["allocs"][column]), strict=False)


def _read_allocs(lines: Lines) -> pl.DataFrame:
    rows = lines.split(_ALLOC)
    return _valid_allocs(rows.with_columns(decode_names(rows["comm"]), decode_names(rows["name"])))


def _read_alloc_records(rows: pl.DataFrame) -> pl.DataFrame:
    event = pl.col("event").replace_strict(_EVENTS, default=None)
    return _valid_allocs(rows.with_columns(_INODES, event, pl.col("type").cast(pl.String)))


def _valid_allocs(rows: pl.DataFrame) -> pl.DataFrame:
    is_inode_event = pl.col("event").is_in(["inode", "free_inode"])
    in_bytes = ("logical", "offset", "length", "goal")
    rows = rows.with_columns(
        _PID,
        *(null_if_unknown(name, MAX_SECTOR * SECTOR) for name in in_bytes),
        event=_as_enum(pl.col("event"), "event"),
        kind=pl.when(is_inode_event).then(_as_enum(pl.col("type").replace(_KINDS), "kind")),
        role=pl.when(~is_inode_event).then(_as_enum(pl.col("type").replace(_ROLES), "role")),
    )
    has_extent = pl.col("offset").is_not_null() & pl.col("length").is_not_null()
    complete = pl.when(is_inode_event).then(pl.col("ino").is_not_null()).otherwise(has_extent)
    return conform("allocs", rows.filter(valid_time(), pl.col("event").is_not_null(), complete))


def _read_misses(lines: Lines) -> pl.DataFrame:
    rows = lines.split(_MISS)
    names = [decode_names(rows[name], component=name == "name") for name in _MISS_NAMES]
    return _valid_misses(rows.with_columns(names))


def _valid_misses(rows: pl.DataFrame) -> pl.DataFrame:
    valid = rows.filter(valid_time())
    return conform("names", valid.with_columns(_PID, _INODES, null_if_unknown("latency")))


def _read_rpcs(lines: Lines) -> pl.DataFrame:
    rows = lines.split(_RPC).filter(valid_time())
    rows = rows.with_columns(
        _PID,
        decode_names(rows["comm"]),
        pl.col("op").str.extract(r"^([0-9A-Za-z_-]{1,64})").str.to_uppercase(),
        null_if_unknown("version", 255),
        null_if_unknown("latency"),
        null_if_unknown("rtt"),
    )
    return conform("rpcs", rows)


LINE_READERS: dict[bytes, Callable[[Lines], pl.DataFrame]] = {
    b"alloc": _read_allocs,
    b"miss": _read_misses,
    b"rpc": _read_rpcs,
}
RECORD_READERS: dict[bytes, Callable[[pl.DataFrame], pl.DataFrame]] = {
    b"alloc+": _read_alloc_records,
    b"miss+": _valid_misses,
}
