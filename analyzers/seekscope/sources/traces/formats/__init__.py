# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The formats of text traces.

Each module defines `formats(head, name)`. It returns the `TextFormat`s that may fit `head`, a
sample of the lines of the file `name`.
"""

import dataclasses
from collections.abc import Callable, Sequence

import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.capture.notices import Notice

# A row per line. `step` is an `events.Step`, or null for a line that is not of this format.
# `op` is a word or blktrace's letters. Times are nanoseconds. Columns left out are unknown.
# `ambiguous` is a field of the line that could be either of two numbers.
PARSED = pl.Schema({
    "step": pl.UInt8, "time": pl.Int64, "disk": pl.String, "sector": pl.Int64, "sectors": pl.Int64,
    "op": pl.String, "latency": pl.Int64, "failed": pl.Boolean, "pid": pl.Int64, "comm": pl.String,
    "after_loss": pl.Boolean, "ambiguous": pl.String,
})  # fmt: skip


class UnknownFormatError(SeekscopeError):
    """No one format reads this file."""


@dataclasses.dataclass(frozen=True)
class TextFormat:
    """One way to read a text file. Of all that are offered, the one that reads most lines wins."""

    name: str
    parse: Callable[[pl.Series], pl.DataFrame]  # From lines to `PARSED`.
    notices: Sequence[Notice] = ()  # What qualifies the figures of this file.
    times_of_day: bool = False  # Whether its clock starts again at midnight.
    run_header: str | None = None  # A line at which its clock starts again.
