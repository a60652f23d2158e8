# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a module of `formats` provides."""

import dataclasses
from collections.abc import Callable

import polars as pl

# A row per line. `step` is an `events.Step`, or null for a line that is not of this format.
# `op` is a word or blktrace's letters. Times are nanoseconds. Columns left out are unknown.
PARSED = pl.Schema({
    "step": pl.UInt8, "time": pl.Int64, "disk": pl.String, "sector": pl.Int64, "sectors": pl.Int64,
    "op": pl.String, "latency": pl.Int64, "failed": pl.Boolean, "pid": pl.Int64, "comm": pl.String,
    "after_loss": pl.Boolean,
})  # fmt: skip


@dataclasses.dataclass(frozen=True)
class TextFormat:
    """One way to read a text file. Of all that are offered, the one that reads most lines wins."""

    name: str
    parse: Callable[[pl.Series], pl.DataFrame]  # From lines to `PARSED`.
    warning: str | None = None
