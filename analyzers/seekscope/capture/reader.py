# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Opening a capture and getting its tables."""

import functools
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, Self

import msgspec
import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.limits import MAX_PART_BYTES, MAX_SECTOR
from seekscope.base.streams import open_file
from seekscope.base.units import SECTOR
from seekscope.capture.manifest import FORMAT, Manifest
from seekscope.capture.notices import Notice
from seekscope.capture.schema import SCHEMAS, Table, conform, empty, with_completions

MANIFEST_NAME = "manifest.json"

_MAX_MANIFEST_BYTES = 64 << 20
# No row of any table is narrower than 16 bytes once decompressed, and few are wider than 128.
_MAX_PART_ROWS = MAX_PART_BYTES // 128
# Within these, sums of addresses stay inside 64 bits.
_LARGEST = {"sector": MAX_SECTOR} | dict.fromkeys(
    ("offset", "length", "inode_offset"), MAX_SECTOR * SECTOR
)
_PART_NAME = re.compile(r"([a-z]+)/\d+\.parquet")
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError,
    RuntimeError, OverflowError, msgspec.MsgspecError,
    pl.exceptions.PolarsError, pl.exceptions.PanicException,
)  # fmt: skip

_Part = Callable[[Sequence[str] | None], pl.DataFrame]
Choose = Callable[[pl.DataFrame], pl.DataFrame]  # Returns some of the rows of a table.


