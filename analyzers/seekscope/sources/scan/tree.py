# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""From the scanner's rows, which come level by level, to the tables "files" and "extents"."""

import dataclasses
import itertools

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import OTHER_MOUNTS
from seekscope.capture.schema import SCHEMAS, ExtentFlag, FileFlag, Table, conform
from seekscope.capture.tree import depth_first_places
from seekscope.portable.inode_flags import InodeFlag
from seekscope.portable.scanner.wire import Flag, Kind, State, Tag
from seekscope.sources.scan.program import Output

_Mask = NDArray[np.bool_]
_Rows = NDArray[np.uint32]

_NAME_PIECE_BYTES = 1 << 20
_SKIPPED = {
    "files that vanished": (State.VANISHED, (Kind.FILE, Kind.DIRECTORY)),
    OTHER_MOUNTS: (State.MOUNT, (Kind.FILE, Kind.DIRECTORY)),
    "unreadable directories": (State.UNREADABLE, (Kind.DIRECTORY,)),
    "unreadable files": (State.UNREADABLE, (Kind.FILE,)),
}
_EXTENT_FLAGS = {
    Flag.UNWRITTEN: ExtentFlag.UNWRITTEN,
    Flag.SHARED: ExtentFlag.SHARED,
    Flag.ENCODED: ExtentFlag.ENCODED,
}
_FILE_FLAGS_OF_EXTENTS = {
    Flag.INLINE: FileFlag.INLINE,
    Flag.DELAYED: FileFlag.DELAYED,
    Flag.UNWRITTEN: FileFlag.PREALLOCATED,
}


@dataclasses.dataclass
class ScannedTree:
    """A scanned tree. Its files have no inode_offset or group yet."""

    files: pl.DataFrame
    extents: pl.DataFrame
    skipped: dict[str, int]
    unreadable: list[int]  # The ids of directories that could not be listed.
    mounts: list[int]  # The ids of mount points, if they were kept.
    other_devices: list[int]  # Those of `mounts` that the system does not list as mounted on.
    unmappable: bool  # Files were asked for their extents, and none answered.


def take_rows(output: Output, tag: bytes, width: int) -> Integers:
    """Remove a table from `output`, and return it with one row for each of its columns."""
    return np.frombuffer(output.tables.pop(tag), "<i8").reshape(-1, width).T


class _Entries:
    # One array for each column, in the scanner's order. They are narrow, as a tree can be large.

    def __init__(self, output: Output) -> None:
        keys, parents, inos, kinds = take_rows(output, Tag.ENTRIES, 4)
        self._keys, self.inos, self.kinds = keys.copy(), inos.copy(), kinds.astype(np.uint8)
        self.parents = self.rows_of(parents)
        self.states = np.zeros(len(keys), np.uint8)
        self.links = np.zeros(len(keys), np.uint32)  # 0 for what was not visited.
        self.sizes = np.zeros(len(keys), np.int64)
        self.flags = np.zeros(len(keys), np.uint16)

    def rows_of(self, keys: Integers) -> _Rows:
        return np.searchsorted(self._keys, keys).astype(np.uint32)

    def add_statuses(self, output: Output) -> None:
        keys, states, inos, links, sizes, sectors, attributes = take_rows(output, Tag.STATUS, 7)
        rows = self.rows_of(keys)
        self.states[rows], self.links[rows], self.sizes[rows] = states, links, sizes
        # What fstat says is newer than what readdir said.
        self.inos[rows[links > 0]] = inos[links > 0]
        failed = (states == State.UNMAPPED) | (states == State.UNREADABLE)
        self.flag(rows[failed & ((sectors > 0) | (links == 0))], FileFlag.UNMAPPED)
        self.flag(rows[attributes & InodeFlag.TOP_DIRECTORY != 0], FileFlag.TOP_DIRECTORY)
        self.flag(rows[attributes & (InodeFlag.SYNC | InodeFlag.DIRSYNC) != 0], FileFlag.SYNC)

    def flag(self, rows: _Rows | _Mask, flag: FileFlag) -> None:
        self.flags[rows] |= int(flag)

    def having(self, state: int, *kinds: int) -> _Mask:
        found: _Mask = (self.states == state) & np.isin(self.kinds, kinds)
        return found


