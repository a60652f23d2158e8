# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading the numbers and escaped names of the line protocol, one or a column at a time."""

import contextlib
import re
import socket

import polars as pl

MAX_TIME = 1 << 62
MAX_PID = (1 << 32) - 2  # The next is -1 as an unsigned number, which means unknown.

_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|[0-3][0-7]{2}|[0-7]{1,2}|[abfnrtv\\\"'])")
_LETTERS = dict(zip(b"abfnrtv\\\"'", b"\a\b\f\n\r\t\v\\\"'", strict=True))
_UNSAFE = re.compile(rb"[^ -\[\]-~]")  # A backslash, or anything but printable ASCII.
# A length, then 16 bytes at a time as IPv6 addresses, which bpftrace prints faster than escapes.
_ADDRESSES = re.compile(rb"\\p(\d{1,3}),([\da-f:.,]+)")
_NUMBER = re.compile(rb"-?\d{1,20}")


def escape(raw: bytes) -> bytes:
    """Return `raw` escaped, so that it can be one field of a line."""
    return _UNSAFE.sub(lambda match: b"\\x%02x" % match[0][0], raw)


def unescape(field: bytes) -> bytes:
    """Return the bytes that `field` encodes, up to the first NUL."""
    if match := _ADDRESSES.fullmatch(field):
        with contextlib.suppress(OSError):
            pieces = (
                socket.inet_pton(socket.AF_INET6, each) for each in match[2].decode().split(",")
            )
            return b"".join(pieces)[: int(match[1])].partition(b"\0")[0]
    return _ESCAPE.sub(_unescaped, field).partition(b"\0")[0]


def _unescaped(match: re.Match[bytes]) -> bytes:
    code = match[1]
    if code.startswith(b"x"):
        return bytes([int(code[1:], 16)])
    return bytes([int(code, 8) if code.isdigit() else _LETTERS[code[0]]])


def text(field: bytes) -> str:
    """Return `field` as a sentence to show, with spaces for its control characters."""
    decoded = unescape(field).decode("utf-8", "replace")
    return "".join(c if c.isprintable() else " " for c in decoded).strip()


def number(field: bytes, low: int = 0, high: int = MAX_TIME) -> int:
    """Return `field` as an integer. Raise ValueError unless it is one from `low` to `high`."""
    if not _NUMBER.fullmatch(field) or not low <= int(field) <= high:
        raise ValueError(field)
    return int(field)


def null_if_unknown(column: str, high: int = MAX_TIME) -> pl.Expr:
    """Return `column` with null for -1 (unknown) and for anything else outside 0 to `high`."""
    return pl.when(pl.col(column).is_between(0, high)).then(pl.col(column)).alias(column)


def valid_time() -> pl.Expr:
    """Return an expression for whether the column "time" holds a possible time."""
    return pl.col("time").is_between(0, MAX_TIME)


def indexes_in(values: pl.Series, among: pl.Series) -> pl.Series:
    """Return the index of each of `values` in `among`, or null if it is not there."""
    if among.is_empty():
        return pl.Series(dtype=pl.UInt32).clear(len(values))
    firsts = among.arg_unique()
    return values.replace_strict(among.gather(firsts), firsts, default=None)


def values_at(values: pl.Series, indexes: pl.Series) -> pl.Series:
    """Return the `values` at `indexes`, with null for a null index."""
    return values.gather(indexes) if len(values) else values.clear(len(indexes))


def decode_names(fields: pl.Series, *, component: bool = False) -> pl.Series:
    """Return a column of names, unescaped, with null for "". A `component` ends at a slash."""
    distinct = fields.drop_nulls().unique()
    if distinct.is_empty():
        return fields.cast(pl.Binary)
    names = distinct.to_frame().select(_decode_simple(pl.first(), component=component)).to_series()
    if names.has_nulls():
        is_mixed = names.is_null()
        mixed = [unescape(each.encode()) for each in distinct.filter(is_mixed)]
        mixed = [each.partition(b"/")[0] for each in mixed] if component else mixed
        distinct = pl.concat([distinct.filter(~is_mixed), distinct.filter(is_mixed)])
        names = pl.concat([names.drop_nulls(), pl.Series(mixed, dtype=pl.Binary)])
    names = names.to_frame().select(pl.when(pl.first() != b"").then(pl.first())).to_series()
    return fields.replace_strict(distinct, names, default=None, return_dtype=pl.Binary)


def _decode_simple(field: pl.Expr, *, component: bool) -> pl.Expr:
    """Decode in Polars the names that are all hexadecimal or all plain. The rest become null."""
    ending = "00|2f" if component else "00"  # NUL or slash.
    digits = field.str.replace(rf"\\x(?:{ending}).*", "").str.replace_all("\\x", "", literal=True)
    plain = field.str.replace(r"\\0$", "")
    cut = plain.str.replace("/.*", "") if component else plain
    return (
        pl.when(field.str.contains(r"^(?:\\x[0-9a-f]{2})+$"))
        .then(digits.str.decode("hex", strict=False))
        .when(~plain.str.contains("\\", literal=True))
        .then(cut.cast(pl.Binary))
    )