class Capture:
    """A manifest and its tables. Use it in a `with` block to close its file promptly."""

    def __init__(
        self,
        manifest: Manifest,
        parts: Mapping[Table, Sequence[_Part]],
        name: str,
        file: BinaryIO | None = None,
    ) -> None:
        self.manifest = manifest
        self.name = name  # What reports call it; safe to print.
        self._parts = parts
        self._file = file

    @classmethod
    def from_tables(
        cls, manifest: Manifest, tables: Mapping[Table, pl.DataFrame], name: str = "capture"
    ) -> Self:
        """Make a capture of tables that are already in memory."""
        parts = {
            table: [functools.partial(conform, table, rows)]
            for table, rows in tables.items()
            if rows.height
        }
        return cls(manifest, parts, name)

    @property
    def tables(self) -> list[Table]:
        """The tables that have rows."""
        return [table for table in SCHEMAS if self._parts.get(table)]

    def parts(self, table: Table, columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        """Yield `table` in order, a part at a time, so that memory does not grow with it."""
        if table not in SCHEMAS:
            raise SeekscopeError(f"no table {table!r}", f"Tables: {', '.join(SCHEMAS)}.")
        if self._file and self._file.closed:
            raise SeekscopeError(f"{self.name} is closed", "Read it inside its `with` block.")
        wanted = list(dict.fromkeys(columns or SCHEMAS[table]))
        if unknown := [name for name in wanted if name not in SCHEMAS[table]]:
            raise SeekscopeError(
                f"table {table} has no column {unknown[0]!r}",
                f"Columns: {', '.join(SCHEMAS[table])}.",
            )
        stalled = table == "io" and "stalls" in self.tables and {"latency", "flags"} & set(wanted)
        if not stalled:
            yield from (part(wanted) for part in self._parts.get(table, ()))
            return
        stalls = self.table("stalls").sort("time")
        for part in self._parts.get(table, ()):
            rows = part(list(dict.fromkeys([*wanted, *stalls.columns])))
            yield (with_completions(rows, stalls) if stalls.height else rows).select(wanted)

    def table(self, table: Table, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """Return the whole of `table`."""
        parts = list(self.parts(table, columns))
        rows = pl.concat(parts) if parts else conform(table, empty(table), columns)
        linked = table == "files" and "parent" in rows.columns
        if linked and not _parents_come_first(rows["parent"]):
            raise _damaged(self.name, ValueError("a file's parent is not in the tree above it"))
        return rows

    def view(self, manifest: Manifest, name: str, choose: Mapping[Table, Choose]) -> "Capture":
        """Return a capture of the rows that `choose` keeps of each table. Other tables are empty.

        It reads from this one, and so is valid until this one is closed.
        """

        def read(part: _Part, keep: Choose, columns: Sequence[str] | None) -> pl.DataFrame:
            rows = keep(part(None))
            return rows.select(columns) if columns else rows

        parts = {
            table: [functools.partial(read, part, keep) for part in self._parts.get(table, ())]
            for table, keep in choose.items()
        }
        return Capture(manifest, parts, name)

    def row_count(self, table: Table) -> int:
        """Return how many rows `table` has."""
        return sum(part.height for part in self.parts(table, list(SCHEMAS[table])[:1]))

    def close(self) -> None:
        """Close the file behind the capture."""
        if self._file:
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _parents_come_first(parents: pl.Series) -> bool:
    rows = pl.int_range(len(parents), eager=True)
    return bool((parents < rows.clip(lower_bound=1)).all())


def open_capture(path: Path) -> Capture:
    """Open the *.seek file at `path`."""
    return read_capture(open_file(path), printable(path))


def read_capture(file: BinaryIO, name: str) -> Capture:
    """Open the capture in a seekable `file`, which then belongs to the capture."""
    try:
        archive = zipfile.ZipFile(file)
        manifest, counts = _read_manifest(archive, name)
        parts: dict[Table, list[_Part]] = {
            table: [
                functools.partial(_read_part, archive, name, table, member)
                for member in _members(archive, table, counts.get(table, 0))
            ]
            for table in SCHEMAS
        }
    except BaseException as error:
        file.close()
        if isinstance(error, _DAMAGE):
            raise _damaged(name, error) from error
        raise
    return Capture(manifest, parts, name, file)


class _Envelope(msgspec.Struct):
    format: int
    parts: dict[str, int] = {}
    warnings: list[str] = []


def _read_manifest(archive: zipfile.ZipFile, name: str) -> tuple[Manifest, dict[str, int]]:
    if MANIFEST_NAME not in archive.namelist():
        raise SeekscopeError(f"{name} is a zip file, but not a capture: it has no {MANIFEST_NAME}")
    text = _read_member(archive, archive.getinfo(MANIFEST_NAME), _MAX_MANIFEST_BYTES)
    envelope = msgspec.json.decode(text, type=_Envelope)
    if envelope.format > FORMAT:
        raise SeekscopeError(
            f"{name} has capture format {envelope.format}, and this release reads up to {FORMAT}",
            "Upgrade seekscope.",
        )
    manifest = msgspec.json.decode(text, type=Manifest)
    manifest.notices = manifest.notices or [Notice.of_warning(each) for each in envelope.warnings]
    return manifest, envelope.parts


def _members(archive: zipfile.ZipFile, table: Table, expected: int) -> list[zipfile.ZipInfo]:
    members = [
        member
        for member in archive.infolist()
        if (match := _PART_NAME.fullmatch(member.filename)) and match[1] == table
    ]
    if len(members) != expected:
        raise ValueError(f"table {table} has {len(members)} of its {expected} parts")
    return sorted(members, key=lambda member: member.filename)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, limit: int) -> bytes:
    if member.file_size > limit:
        raise ValueError(f"{member.filename} expands to more than the limit of {limit >> 20} MiB")
    with archive.open(member) as stream:
        return stream.read(limit + 1)


def _read_part(
    archive: zipfile.ZipFile,
    name: str,
    table: Table,
    member: zipfile.ZipInfo,
    columns: Sequence[str] | None,
) -> pl.DataFrame:
    try:
        stored = pl.scan_parquet(_read_member(archive, member, MAX_PART_BYTES))
        if stored.select(pl.len()).collect().item() > _MAX_PART_ROWS:
            raise ValueError(f"{member.filename} expands to more than the limit of 1 GiB")
        present = stored.collect_schema().names()
        wanted = [column for column in columns or present if column in present]
        rows = conform(table, stored.select(wanted or present[:1]).collect(), columns)
        for column, largest in _LARGEST.items():
            if column in rows.columns and not rows[column].is_between(0, largest).all():
                raise ValueError(f"{member.filename} has an impossible {column}")
        return rows
    except _DAMAGE as error:
        raise _damaged(name, error) from error


def _damaged(name: str, error: BaseException) -> SeekscopeError:
    reason = printable(str(error).partition("\n")[0][:200])
    return SeekscopeError(
        f"{name} is a damaged capture ({reason})",
        "Copy it again from where it was made, or use its .spool file if that is still there.",
    )
