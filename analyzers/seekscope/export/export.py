# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Choosing what to export, and saying what the format cannot carry."""

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.output import output_file
from seekscope.capture.reader import Capture
from seekscope.capture.schema import SCHEMAS, Table
from seekscope.export.blktrace import write_blktrace
from seekscope.export.tables import write_csv, write_dataset
from seekscope.render.console import notice


def export(
    captures: Sequence[Capture], kind: str, table: str | None, output: Path, *, force: bool
) -> None:
    """Write `captures` to `output` as "parquet", "csv" or "blktrace"."""
    to_stdout = output == Path("-")
    if kind == "parquet":
        if to_stdout:
            raise SeekscopeError("a Parquet data set cannot go to stdout", "Name a directory.")
        write_dataset(captures, _table(captures, table) if table else None, output, force=force)
    else:
        if kind == "blktrace" and (len(captures) > 1 or table not in (None, "io")):
            raise SeekscopeError(
                "a blktrace file holds the requests of one capture",
                "Give one INPUT and no --table.",
            )
        chosen = _table(captures, table or "io")
        stdout = contextlib.nullcontext(sys.stdout.buffer)
        with stdout if to_stdout else output_file(output, force=force, private=True) as file:
            if kind == "csv":
                write_csv(captures, chosen, file)
            else:
                write_blktrace(captures[0], file)
    for capture in captures:
        for warning in capture.manifest.warnings:
            notice(f"Warning: {warning}")
        if reason := capture.manifest.why_incomplete:
            notice(f"Warning: {capture.name} is incomplete: {reason}.")


def _table(captures: Sequence[Capture], name: str) -> Table:
    """Return `name` as a Table, or refuse it if no capture has rows in it."""
    present = [table for table in SCHEMAS if any(table in each.tables for each in captures)]
    for table in present:
        if table == name:
            return table
    others = f"Tables with rows, for --table: {', '.join(present)}." if present else ""
    raise SeekscopeError(f"the input has no rows in a table {name!r}", others)
