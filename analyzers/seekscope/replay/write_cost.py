# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The modelled disk time to create a laid-out tree, to remove it, and to update its atimes.

Each is a list of the buffers that it touches, in order, run through a cache. A buffer is read at
its first touch, and written at once or when the cache is full, as the way of writing metadata has
it. A full cache is written in order of address, and emptied.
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
from seekscope.disk.simulator import Simulator
from seekscope.replay.engine import entry_bytes

MODES = ("normal", "sync", "async", "soft-updates")
DEFAULT_CACHE_BYTES = 64 << 20

_PAGE_BYTES = 4096  # The least that a buffer takes of the cache.
_FIRST_WINDOW = 4096


class _Buffer(enum.IntEnum):
    # In the order in which soft updates let them reach the disk when a file is made.
    BITMAP = 0
    DATA = 1
    INODE = 2
    DIRECTORY = 3


class _When(enum.IntEnum):
    NEVER = 0  # Only read.
    LATER = 1
    IF_SYNC = 2  # At once on a sync mount, else later.
    ORDERED = 3  # At once, to keep the disk consistent, unless async or soft updates say later.


class _Touches(NamedTuple):
    offset: Integers
    length: Integers
    buffer: Integers
    when: Integers
    new: Integers  # 1 if it need not be read first.

    def select(self, rows: slice | Integers) -> "_Touches":
        return _Touches(*(column[rows] for column in self))


@dataclass(frozen=True)
class _Places:
    # One kind of buffer, with the row of the tree that each belongs to.
    buffer: _Buffer
    row: Integers
    offset: Integers
    length: Integers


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
        """The time to unpack the tree in the order of a walk, for each of MODES."""
        inodes, data = self._inodes(), self._contents()
        directories = self._contents(directories=True)
        touches = _in_turn(
            np.arange(self._files.height),
            (self._bitmaps(inodes), _When.LATER, False),
            (inodes, _When.ORDERED, False),
            (self._parent_inodes(), _When.ORDERED, False),
            (self._bitmaps(directories), _When.LATER, False),
            (directories, _When.ORDERED, True),
            (self._entries(), _When.ORDERED, False),
            (self._bitmaps(data), _When.LATER, False),
            (data, _When.IF_SYNC, True),
            (self._inodes(pl.col("kind") == "file"), _When.IF_SYNC, False),
        )
        return self._seconds(touches, MODES)

    def remove_seconds(self) -> dict[str, float]:
        """The time for rm -rf, for each of MODES."""
        inodes = self._inodes()
        touches = _in_turn(
            self._removal_turns(),
            (self._contents(directories=True), _When.NEVER, False),
            (self._entries(), _When.ORDERED, False),
            (inodes, _When.ORDERED, False),
            (self._parent_inodes(), _When.IF_SYNC, False),
            (self._bitmaps(self._places(_Buffer.DATA, self._extents)), _When.LATER, False),
            (self._bitmaps(inodes), _When.LATER, False),
        )
        return self._seconds(touches, MODES)

    def atime_seconds(self) -> float:
        """What writing every inode's access time adds to a read of the tree."""
        touches = _in_turn(
            np.arange(self._files.height),
            (self._inodes(), _When.LATER, True),
            (self._places(_Buffer.DATA, self._extents), _When.NEVER, True),
        )
        return self._seconds(touches, ("normal",))["normal"]

    def _places(self, buffer: _Buffer, rows: pl.DataFrame) -> _Places:
        known = rows.select("row", "offset", "length").drop_nulls().cast(pl.Int64)
        return _Places(buffer, *(column.to_numpy() for column in known))

    def _inode_blocks(self, rows: pl.DataFrame) -> _Places:
        offset = pl.col("inode_offset") // self._block * self._block
        return self._places(_Buffer.INODE, rows.with_columns(offset=offset, length=self._block))

    def _inodes(self, wanted: pl.Expr | bool = True) -> _Places:
        first_name = ~has_flag(FileFlag.LINK)
        return self._inode_blocks(self._files.filter(first_name & wanted))

    def _parent_inodes(self) -> _Places:
        # A directory counts among its parent's links.
        rows = self._files.with_columns(pl.col("inode_offset").gather(pl.col("parent")))
        return self._inode_blocks(rows.filter(kind="dir"))

    def _contents(self, *, directories: bool = False) -> _Places:
        rows = self._extents.filter((pl.col("role") == "dir") == directories)
        return self._places(_Buffer.DIRECTORY if directories else _Buffer.DATA, rows)

    def _entries(self) -> _Places:
        # The block of its parent that holds each name.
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
        return self._places(_Buffer.DIRECTORY, rows)

    def _bitmaps(self, places: _Places) -> _Places:
        geometry = self._filesystem.geometry
        group_bytes = geometry.group_bytes if geometry else 8 * self._block**2
        offsets = places.offset // group_bytes * group_bytes + self._block
        return _Places(_Buffer.BITMAP, places.row, offsets, np.full_like(offsets, self._block))

    def _removal_turns(self) -> Integers:
        """Return each row's place in the order of rm -rf: a directory follows its entries."""
        tree = self._tree
        return np.arange(len(tree)) + tree.sizes - 1 - tree.depths

    def _seconds(self, touches: _Touches, modes: tuple[str, ...]) -> dict[str, float]:
        disks = {mode: Simulator(self._model) for mode in modes}
        seconds = dict.fromkeys(modes, 0.0)
        for held, first in _cachefuls(touches, self._cache_bytes):
            for mode in modes:
                rows = _requests(held, first, mode)
                prices = disks[mode].price_extents(
                    self._filesystem.addresses, held.offset[rows], held.length[rows]
                )
                seconds[mode] += float(prices["seconds"].sum())
        return seconds


