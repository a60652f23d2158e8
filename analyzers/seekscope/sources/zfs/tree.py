# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Listing a ZFS tree a level at a time, in the form in which the scanner lists any other."""

import itertools
from array import array
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.limits import MAX_DEPTH
from seekscope.capture.schema import conform, empty
from seekscope.portable.scanner.wire import (
    WORDS_PER_ROW,
    EntryKind,
    FiemapFlag,
    Tag,
    VisitState,
    pack,
)
from seekscope.sources.scan.nodes import on_the_way
from seekscope.sources.scan.program import Progress, ScannerOutput
from seekscope.sources.zfs.zdb import (
    Block,
    DirectoryEntry,
    Header,
    read_gangs,
    read_objects,
    run_zdb,
)

_OBJECTS_AT_ONCE = 8192  # Their numbers must fit on a command line.
_GANGS_AT_ONCE = 2048
_DNODE_BYTES = 512
_COLUMNS = WORDS_PER_ROW[Tag.EXTENTS]
_KINDS = {
    b"Regular File": EntryKind.FILE,
    b"Directory": EntryKind.DIRECTORY,
    b"Symbolic Link": EntryKind.SYMLINK,
}
_STORED = FiemapFlag.ENCODED | FiemapFlag.STORED_LENGTH


class Dataset:
    """A dataset, as it was when its pool last synced. `last_snapshot` is a transaction group."""

    def __init__(self, name: str, host: str | None, last_snapshot: int, sector_bytes: int) -> None:
        self.pool = name.partition("/")[0].partition("@")[0]
        self._name = name if name != self.pool else f"{name}/"  # Else zdb shows the pool's own.
        self.host = host
        self.last_snapshot = last_snapshot
        self.sector_bytes = sector_bytes

    def objects(self, inos: Sequence[int]) -> Iterator[Header | DirectoryEntry | Block]:
        """Yield the headers, entries and blocks of these objects."""
        return read_objects(run_zdb(["-ddddd", "-bbbbbb", self._name, *map(str, inos)], self.host))


