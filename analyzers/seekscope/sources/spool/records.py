# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The binary records of the line protocol: their layouts, and decoding the lines that hold them."""

import functools

import numpy as np
import polars as pl
import pybase64

from seekscope.sources.spool.fields import indexes_in, number, values_at

_COMM = ("comm", "<u8", 2)
_REQUEST = np.dtype([
    ("time", "<i8"), ("sector", "<i8"), ("latency", "<i8"), ("cgroup", "<u4"), ("file", "<u4"),
    ("disk", "<u4"), ("sectors", "<u4"), ("pid", "<u4"), ("op", "u1"), ("flags", "u1"),
    ("unused", "<u2"), _COMM,
])  # fmt: skip
# By the tag of their lines. docs/line-protocol.md explains the fields.
RECORDS = {
    b"io+": _REQUEST,
    b"slow+": _REQUEST,
    b"alloc+": np.dtype([
        ("time", "<i8"), ("ino", "<u8"), ("parent", "<u8"), ("logical", "<i8"), ("offset", "<i8"),
        ("length", "<i8"), ("goal", "<i8"), ("pid", "<u4"), ("event", "u1"), ("type", "i1"),
        ("unused", "<u2"), _COMM,
    ]),
    b"miss+": np.dtype([
        ("time", "<i8"), ("parent", "<u8"), ("ino", "<u8"), ("latency", "<i8"), ("pid", "<u4"),
        ("unused", "<u4"), _COMM, ("parent_name", "S64"), ("name", "S256"),
    ]),
    b"packed": np.dtype([
        ("time", "<i8"), ("sector", "<i8"), ("latency", "<i8"), ("disk", "<u4"), ("sectors", "<u4"),
        ("pid", "<u4"), ("error", "<i4"), ("rwbs", "<u8"), _COMM,
    ]),
}  # fmt: skip

# No record is cut to less, which bounds what a line can expand to.
_LEAST_WIDTH = 64
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def decode_line(line: bytes) -> bytes:
    """Return the records of a line, each at its full size. Raise ValueError if it is damaged."""
    tag, *fields = line.split(b"\t", 3)
    size = RECORDS[tag].itemsize
    width, encoded = (b"%d" % size, *fields[:1]) if tag == b"packed" else fields[:2]
    data, given = pybase64.b64decode(encoded, validate=True), _width(width)
    if not data or len(data) % given:
        raise ValueError(line)
    if given == size:
        return data
    whole = np.zeros((len(data) // given, size), np.uint8)
    whole[:, :given] = np.frombuffer(data, np.uint8).reshape(-1, given)[:, :size]
    return whole.tobytes()


@functools.lru_cache
def _width(field: bytes) -> int:
    return number(field, _LEAST_WIDTH)


def as_rows(tag: bytes, data: bytes) -> pl.DataFrame:
    """Return a column for each field of the records in `data`. An empty name is null."""
    records = np.frombuffer(data, RECORDS[tag])
    return pl.DataFrame({name: _column(records[name]) for name in records.dtype.names or ()})


def _column(values: np.ndarray) -> pl.Series:
    if values.ndim > 1:
        return _process_names(values)
    if values.dtype.kind == "S":
        return pl.Series([name or None for name in values.tolist()], dtype=pl.Binary)
    return pl.Series(np.ascontiguousarray(values))


def _process_names(words: np.ndarray) -> pl.Series:
    """Return names that are given as two 8-byte words each, decoding each distinct one once."""
    # A hash of the two words is far quicker to group by than the pair.
    keys = pl.Series(words[:, 0] ^ (words[:, 1] * _HASH_MULTIPLIER))
    firsts = keys.arg_unique()
    names = [pair.tobytes().partition(b"\0")[0] or None for pair in words[firsts.to_numpy()]]
    return values_at(pl.Series(names, dtype=pl.Binary), indexes_in(keys, keys.gather(firsts)))
