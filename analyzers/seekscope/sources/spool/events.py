# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The lines of allocations, name-cache misses and NFS calls, a block of them at a time.

Each reader returns the rows that are sound; the caller counts the others.
"""

from collections.abc import Callable
from typing import cast

import polars as pl

from seekscope.base.limits import MAX_SECTOR
from seekscope.base.units import SECTOR
from seekscope.capture.schema import SCHEMAS, Table, conform
from seekscope.sources.spool.fields import (
    decode_names,
    known,
    process_columns,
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
_RPC: Columns = {
    **_COMMON,
    "op": pl.String, "version": pl.Int64, "latency": pl.Int64, "rtt": pl.Int64,
}  # fmt: skip


# A type may be a file mode's top four bits, as bpftrace 0.17 miscompiles a choice between strings.
_KINDS = dict.fromkeys(("1", "2", "6", "12"), "other") | {"4": "dir", "8": "file", "10": "symlink"}
_ROLES = {"0": "indirect", "4": "dir", "8": "data"}


def _as_enum(words: pl.Expr, column: str) -> pl.Expr:
    return words.cast(cast(pl.Enum, SCHEMAS["allocs"][column]), strict=False)


def _read_allocs(lines: Lines) -> pl.DataFrame:
    rows = lines.split(_ALLOC)
    of_inode = pl.col("event").is_in(["inode", "free_inode"])
    sizes = [known(name, MAX_SECTOR * SECTOR) for name in ("logical", "offset", "length", "goal")]
    rows = rows.with_columns(
        *process_columns(rows),
        *sizes,
        decode_names(rows["name"]),
        event=_as_enum(pl.col("event"), "event"),
        kind=pl.when(of_inode).then(_as_enum(pl.col("type").replace(_KINDS), "kind")),
        role=pl.when(~of_inode).then(_as_enum(pl.col("type").replace(_ROLES), "role")),
    )
    placed = pl.col("offset").is_not_null() & pl.col("length").is_not_null()
    whole = pl.when(of_inode).then(pl.col("ino").is_not_null()).otherwise(placed)
    return conform("allocs", rows.filter(valid_time(), pl.col("event").is_not_null(), whole))


def _read_misses(lines: Lines) -> pl.DataFrame:
    rows = lines.split(_MISS).filter(valid_time())
    rows = rows.with_columns(
        *process_columns(rows),
        known("latency"),
        decode_names(rows["name"], component=True),
        decode_names(rows["parent_name"]),
    )
    return conform("names", rows)


def _read_rpcs(lines: Lines) -> pl.DataFrame:
    rows = lines.split(_RPC).filter(valid_time())
    rows = rows.with_columns(
        *process_columns(rows),
        pl.col("op").str.extract(r"^([0-9A-Za-z_-]{1,64})").str.to_uppercase(),
        known("version", 255),
        known("latency"),
        known("rtt"),
    )
    return conform("rpcs", rows)


READERS: dict[bytes, tuple[Table, Callable[[Lines], pl.DataFrame]]] = {
    b"alloc": ("allocs", _read_allocs),
    b"miss": ("names", _read_misses),
    b"rpc": ("rpcs", _read_rpcs),
}