class _Extents:
    """Rows of Tag.EXTENTS. Blocks that lie end to end are joined, which keeps them few."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._words = array("q")
        self._gangs: list[tuple[int, int, int, Block]] = []  # Its row, key and flags too.
        self._birth = 0  # That of the last block of data.

    def add(self, key: int, block: Block, flags: int) -> None:
        words = self._words
        if block.offset is None:
            words.extend((key, block.logical, 0, 0, FiemapFlag.INLINE | flags))
            return
        last_key, _, last_offset, last_length, last_flags = words[-_COLUMNS:] or (-1, 0, 0, 0, 0)
        if block.level:
            flags |= FiemapFlag.INDIRECT
        if block.birth <= self._dataset.last_snapshot:
            flags |= FiemapFlag.SHARED
        follows_data = last_key == key and not block.level and block.logical > 0
        older = FiemapFlag.OLDER if follows_data and block.birth < self._birth else 0
        self._birth = self._birth if block.level else block.birth
        touches_last = (last_key, last_offset + last_length) == (key, block.offset)
        if block.is_gang:
            self._gangs.append((len(words) // _COLUMNS, key, flags, block))
            words.extend(self._row(key, block, flags))
        elif touches_last and last_flags & ~FiemapFlag.OLDER == flags:
            words[-2] = last_length + block.length
        else:
            words.extend(self._row(key, block, flags | older))

    def _row(self, key: int, block: Block, flags: int) -> tuple[int, ...]:
        if block.is_gang:  # Its pointer has the length of all its members too.
            header = self._dataset.sector_bytes
            return key, block.logical, block.offset or 0, header, flags | FiemapFlag.INDIRECT
        return key, block.logical, block.offset or 0, block.length, flags

    def rows(self) -> bytes:
        """Return them, with the members of each gang after its header."""
        after, members, gangs, dataset = [], [], self._gangs, self._dataset
        while gangs:
            batch, gangs = gangs[:_GANGS_AT_ONCE], gangs[_GANGS_AT_ONCE:]
            headers = [gang[-1] for gang in batch]
            found = read_gangs(dataset.pool, headers, dataset.sector_bytes, dataset.host)
            for (row, key, flags, _), blocks in zip(batch, found, strict=False):
                for block in blocks:
                    after.append(row + 1)
                    members.append(self._row(key, block, flags))
                    gangs += [(row, key, flags, block)] * block.is_gang
        rows = np.frombuffer(self._words, np.int64).reshape(-1, _COLUMNS)
        added = np.array(members, np.int64).reshape(-1, _COLUMNS)
        return np.insert(rows, after, added, axis=0).astype("<i8").tobytes()


def list_dataset(
    dataset: Dataset, root: int, only: int | None, progress: Progress | None
) -> ScannerOutput:
    """Return the tree below the directory `root`, or one with `only` the file with that inode."""
    output = ScannerOutput(
        {tag: bytearray() for tag in (Tag.NAMES, *WORDS_PER_ROW)}, {"only_file": bool(only)}
    )
    extents, keys = _Extents(dataset), itertools.count()

    def add_entry(parent: int, entry: DirectoryEntry) -> tuple[int, int]:
        key = next(keys)
        output.tables[Tag.ENTRIES] += pack(
            (key, parent, entry.ino, _KINDS.get(entry.type, EntryKind.OTHER))
        )
        output.tables[Tag.NAMES] += entry.name + b"\0"
        return entry.ino, key

    level, done = [add_entry(0, DirectoryEntry(b"", root, b"Directory"))], 0
    for _ in range(MAX_DEPTH + 2):
        below: list[tuple[int, int]] = []
        level.sort()
        for start in range(0, len(level), _OBJECTS_AT_ONCE):
            for key, entry in _visit(
                dataset, level[start : start + _OBJECTS_AT_ONCE], output, extents
            ):
                if not only or (entry.ino == only and not below):
                    below.append(add_entry(key, entry))
            if progress:
                progress(done + start, None)
        level, done = below, done + len(level)
        if not level:
            output.tables[Tag.EXTENTS] += extents.rows()
            return output
    raise SeekscopeError(
        f"the tree is deeper than the limit of {MAX_DEPTH:,} levels", "Scan a part of it."
    )


def _visit(
    dataset: Dataset, batch: list[tuple[int, int]], output: ScannerOutput, extents: _Extents
) -> Iterator[tuple[int, DirectoryEntry]]:
    """Add the status and extents of each (inode, key). Yield the entries, with those keys."""
    names: dict[int, list[int]] = {}
    for ino, key in batch:
        names.setdefault(ino, []).append(key)
    headers: dict[int, Header] = {}
    header = Header(0, has_holes=False)
    for item in dataset.objects(list(names)):
        if isinstance(item, Header):
            header = headers[item.ino] = item
        elif isinstance(item, DirectoryEntry):
            yield names[header.ino][0], item
        else:
            # Extents with no STORED_LENGTH that fall short of a file's size mark it as sparse.
            flags = FiemapFlag.ENCODED if header.has_holes else _STORED
            for key in names[header.ino]:
                extents.add(key, item, flags)
    for ino, key in batch:
        found = headers.get(ino)
        state = VisitState.MAPPED if found and found.mode else VisitState.VANISHED
        status = (found.links, found.size) if found else (0, 0)
        output.tables[Tag.STATUS] += pack((key, state, ino, *status, 0, 0))


def dnode_blocks(dataset: Dataset, files: pl.DataFrame) -> pl.DataFrame:
    """Return the table "nodes": the block with each file's dnode, and those on the way."""
    found = (
        (block.level, block.logical, block.offset, block.length)
        for block in dataset.objects([0])
        if isinstance(block, Block) and block.offset is not None
    )
    blocks = pl.DataFrame(
        found, dict.fromkeys(["level", "position", "offset", "length"], pl.Int64), orient="row"
    )
    position = pl.col("ino").cast(pl.Int64) * _DNODE_BYTES
    ranges = files.with_row_index("file").select("file", first=position, last=position)
    nodes = (
        conform("nodes", rows.with_columns(role=pl.lit("inodes")))
        for rows in on_the_way(blocks, ranges)
    )
    return pl.concat([empty("nodes"), *nodes]).sort("file", maintain_order=True)
