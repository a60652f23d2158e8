# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The fields of the line protocol: numbers and escaped names, singly and by the column."""

import re

import polars as pl

MAX_TIME = 1 << 62

_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|[0-3][0-7]{2}|[0-7]{1,2}|[abfnrtv\\\"'])")
_LETTERS = dict(zip(b"abfnrtv\\\"'", b"\a\b\f\n\r\t\v\\\"'", strict=True))
_UNSAFE = re.compile(rb"[^ -\[\]-~]")
_NUMBER = re.compile(rb"-?\d{1,20}")


def escape(raw: bytes) -> bytes:
    """Write `raw` as one field."""
    return _UNSAFE.sub(lambda match: b"\\x%02x" % match[0][0], raw)


def unescape(field: bytes) -> bytes:
    """The bytes of a field, up to the first NUL."""
    return _ESCAPE.sub(_unescaped, field).partition(b"\0")[0]


def _unescaped(match: re.Match[bytes]) -> bytes:
    code = match[1]
    if code.startswith(b"x"):
        return bytes([int(code[1:], 16)])
    return bytes([int(code, 8) if code.isdigit() else _LETTERS[code[0]]])


def text(field: bytes) -> str:
    """A field that holds prose, with nothing in it that could drive a terminal."""
    decoded = unescape(field).decode("utf-8", "replace")
    return "".join(c if c.isprintable() else " " for c in decoded).strip()


def number(field: bytes, low: int = 0, high: int = MAX_TIME) -> int:
    """A number within bounds. Raises ValueError for anything else."""
    if not _NUMBER.fullmatch(field) or not low <= int(field) <= high:
        raise ValueError(field)
    return int(field)


def known(column: str, high: int = MAX_TIME) -> pl.Expr:
    """`column`, with null for -1 and other values that cannot be."""
    return pl.when(pl.col(column).is_between(0, high)).then(pl.col(column)).alias(column)


def valid_time() -> pl.Expr:
    """Whether a row has a time."""
    return pl.col("time").is_between(0, MAX_TIME)


def process_columns(rows: pl.DataFrame) -> list[pl.Expr | pl.Series]:
    """The columns "pid" and "comm" of a table."""
    return [known("pid", (1 << 32) - 2).cast(pl.UInt32), decode_names(rows["comm"])]


def decode_names(fields: pl.Series, *, component: bool = False) -> pl.Series:
    """Unescape a column of names. An empty name is null. A `component` ends at a slash."""
    distinct = fields.drop_nulls().unique()
    field = pl.first()
    # Most names are all plain or all hexadecimal, and those need no Python.
    ending = "00|2f" if component else "00"
    digits = field.str.replace(rf"\\x(?:{ending}).*", "").str.replace_all("\\x", "", literal=True)
    plain = field.str.replace(r"\\0$", "")
    cut = plain.str.replace("/.*", "") if component else plain
    names = (
        distinct.to_frame()
        .select(
            pl.when(field.str.contains(r"^(?:\\x[0-9a-f]{2})+$"))
            .then(digits.str.decode("hex", strict=False))
            .when(~plain.str.contains("\\", literal=True))
            .then(cut.cast(pl.Binary))
        )
        .to_series()
    )
    if names.has_nulls():
        rest = [unescape(each.encode()) for each in distinct.filter(names.is_null())]
        rest = [each.partition(b"/")[0] for each in rest] if component else rest
        distinct = pl.concat(
            [distinct.filter(mask) for mask in (~names.is_null(), names.is_null())]
        )
        names = pl.concat([names.drop_nulls(), pl.Series(rest, dtype=pl.Binary)])
    names = names.to_frame().select(pl.when(pl.first() != b"").then(pl.first())).to_series()
    if distinct.is_empty():
        return fields.cast(pl.Binary)
    return fields.replace_strict(distinct, names, default=None, return_dtype=pl.Binary)
