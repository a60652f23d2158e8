# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Keeping the parts of a long table for later passes, so that memory does not grow with it."""

import functools
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable
from typing import IO, cast

import polars as pl

from seekscope.base.arrays import is_constant
from seekscope.base.directories import work_directory
from seekscope.base.output import write_error

Fetch = Callable[[Iterable[str]], pl.DataFrame]  # Returns a part, with those of these columns.

_NARROW_TYPES = {1 << 16: pl.UInt16, 1 << 32: pl.UInt32}


class Shelf:
    """Holds parts in memory up to `room` bytes, and later ones in a temporary file.

    One thread may add parts, and any may fetch them.
    """

    def __init__(self, room: int) -> None:
        self._room: float = room

    def put(self, rows: pl.DataFrame) -> Fetch:
        """Keep `rows`, and return the function that gets them back."""
        self._room -= rows.estimated_size()
        columns = {
            column.name: column.clone if self._room >= 0 else self._store(column) for column in rows
        }
        # A frame with no columns would forget its height.
        return lambda wanted: pl.DataFrame(
            [columns[name]() for name in wanted if name in columns]
            or next(iter(columns.values()))()
        )

    def _store(self, column: pl.Series) -> Callable[[], pl.Series]:
        """Store integers as distances from their least, which is far quicker than compression."""
        if column.is_empty():
            return column.clone
        if is_constant(column):
            return functools.partial(column.gather([0]).new_from_index, 0, column.len())
        if column.dtype != pl.Int64:
            return self._write(column)
        low, high = cast(int, column.min()), cast(int, column.max())
        narrow = next((each for end, each in _NARROW_TYPES.items() if high - low < end), None)
        if narrow is None:
            return self._write(column)
        read = self._write((column - low).cast(narrow))
        return lambda: read().cast(pl.Int64) + low

    def _write(self, column: pl.Series) -> Callable[[], pl.Series]:
        is_text = column.dtype in (pl.Binary, pl.String)
        data = column.to_frame().write_ipc(None, compression="lz4" if is_text else "uncompressed")
        try:
            offset = self._file.tell()
            length = self._file.write(data.getbuffer())
            self._file.flush()
        except OSError as error:
            raise write_error(work_directory(), error) from error
        return lambda: pl.read_ipc(os.pread(self._file.fileno(), length, offset)).to_series()

    @functools.cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(dir=work_directory())  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
