# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The modelled disk time to create a tree, to remove it, and to update its atimes.

Each operation is a sequence of accesses to buffers, run through a cache. A buffer is read at its
first access. It is written at once or when the cache is full, depending on the mode of writing
metadata. A full cache is written in order of address, and emptied.
"""

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.capture.addresses import Integers
from seekscope.capture.schema import FileFlag, has_flag
from seekscope.disk.models import Mask
from seekscope.disk.simulator import Simulator
from seekscope.replay.engine import entry_bytes

MODES = ("normal", "sync", "async", "soft-updates")
DEFAULT_CACHE_BYTES = 64 << 20

_PAGE_BYTES = 4096  # The least that a buffer takes of the cache.
_FIRST_WINDOW = 4096  # How many accesses to examine at first, to find where the cache fills.


class _BufferKind(enum.IntEnum):
    # In the order in which soft updates let them reach the disk when a file is made.
    BITMAP = 0
    DATA = 1
    INODE = 2
    DIRECTORY = 3


class _Written(enum.IntEnum):
    NEVER = 0  # Only read.
    LATER = 1
    IF_SYNC = 2  # At once on a sync mount, else later.
    ORDERED = 3  # At once, to keep the disk consistent, unless async or soft updates say later.


class _Accesses(NamedTuple):
    offset: Integers
    length: Integers
    kind: Integers
    written: Integers
    cached: Integers  # 1 if it need not be read first.

    def select(self, rows: slice | Integers) -> "_Accesses":
        return _Accesses(*(column[rows] for column in self))


@dataclass(frozen=True)
class _Buffers:
    """Buffers of one kind, with the row of the tree that each belongs to."""

    kind: _BufferKind
    row: Integers
    offset: Integers
    length: Integers


class _Step(NamedTuple):
    buffers: _Buffers
    written: _Written
    cached: bool = False  # They are new or already read, so they need no read.


class WriteCost:
    """Prices the writes to the tree of an assessment, from a cold cache to the last flush."""

    def __init__(self, assessment: Assessment, cache_bytes: int = DEFAULT_CACHE_BYTES) -> None:
        self._filesystem = assessment.filesystem
        self._tree = assessment.tree
        self._model = assessment.model
        self._cache_bytes = cache_bytes
        self._block = assessment.filesystem.block_bytes
        self._files = assessment.tree.files.with_row_index("row")
        self._extents = assessment.capture.table("extents").rename({"file": "row"})

    def create_seconds(self) -> dict[str, float]:
        """Return the time to unpack the tree in the order of a walk, for each of MODES."""
        inodes, data = self._inodes(), self._contents()
        directories = self._contents(directories=True)
        accesses = _interleave(
            np.arange(self._files.height),
            _Step(self._bitmaps(inodes), _Written.LATER),
            _Step(inodes, _Written.ORDERED),
            _Step(self._parent_inodes(), _Written.ORDERED),
            _Step(self._bitmaps(directories), _Written.LATER),
            _Step(directories, _Written.ORDERED, cached=True),
            _Step(self._entry_blocks(), _Written.ORDERED),
            _Step(self._bitmaps(data), _Written.LATER),
            _Step(data, _Written.IF_SYNC, cached=True),
            _Step(self._inodes(pl.col("kind") == "file"), _Written.IF_SYNC),
        )
        return self._seconds(accesses, MODES)

    def remove_seconds(self) -> dict[str, float]:
        """Return the time for rm -rf, for each of MODES."""
        inodes = self._inodes()
        accesses = _interleave(
            self._removal_order(),
            _Step(self._contents(directories=True), _Written.NEVER),
            _Step(self._entry_blocks(), _Written.ORDERED),
            _Step(inodes, _Written.ORDERED),
            _Step(self._parent_inodes(), _Written.IF_SYNC),
            _Step(self._bitmaps(self._buffers(_BufferKind.DATA, self._extents)), _Written.LATER),
            _Step(self._bitmaps(inodes), _Written.LATER),
        )
        return self._seconds(accesses, MODES)

    def atime_seconds(self) -> float:
        """Return the time that writing every inode's atime adds to a read of the tree."""
        accesses = _interleave(
            np.arange(self._files.height),
            _Step(self._inodes(), _Written.LATER, cached=True),
            _Step(self._buffers(_BufferKind.DATA, self._extents), _Written.NEVER, cached=True),
        )
        return self._seconds(accesses, ("normal",))["normal"]

    def _buffers(self, kind: _BufferKind, rows: pl.DataFrame) -> _Buffers:
        known = rows.select("row", "offset", "length").drop_nulls().cast(pl.Int64)
        return _Buffers(kind, *(column.to_numpy() for column in known))

    def _inode_blocks(self, rows: pl.DataFrame) -> _Buffers:
        offset = pl.col("inode_offset") // self._block * self._block
        return self._buffers(
            _BufferKind.INODE, rows.with_columns(offset=offset, length=self._block)
        )

    def _inodes(self, wanted: pl.Expr | bool = True) -> _Buffers:
        first_name = ~has_flag(FileFlag.LINK)
        return self._inode_blocks(self._files.filter(first_name & wanted))

    def _parent_inodes(self) -> _Buffers:
        """Return the inode of each directory's parent, whose link count it changes."""
        rows = self._files.with_columns(pl.col("inode_offset").gather(pl.col("parent")))
        return self._inode_blocks(rows.filter(kind="dir"))

    def _contents(self, *, directories: bool = False) -> _Buffers:
        rows = self._extents.filter((pl.col("role") == "dir") == directories)
        return self._buffers(_BufferKind.DIRECTORY if directories else _BufferKind.DATA, rows)

    def _entry_blocks(self) -> _Buffers:
        """Return the directory block that holds each name."""
        names = self._files.slice(1).select(
            "row", "parent", at=entry_bytes(pl.col("name")).cum_sum().over("parent")
        )
        blocks = self._extents.filter(role="dir").select(
            "offset", "length", "logical", parent="row"
        )
        rows = names.sort("at").join_asof(
            blocks.drop_nulls().sort("logical"),
            left_on="at",
            right_on="logical",
            by="parent",
            check_sortedness=False,
        )
        within = pl.min_horizontal(pl.col("at") - pl.col("logical"), pl.col("length") - 1)
        within = within // self._block * self._block
        rows = rows.with_columns(
            offset=pl.col("offset") + within,
            length=pl.min_horizontal(pl.col("length") - within, self._block),
        )
        return self._buffers(_BufferKind.DIRECTORY, rows)

    def _bitmaps(self, buffers: _Buffers) -> _Buffers:
        """Return the bitmap of each buffer's group, taken to be the group's second block."""
        geometry = self._filesystem.geometry
        group_bytes = geometry.group_bytes if geometry else 8 * self._block**2
        offsets = buffers.offset // group_bytes * group_bytes + self._block
        return _Buffers(
            _BufferKind.BITMAP, buffers.row, offsets, np.full_like(offsets, self._block)
        )

    def _removal_order(self) -> Integers:
        """Return each row's place in the order of rm -rf: a directory follows its entries."""
        tree = self._tree
        return np.arange(len(tree)) + tree.sizes - 1 - tree.depths

    def _seconds(self, accesses: _Accesses, modes: tuple[str, ...]) -> dict[str, float]:
        disks = {mode: Simulator(self._model) for mode in modes}
        seconds = dict.fromkeys(modes, 0.0)
        for batch, first in _split_by_cache(accesses, self._cache_bytes):
            for mode in modes:
                rows, writes = _requests(batch, first, mode)
                prices = disks[mode].price_extents(
                    self._filesystem.addresses,
                    batch.offset[rows],
                    batch.length[rows],
                    writes=writes,
                )
                seconds[mode] += float(prices["seconds"].sum())
        return seconds


