# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Tables as CSV and as Parquet.

Both have only the types that every engine reads: signed integers, text and UTC timestamps.
"""

import hashlib
import urllib.parse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec
import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.output import output_file
from seekscope.capture.manifest import Manifest, manifest_document
from seekscope.capture.reader import Capture
from seekscope.capture.schema import Table

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_NANOSECOND_COLUMNS = ("time", "end", "latency", "rtt")
_TIMESTAMP = pl.Datetime("us", "UTC")


def write_csv(captures: Sequence[Capture], table: Table, file: BinaryIO) -> None:
    """Write `table` of each capture, under one header."""
    parts = (part for each in captures for part in _plain_parts(each, capture_id(each), table))
    for index, part in enumerate(parts):
        # The apostrophe keeps a spreadsheet from running a name as a formula.
        text = part.with_columns(pl.col(pl.String).str.replace(r"^(\s*[-=+@])", "'$1"))
        file.write(text.write_csv(include_header=index == 0).encode())


def write_dataset(
    captures: Sequence[Capture], only: Table | None, root: Path, *, force: bool
) -> None:
    """Add `captures` to the Parquet data set at `root`. One that is already there needs `force`.

    It is partitioned as Hive does it: TABLE/host=H/day=D/FILE.parquet.
    """
    if root.exists() and not root.is_dir():
        raise SeekscopeError(f"{printable(root)} is a file", "Name a directory for a data set.")
    distinct = {capture_id(capture): capture for capture in captures}
    for name, capture in distinct.items():
        if not force and (_files_of(root, name) or _files_of(root, _manifest_id(capture))):
            raise SeekscopeError(
                f"{capture.name} is already in {printable(root)}", "Pass --force to replace it."
            )
    for name, capture in distinct.items():
        for table in capture.tables:
            if only in (None, table):
                _write_partitions(root, table, name, _plain_parts(capture, name, table))
        # Last, so that a capture is listed only once all its tables are written.
        _write_partitions(root, "captures", name, [_capture_row(capture, name)])
        if (earlier_name := _manifest_id(capture)) != name:
            for file in _files_of(root, earlier_name, table="*"):
                file.unlink()


def _files_of(root: Path, name: str, table: str = "captures") -> list[Path]:
    return list(root.glob(f"{table}/*/*/{name}-*.parquet"))


def _capture_row(capture: Capture, name: str) -> pl.DataFrame:
    """Return the one row that describes `capture` in the table "captures"."""
    manifest = capture.manifest
    return pl.select(
        capture=pl.lit(name),
        host=pl.lit(manifest.host.name, pl.String),
        timestamp=pl.lit(manifest.started_at, _TIMESTAMP),
        path=pl.lit(manifest.path, pl.String),
        mode=pl.lit(manifest.mode),
        seconds=pl.lit(manifest.seconds, pl.Float64),
        lost_events=pl.lit(manifest.lost_events or (0 if manifest.complete else None), pl.Int64),
        manifest=pl.lit(msgspec.json.encode(manifest_document(manifest)).decode()),
    )


def _write_partitions(root: Path, table: str, name: str, parts: Iterable[pl.DataFrame]) -> None:
    for index, part in enumerate(parts):
        dated = part.with_columns(day=pl.col("timestamp").dt.date())
        groups = dated.partition_by("host", "day", as_dict=True, include_key=False)
        for (host, day), rows in groups.items():
            quoted = urllib.parse.quote(host, safe="") if host else _HIVE_NULL
            directory = _directory(root, table, f"host={quoted}", f"day={day or _HIVE_NULL}")
            path = directory / f"{name}-{index:05d}.parquet"
            with output_file(path, force=True) as file:
                rows.write_parquet(file)


def _directory(root: Path, *names: str) -> Path:
    # The data set holds file and process names, so a new one is private, as captures are.
    root.mkdir(0o700, exist_ok=True)
    for name in names:
        root /= name
        if root.is_symlink():
            raise SeekscopeError(f"{printable(root)} is a symbolic link", "Remove it.")
        root.mkdir(exist_ok=True)
    return root


def capture_id(capture: Capture) -> str:
    """Return a hash that identifies a capture however it is renamed.

    Another tool's trace has no host or date in its manifest, so its requests are hashed too.
    """
    if capture.manifest.source != "import":
        return _manifest_id(capture)
    digest = hashlib.sha256(_manifest_id(capture).encode())
    for part in capture.parts("io", ["time", "disk", "sector", "sectors", "op"]):
        numbers = part.select(pl.all().to_physical().cast(pl.Int64).fill_null(-1))
        digest.update(numbers.to_numpy().astype("<i8").tobytes())
    return digest.hexdigest()[:12]


def _manifest_id(capture: Capture) -> str:
    """Return a hash of the manifest. Release 0.1.0 named other tools' traces by it too."""
    # Release 0.1.0 had none of these keys. Leaving them out keeps the ids in old data sets valid.
    document = manifest_document(capture.manifest)
    del document["notices"]
    for key in ("timed_walk", "filesystems"):
        if not document[key]:
            del document[key]
    if document["filesystem"] and not document["filesystem"]["volumes"]:
        del document["filesystem"]["volumes"]
    return hashlib.sha256(msgspec.json.encode(document)).hexdigest()[:12]


def _plain_parts(capture: Capture, name: str, table: Table) -> Iterator[pl.DataFrame]:
    """Yield `table` with "capture", "host" and "timestamp" first, and only plain types."""
    manifest, rows_before = capture.manifest, 0
    for part in capture.parts(table):
        rows = part.with_row_index("id", rows_before) if table == "files" else part
        rows_before += part.height
        yield rows.select(
            pl.lit(name).alias("capture"),
            pl.lit(manifest.host.name, pl.String).alias("host"),
            _timestamp(manifest, timed="time" in rows.columns).alias("timestamp"),
            *(_plain_column(column, manifest) for column in rows),
        )


def _timestamp(manifest: Manifest, *, timed: bool) -> pl.Expr:
    """Return each row's wall-clock time if it is `timed`, or else the capture's start."""
    started = pl.lit(manifest.started_at, _TIMESTAMP)
    if not timed or manifest.start is None:
        return started
    return started + pl.duration(microseconds=(pl.col("time") - manifest.start) // 1000)


def _plain_column(column: pl.Series, manifest: Manifest) -> pl.Expr:
    """Return `column` as text or signed integers. Times get the suffix "_ns"."""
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
    return values.name.suffix("_ns") if column.name in _NANOSECOND_COLUMNS else values
