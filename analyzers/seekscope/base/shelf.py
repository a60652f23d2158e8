# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Keeping the parts of a long table for later passes, so that memory does not grow with it."""

import contextlib
import functools
import os
import tempfile
import weakref
from collections.abc import Callable, Collection
from typing import BinaryIO, cast

import polars as pl

from seekscope.base.arrays import is_constant
from seekscope.base.directories import spill_directory
from seekscope.base.output import write_error

Fetch = Callable[[Collection[str]], pl.DataFrame]  # Returns the named columns that a part has.
_Column = Callable[[], pl.Series]

_NARROW_TYPES = {1 << 16: pl.UInt16, 1 << 32: pl.UInt32}  # By how many values they hold.


class Shelf:
    """Holds parts in memory up to `room` bytes, and later ones in a temporary file.

    One thread may add parts, and any may fetch them.
    """

    def __init__(self, room: int) -> None:
        self.file: BinaryIO | None = None  # Close it to free its space before the shelf goes.
        self._room: float = room

    def put(self, rows: pl.DataFrame) -> Fetch:
        """Keep `rows`, and return the function that gets them back."""
        self._room -= rows.estimated_size()
        fits = self._room >= 0
        columns = {column.name: column.clone if fits else self._store(column) for column in rows}
        return lambda wanted: pl.DataFrame(
            [get() for name, get in columns.items() if name in wanted]
        )

    def _store(self, column: pl.Series) -> _Column:
        """Keep `column` out of memory, in fewer bytes where that costs little time."""
        if column.is_empty():
            return column.clone
        if is_constant(column):
            return functools.partial(column.gather([0]).new_from_index, 0, column.len())
        if column.dtype != pl.Int64:
            return self._write(column)
        low, high = cast(int, column.min()), cast(int, column.max())
        narrow = next((each for count, each in _NARROW_TYPES.items() if high - low < count), None)
        if narrow is None:
            return self._write(column)
        distances = self._write((column - low).cast(narrow))
        return lambda: distances().cast(pl.Int64) + low

    def _write(self, column: pl.Series) -> _Column:
        is_text = column.dtype in (pl.Binary, pl.String)
        data = column.to_frame().write_ipc(None, compression="lz4" if is_text else "uncompressed")
        try:
            file = self.file = self.file or self._open()
            offset, length = file.tell(), file.write(data.getbuffer())
            file.flush()
        except OSError as error:
            raise write_error(spill_directory(), error) from error
        return functools.partial(self._read, offset, length)

    def _read(self, offset: int, length: int) -> pl.Series:
        assert self.file
        return pl.read_ipc(os.pread(self.file.fileno(), length, offset)).to_series()

    def _open(self) -> BinaryIO:
        file = cast(BinaryIO, tempfile.TemporaryFile(dir=spill_directory()))  # noqa: SIM115
        weakref.finalize(self, _close, file)
        return file


def _close(file: BinaryIO) -> None:
    with contextlib.suppress(OSError):  # It tries a failed write again.
        file.close()
