# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One table as CSV."""

from collections.abc import Sequence
from typing import BinaryIO

import polars as pl

from seekscope.capture.reader import Capture
from seekscope.capture.schema import Table
from seekscope.export.plain import plain_parts


def write_csv(captures: Sequence[Capture], table: Table, file: BinaryIO) -> None:
    """Write `table` of each capture, under one header."""
    parts = (part for capture in captures for part in plain_parts(capture, table))
    for index, part in enumerate(parts):
        # The apostrophe keeps a spreadsheet from running a name as a formula.
        text = part.with_columns(pl.col(pl.String).str.replace(r"^(\s*[-=+@])", "'$1"))
        file.write(text.write_csv(include_header=index == 0).encode())
