# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A Parquet data set, partitioned as Hive does it: TABLE/host=H/day=D/FILE.parquet."""

import urllib.parse
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.output import output_file
from seekscope.capture.manifest import manifest_document
from seekscope.capture.reader import Capture
from seekscope.capture.schema import Table
from seekscope.export.plain import capture_id, plain_parts, start_time

_NULL = "__HIVE_DEFAULT_PARTITION__"


def write_dataset(
    captures: Sequence[Capture], only: Table | None, root: Path, *, force: bool
) -> None:
    """Add `captures` to the data set at `root`. One that is there already needs `force`."""
    if root.exists() and not root.is_dir():
        raise SeekscopeError(f"{printable(root)} is a file", "Name a directory for a data set.")
    distinct = {capture_id(capture): capture for capture in captures}
    for name, capture in distinct.items():
        if not force and any(root.glob(f"captures/*/*/{name}-*.parquet")):
            raise SeekscopeError(
                f"{capture.name} is already in {printable(root)}", "Pass --force to replace it."
            )
    for name, capture in distinct.items():
        for table in capture.tables:
            if only in (None, table):
                _write(root, table, name, plain_parts(capture, table))
        # Last, so that a capture is listed only once it is whole.
        _write(root, "captures", name, iter([_facts(capture)]))


def _facts(capture: Capture) -> pl.DataFrame:
    manifest = capture.manifest
    return pl.select(
        capture=pl.lit(capture_id(capture)),
        host=pl.lit(manifest.host.name, pl.String),
        timestamp=pl.lit(start_time(manifest), pl.Datetime("us", "UTC")),
        path=pl.lit(manifest.path, pl.String),
        mode=pl.lit(manifest.mode),
        seconds=pl.lit(manifest.seconds, pl.Float64),
        lost_events=pl.lit(manifest.lost_events, pl.Int64),
        manifest=pl.lit(msgspec.json.encode(manifest_document(manifest)).decode()),
    )


def _write(root: Path, table: str, name: str, parts: Iterator[pl.DataFrame]) -> None:
    for index, part in enumerate(parts):
        dated = part.with_columns(day=pl.col("timestamp").dt.date())
        groups = dated.partition_by("host", "day", as_dict=True, include_key=False)
        for (host, day), rows in groups.items():
            quoted = urllib.parse.quote(host, safe="") if host else _NULL
            directory = _directory(root, table, f"host={quoted}", f"day={day or _NULL}")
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
