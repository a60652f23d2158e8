# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `file` lines, which say what the file IDs of binary requests stand for."""

import itertools

import polars as pl

from seekscope.sources.spool.fields import MAX_PID, indexes_in, number, unescape, values_at

_SCHEMA = pl.Schema(
    {"ino": pl.UInt64, "path": pl.Binary, "writer_pid": pl.UInt32, "writer": pl.Binary}
)
_UNKNOWN = (None,) * len(_SCHEMA)
_REMEMBERED = 1 << 16  # A tracer names a file again once it has named half as many others.


class Files:
    """The files that have been named lately."""

    def __init__(self) -> None:
        self._by_id: dict[int, tuple[int, bytes | None, int | None, bytes | None]] = {}

    def read_file(
        self, identity: bytes, ino: bytes, path: bytes, pid: bytes, writer: bytes, *_: bytes
    ) -> None:
        """Read a `file` line."""
        key = number(identity)
        fields = number(ino, high=(1 << 64) - 1), unescape(path) or None
        self._by_id.pop(key, None)  # It goes to the end, among the newest.
        self._by_id[key] = (*fields, number(pid, high=MAX_PID) or None, unescape(writer) or None)

    def forget_oldest(self) -> None:
        """Bound the memory. Call it between blocks, as their lines are read before their events."""
        for key in list(itertools.islice(self._by_id, max(len(self._by_id) - _REMEMBERED, 0))):
            del self._by_id[key]

    def columns_for(self, ids: pl.Series) -> list[pl.Series]:
        """Return the columns ino, path, writer_pid and writer for the file `ids`."""
        distinct = ids.filter(ids > 0).unique()
        rows = [self._by_id.get(each, _UNKNOWN) for each in distinct]
        indexes = indexes_in(ids, distinct)
        table = pl.DataFrame(rows, _SCHEMA, orient="row")
        return [values_at(column, indexes).alias(column.name) for column in table]
