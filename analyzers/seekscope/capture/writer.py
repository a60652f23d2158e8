# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Writing a capture, a part at a time."""

import collections
import contextlib
import io
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, cast

import msgspec
import polars as pl

from seekscope.base.directories import spill_directory
from seekscope.base.output import output_file, write_error
from seekscope.capture.manifest import Manifest, manifest_document
from seekscope.capture.reader import MANIFEST_NAME, Capture, read_capture
from seekscope.capture.schema import Table, conform

PART_ROWS = 1 << 18

AddRows = Callable[[Table, pl.DataFrame], None]  # `CaptureWriter.add`, or what stands in for it.


class CaptureWriter:
    """Takes each table's rows in order, in batches of any size."""

    def __init__(self, archive: zipfile.ZipFile, *, compact: bool) -> None:
        self._archive = archive
        self._compact = compact
        self._pending: dict[Table, pl.DataFrame] = {}
        self._parts: collections.Counter[str] = collections.Counter()

    def add(self, table: Table, rows: pl.DataFrame) -> None:
        """Append `rows` to `table`. Columns left out are null."""
        if not rows.height:
            return
        rows = conform(table, rows)
        if table in self._pending:
            rows = self._pending.pop(table).vstack(rows)
        while rows.height >= PART_ROWS:
            self._write_part(table, rows.head(PART_ROWS))
            rows = rows.slice(PART_ROWS)
        if rows.height:
            self._pending[table] = rows

    def _write_part(self, table: Table, rows: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        rows.write_parquet(
            buffer,
            compression="zstd" if self._compact else "lz4",
            compression_level=1 if self._compact else None,
            statistics=False,
            row_group_size=PART_ROWS,
        )
        self._archive.writestr(f"{table}/{self._parts[table]:08d}.parquet", buffer.getbuffer())
        self._parts[table] += 1

    def _finish(self, manifest: Manifest) -> None:
        for table, rows in self._pending.items():
            self._write_part(table, rows)
        text = msgspec.json.encode(manifest_document(manifest) | {"parts": self._parts})
        self._archive.writestr(MANIFEST_NAME, msgspec.json.format(text), zipfile.ZIP_DEFLATED)


# Adds rows to the writer, then returns the manifest, which is only complete by then.
Producer = Callable[[CaptureWriter], Manifest]


def _write(file: BinaryIO, produce: Producer, *, compact: bool) -> Manifest:
    with zipfile.ZipFile(file, "w") as archive:
        writer = CaptureWriter(archive, compact=compact)
        manifest = produce(writer)
        writer._finish(manifest)
    return manifest


def write_capture(path: Path, produce: Producer, *, force: bool = False) -> Manifest:
    """Write what `produce` gives to `path`, readable by its owner alone."""
    with output_file(path, force=force, private=True) as file:
        return _write(file, produce, compact=True)


def save_capture(capture: Capture, path: Path, *, force: bool = False) -> None:
    """Write a capture that is already open to `path`."""

    def copy(writer: CaptureWriter) -> Manifest:
        for table in capture.tables:
            for part in capture.parts(table):
                writer.add(table, part)
        return capture.manifest

    write_capture(path, copy, force=force)


def temporary_capture(produce: Producer, name: str) -> Capture:
    """Return what `produce` gives, as a capture in a temporary file that goes when it closes."""
    with _closed_on_error(cast(BinaryIO, tempfile.TemporaryFile(dir=spill_directory()))) as file:
        _write(file, produce, compact=False)
        return read_capture(file, name)


@contextlib.contextmanager
def _closed_on_error(file: BinaryIO) -> Iterator[BinaryIO]:
    try:
        yield file
    except BaseException as error:
        with contextlib.suppress(OSError):
            file.close()
        if isinstance(error, OSError) and error.filename is None:
            raise write_error(spill_directory(), error) from error
        raise
