# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Tables with the types that every engine reads: signed integers, text, and UTC timestamps."""

import datetime
import hashlib
from collections.abc import Iterator

import msgspec
import polars as pl

from seekscope.base.escape import printable
from seekscope.capture.manifest import Manifest, manifest_document
from seekscope.capture.reader import Capture
from seekscope.capture.schema import Table

_NANOSECONDS = ("time", "end", "latency", "rtt")
_TIMESTAMP = pl.Datetime("us", "UTC")


def capture_id(capture: Capture) -> str:
    """A short name that stays the same however the capture is copied or renamed."""
    # Data sets hold the ids that release 0.1.0 made, before notices had codes.
    document = manifest_document(capture.manifest)
    del document["notices"]
    return hashlib.sha256(msgspec.json.encode(document)).hexdigest()[:12]


def start_time(manifest: Manifest) -> datetime.datetime | None:
    """When the capture began, if it says."""
    try:
        return datetime.datetime.fromisoformat(manifest.started or "").astimezone(datetime.UTC)
    except (ValueError, OverflowError):
        return None


def plain_parts(capture: Capture, table: Table) -> Iterator[pl.DataFrame]:
    """Yield `table` with "capture", "host" and "timestamp" first, and units in its names."""
    manifest, rows_before = capture.manifest, 0
    for part in capture.parts(table):
        rows = part.with_row_index("id", rows_before) if table == "files" else part
        rows_before += part.height
        yield rows.select(
            pl.lit(capture_id(capture)).alias("capture"),
            pl.lit(manifest.host.name, pl.String).alias("host"),
            _timestamp(manifest, timed="time" in rows.columns).alias("timestamp"),
            *(_plain(column, manifest) for column in rows),
        )


def _timestamp(manifest: Manifest, *, timed: bool) -> pl.Expr:
    started = pl.lit(start_time(manifest), _TIMESTAMP)
    if not timed or manifest.start is None:
        return started
    return started + pl.duration(microseconds=(pl.col("time") - manifest.start) // 1000)


def _plain(column: pl.Series, manifest: Manifest) -> pl.Expr:
    values = pl.col(column.name)
    if column.name == "disk":
        names = {index: disk.name for index, disk in enumerate(manifest.disks)}
        return values.replace_strict(names, default=None, return_dtype=pl.String)
    if column.dtype == pl.Binary:
        texts = {name: printable(name) for name in column.drop_nulls().unique()}
        return values.replace_strict(texts, default=None, return_dtype=pl.String)
    if column.dtype == pl.Enum:
        return values.cast(pl.String)
    if column.dtype.is_unsigned_integer():
        return values.cast(pl.Int64, wrap_numerical=True)
    return values.name.suffix("_ns") if column.name in _NANOSECONDS else values