def write_cost_of(
    assessment: Assessment, cache_bytes: int = DEFAULT_CACHE_BYTES
) -> WriteCost | None:
    """Return the tree's write costs, or None if inode offsets are unknown: they dominate."""
    offsets = assessment.tree.files["inode_offset"]
    return WriteCost(assessment, cache_bytes) if offsets.count() else None


def _interleave(position: Integers, *steps: _Step) -> _Accesses:
    """Return the accesses made as each row, in order of `position`, goes through all `steps`."""
    counts = [step.buffers.row.size for step in steps]
    accesses = _Accesses(
        offset=np.concatenate([step.buffers.offset for step in steps]),
        length=np.concatenate([step.buffers.length for step in steps]),
        kind=np.repeat(np.array([step.buffers.kind for step in steps], np.int8), counts),
        written=np.repeat(np.array([step.written for step in steps], np.int8), counts),
        cached=np.repeat(np.array([step.cached for step in steps], np.int8), counts),
    )
    rows = np.concatenate([step.buffers.row for step in steps])
    return accesses.select(np.argsort(position[rows], kind="stable"))


def _split_by_cache(accesses: _Accesses, cache_bytes: int) -> Iterator[tuple[_Accesses, Integers]]:
    """Yield each batch of accesses that fills the cache, and the index of each buffer's first."""
    start, window = 0, _FIRST_WINDOW
    while start < accesses.offset.size:
        batch = accesses.select(slice(start, start + window))
        first = np.sort(np.unique(batch.offset, return_index=True)[1])
        cache_used = np.cumsum(np.maximum(batch.length[first], _PAGE_BYTES))
        fitting = max(int(np.searchsorted(cache_used, cache_bytes, side="right")), 1)
        if fitting == first.size and start + window < accesses.offset.size:
            window *= 2
            continue
        count = int(first[fitting]) if fitting < first.size else batch.offset.size
        yield batch.select(slice(count)), first[:fitting]
        start, window = start + count, count + count // 2


def _requests(batch: _Accesses, first: Integers, mode: str) -> tuple[Integers, Mask]:
    """Return the indexes of the accesses that reach the disk, in turn, and which are writes."""
    reads = first[batch.cached[first] == 0]
    least_urgent = {"sync": _Written.IF_SYNC, "normal": _Written.ORDERED}.get(mode, len(_Written))
    at_once = batch.written >= least_urgent
    later = np.flatnonzero(~at_once & (batch.written != _Written.NEVER))
    later = later[np.unique(batch.offset[later], return_index=True)[1]]
    sweeps = [later]
    if mode == "soft-updates":
        # The first sweep writes every buffer, but rolls back what may not be on the disk yet. So
        # inodes are written again once their bitmaps are safe, and entries once their inodes are.
        kinds = batch.kind[later]
        sweeps += [later[kinds == _BufferKind.INODE], later[kinds == _BufferKind.DIRECTORY]]
    immediate = np.concatenate([reads, np.flatnonzero(at_once)])
    order = np.argsort(immediate, kind="stable")
    rows = np.concatenate([immediate[order], *sweeps])
    writes = np.ones(len(rows), np.bool_)
    writes[: len(order)] = order >= len(reads)
    return rows, writes
