# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Text as people save it, cut into batches of lines."""

import itertools
from collections.abc import Iterator

import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.limits import MAX_LINE_BYTES
from seekscope.base.streams import Stream
from seekscope.base.text import decoded

_COLOUR = r"\x1b\[[0-9;]*m"


def line_batches(stream: Stream) -> Iterator[pl.Series]:
    """Yield the lines that are not blank, stripped, whatever their line ends."""
    rest = ""
    for chunk in itertools.chain(decoded(stream), ["\n"]):
        # A byte-order mark can also lie in the middle of files that were joined.
        text = rest + chunk.replace("\ufeff", "").replace("\r", "\n")
        whole, _, rest = text.rpartition("\n")
        lines = pl.Series("line", whole.split("\n"), pl.String)
        if len(rest) > MAX_LINE_BYTES or (lines.str.len_bytes() > MAX_LINE_BYTES).any():
            raise SeekscopeError(
                f"{stream.name} has a line of more than 1 MiB, which is the limit",
                "Check that it is a capture or a block trace.",
            )
        lines = lines.str.replace_all(_COLOUR, "").str.strip_chars()
        lines = lines.filter(lines.str.strip_chars(',;|" \t\x1a') != "")
        if len(lines):
            yield lines