def write_cost_of(
    assessment: Assessment, cache_bytes: int = DEFAULT_CACHE_BYTES
) -> WriteCost | None:
    """None where the places of inodes are unknown, as most of the cost is theirs."""
    places = assessment.tree.files["inode_offset"]
    return WriteCost(assessment, cache_bytes) if places.count() else None


def _in_turn(turns: Integers, *steps: tuple[_Places, _When, bool]) -> _Touches:
    # Each row of the tree takes its turn, in which it goes through all the steps.
    counts = [places.row.size for places, _, _ in steps]
    touches = _Touches(
        np.concatenate([places.offset for places, _, _ in steps]),
        np.concatenate([places.length for places, _, _ in steps]),
        np.repeat(np.array([places.buffer for places, _, _ in steps], np.int8), counts),
        np.repeat(np.array([when for _, when, _ in steps], np.int8), counts),
        np.repeat(np.array([new for _, _, new in steps], np.int8), counts),
    )
    rows = np.concatenate([places.row for places, _, _ in steps])
    return touches.select(np.argsort(turns[rows], kind="stable"))


def _cachefuls(touches: _Touches, cache_bytes: int) -> Iterator[tuple[_Touches, Integers]]:
    # Yields as many touches as the cache holds, and the place of each buffer's first among them.
    start, window = 0, _FIRST_WINDOW
    while start < touches.offset.size:
        held = touches.select(slice(start, start + window))
        first = np.sort(np.unique(held.offset, return_index=True)[1])
        taken = np.cumsum(np.maximum(held.length[first], _PAGE_BYTES))
        fitting = max(int(np.searchsorted(taken, cache_bytes, side="right")), 1)
        if fitting == first.size and start + window < touches.offset.size:
            window *= 2
            continue
        count = int(first[fitting]) if fitting < first.size else held.offset.size
        yield held.select(slice(count)), first[:fitting]
        start, window = start + count, count + count // 2


def _requests(held: _Touches, first: Integers, mode: str) -> Integers:
    # The touches that go to the disk, in the order in which they do.
    reads = first[held.new[first] == 0]
    least_urgent = {"sync": _When.IF_SYNC, "normal": _When.ORDERED}.get(mode, len(_When))
    at_once = held.when >= least_urgent
    later = np.flatnonzero(~at_once & (held.when != _When.NEVER))
    later = later[np.unique(held.offset[later], return_index=True)[1]]
    sweeps = [later]
    if mode == "soft-updates":
        # The first sweep writes every buffer, but rolls back what may not be on the disk yet. So
        # inodes are written again once their bitmaps are safe, and entries once their inodes are.
        buffers = held.buffer[later]
        sweeps += [later[buffers == _Buffer.INODE], later[buffers == _Buffer.DIRECTORY]]
    inline = np.sort(np.concatenate([reads, np.flatnonzero(at_once)]), kind="stable")
    return np.concatenate([inline, *sweeps])