def build_tree(output: Output, *, keep_mounts: bool = False) -> ScannedTree:
    """Build the tree, leaving out what vanished and, unless asked for, mount points."""
    entries = _Entries(output)
    entries.add_statuses(output)
    other_devices = entries.having(State.OTHER_DEVICE, Kind.DIRECTORY)
    entries.states[entries.states == State.OTHER_DEVICE] = State.MOUNT
    mounts = entries.states == State.MOUNT
    kept = (entries.states != State.VANISHED) & (~mounts | keep_mounts)
    ids, depths = _depth_first(entries.parents, kept)
    order = np.empty(int(kept.sum()), np.uint32)
    order[ids[kept]] = np.flatnonzero(kept)

    # Only the first name of an inode, in the order of the walk, keeps its extents.
    linked = order[((entries.kinds != Kind.DIRECTORY) & (entries.links != 1))[order]]
    further = linked[~pl.Series(entries.inos[linked]).is_first_distinct().to_numpy()]
    kept[further] = False
    extents = _extents(output, entries, ids, kept)
    entries.flags[further] = FileFlag.LINK

    files = pl.DataFrame(
        {
            "parent": pl.Series(ids[entries.parents[order]]).scatter(0, None),
            "name": _names(output).gather(order),
            "kind": _enum("files", "kind", entries.kinds[order]),
            "depth": depths[order],
            "ino": entries.inos[order].view(np.uint64),
            "links": entries.links[order],
            "size": entries.sizes[order],
            "flags": entries.flags[order],
        }
    ).with_columns(pl.when(pl.col("links") > 0).then(pl.col("links", "size")))
    counts = {why: int(entries.having(state, *of).sum()) for why, (state, of) in _SKIPPED.items()}
    return ScannedTree(
        conform("files", files),
        extents,
        skipped={why: count for why, count in counts.items() if count},
        unreadable=ids[entries.having(State.UNREADABLE, Kind.DIRECTORY)].tolist(),
        mounts=ids[mounts & keep_mounts].tolist(),
        other_devices=ids[other_devices & keep_mounts].tolist(),
        unmappable=extents.is_empty() and bool(entries.having(State.UNMAPPED, Kind.FILE).any()),
    )


def _names(output: Output) -> pl.Series:
    # A piece at a time: as Python objects, all the names together would be the largest table.
    names, start, pieces = output.tables.pop(Tag.NAMES), 0, []
    while start < len(names):
        end = names.rindex(0, start, start + _NAME_PIECE_BYTES)
        pieces.append(pl.Series(bytes(names[start:end]).split(b"\0"), dtype=pl.Binary))
        start = end + 1
    return pl.concat(pieces)


def _depth_first(parents: _Rows, kept: _Mask) -> tuple[_Rows, NDArray[np.uint16]]:
    """Return each entry's place in a depth-first walk, and its depth."""
    furthest_parent = np.maximum.accumulate(parents)
    bounds = [1]
    while bounds[-1] < len(parents):
        bounds.append(int(np.searchsorted(furthest_parent, np.uint32(bounds[-1]))))
    levels = [slice(start, end) for start, end in itertools.pairwise(bounds)]
    depths = np.repeat(np.arange(len(bounds), dtype=np.uint16), np.diff([0, *bounds]))
    return depth_first_places(parents, levels, kept.astype(np.uint32)), depths


def _extents(output: Output, entries: _Entries, ids: _Rows, kept: _Mask) -> pl.DataFrame:
    # Also flags the entries with what their extents tell.
    keys, logical, offset, length, bits = take_rows(output, Tag.EXTENTS, 5)
    rows, bits = entries.rows_of(keys), bits.astype(np.uint32)
    for bit, file_flag in _FILE_FLAGS_OF_EXTENTS.items():
        entries.flag(rows[bits & bit != 0], file_flag)
    entries.flag(rows[bits & (Flag.UNKNOWN | Flag.DELAYED) == Flag.UNKNOWN], FileFlag.UNMAPPED)
    covered = np.zeros_like(entries.sizes)
    np.add.at(covered, rows, np.clip(entries.sizes[rows] - logical, 0, length))
    holed = entries.having(State.MAPPED, Kind.FILE) & (covered < entries.sizes)
    entries.flag(holed, FileFlag.SPARSE)

    placed = np.flatnonzero(kept[rows] & (bits & (Flag.UNKNOWN | Flag.DELAYED | Flag.INLINE) == 0))
    placed = placed[np.argsort(ids[rows[placed]], kind="stable")]
    rows, bits = rows[placed], bits[placed]
    flags = np.zeros(len(placed), np.uint8)
    for bit, flag in _EXTENT_FLAGS.items():
        flags[bits & bit != 0] |= int(flag)
    columns = {
        "file": ids[rows],
        "role": _enum("extents", "role", (entries.kinds[rows] == Kind.DIRECTORY).astype(np.uint8)),
        "logical": logical[placed],
        "offset": offset[placed],
        "length": length[placed],
        "flags": flags,
    }
    return conform("extents", pl.DataFrame(columns))


def _enum(table: Table, column: str, codes: NDArray[np.uint8]) -> pl.Series:
    dtype = SCHEMAS[table][column]
    assert isinstance(dtype, pl.Enum)
    return dtype.categories.cast(dtype).gather(codes)
