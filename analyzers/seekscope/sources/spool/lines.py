# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Sorting a block of lines by tag and splitting them into columns, with no Python work per line."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

Columns = Mapping[str, type[pl.DataType]]
Selection = NDArray[np.bool_]

# Polars takes the number of columns from the first line, so each block gets a heading as wide as
# the widest tag's line.
_FIELDS = [f"field {number}" for number in range(17)]
_HEADING = "\t".join(_FIELDS).encode() + b"\n"
# Tags are compared as 8-byte words. The padding keeps the last word inside the buffer.
_PADDING = b"\n" * 8


class Lines:
    """A block of whole lines, each ending in a newline."""

    def __init__(self, *pieces: bytes | memoryview) -> None:
        self._text = b"".join((_HEADING, *pieces, _PADDING))
        self._bytes = np.frombuffer(self._text, np.uint8)[: -len(_PADDING)]
        bounds = np.flatnonzero(self._bytes == ord("\n")) + 1
        self._starts, self._ends = bounds[:-1], bounds[1:]
        self._first_words = np.ndarray(len(self._bytes), "<u8", self._text, strides=1)[self._starts]

    @property
    def longest(self) -> int:
        """The bytes in the longest line, without its newline."""
        return int((self._ends - self._starts).max()) - 1

    def tagged(self, tag: bytes) -> Selection:
        """Return which lines start with `tag`, which has at most 7 bytes."""
        head = tag + b"\t"
        mask = np.uint64((1 << 8 * len(head)) - 1)
        return np.asarray(self._first_words & mask == np.uint64(int.from_bytes(head, "little")))

    def only(self, selection: Selection) -> "Lines":
        """Return the selected lines as a new block."""
        keep = np.repeat(selection, self._ends - self._starts)
        return Lines(self._bytes[len(_HEADING) :][keep].data)

    def each(self, selection: Selection) -> Iterator[bytes]:
        """Yield the selected lines, without their line endings."""
        starts, ends = self._starts[selection].tolist(), self._ends[selection].tolist()
        for start, end in zip(starts, ends, strict=True):
            yield self._text[start : end - 1].removesuffix(b"\r")

    def line(self, index: int) -> bytes:
        """Return the line at `index`."""
        return self._text[self._starts[index] : self._ends[index]]

    def split(self, columns: Columns) -> pl.DataFrame:
        """Return the lines as "tag" and `columns`. A field of the wrong type becomes null."""
        types: Columns = {"tag": pl.String, **columns}
        rows = pl.read_csv(
            self._text,
            separator="\t",
            quote_char=None,
            schema=dict.fromkeys(_FIELDS, pl.String)
            | dict(zip(_FIELDS, types.values(), strict=False)),
            ignore_errors=True,
            truncate_ragged_lines=True,
            encoding="utf8-lossy",
        )
        return rows.rename(dict(zip(_FIELDS, types, strict=False)))
