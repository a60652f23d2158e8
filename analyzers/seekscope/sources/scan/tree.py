# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning the scanner's rows, which come level by level, into the tables "files" and "extents"."""

import dataclasses
import itertools

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.base.units import SECTOR
from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import OTHER_MOUNTS, UNREADABLE_DIRECTORIES
from seekscope.capture.schema import EXTENT_ROLE, SCHEMAS, ExtentFlag, FileFlag, Table, conform
from seekscope.capture.tree import depth_first_places
from seekscope.portable.inode_flags import InodeFlag
from seekscope.portable.scanner.wire import EntryKind, FiemapFlag, Tag, VisitState
from seekscope.sources.scan.program import ScannerOutput

LEASED_FILES = "leased files"  # A key of `Manifest.skipped`.

_Mask = NDArray[np.bool_]
_Rows = NDArray[np.uint32]

_NAME_PIECE_BYTES = 1 << 20
_ROLE_CODES = {role: code for code, role in enumerate(EXTENT_ROLE.categories)}
_SKIPPED = {
    "files that vanished": (VisitState.VANISHED, (EntryKind.FILE, EntryKind.DIRECTORY)),
    OTHER_MOUNTS: (VisitState.MOUNT, (EntryKind.FILE, EntryKind.DIRECTORY)),
    UNREADABLE_DIRECTORIES: (VisitState.UNREADABLE, (EntryKind.DIRECTORY,)),
    "unreadable files": (VisitState.UNREADABLE, (EntryKind.FILE,)),
    LEASED_FILES: (VisitState.LEASED, (EntryKind.FILE,)),
}
_EXTENT_FLAGS = {
    FiemapFlag.UNWRITTEN: ExtentFlag.UNWRITTEN,
    FiemapFlag.SHARED: ExtentFlag.SHARED,
    FiemapFlag.ENCODED: ExtentFlag.ENCODED,
    FiemapFlag.OLDER: ExtentFlag.OLDER,
}
_NO_ADDRESS = FiemapFlag.UNKNOWN | FiemapFlag.DELAYED | FiemapFlag.INLINE
_FILE_FLAGS_OF_EXTENTS = {
    FiemapFlag.INLINE: FileFlag.INLINE,
    FiemapFlag.DELAYED: FileFlag.DELAYED,
    FiemapFlag.UNWRITTEN: FileFlag.PREALLOCATED,
}


@dataclasses.dataclass
class ScannedTree:
    """A scanned tree. Its files have no inode_offset or group yet."""

    files: pl.DataFrame
    extents: pl.DataFrame
    skipped: dict[str, int]
    unreadable: list[int]  # The ids of directories that could not be listed.
    mounts: list[int]  # The ids of mount points, if they were kept.
    hides_blocks: NDArray[np.bool_]  # By id: it has more blocks than its extents account for.
    unmappable: bool  # Files were asked for their extents, and none answered.


class _Entries:
    """A NumPy array for each column, in the scanner's order. Small types keep memory down."""

    def __init__(self, output: ScannerOutput) -> None:
        keys, parents, inos, kinds = output.take_columns(Tag.ENTRIES)
        self._keys, self.inos, self.kinds = keys.copy(), inos.copy(), kinds.astype(np.uint8)
        self.parents = self.rows_of(parents)
        self.states = np.zeros(len(keys), np.uint8)
        self.links = np.zeros(len(keys), np.uint32)  # 0 for what was not visited.
        self.sizes = np.zeros(len(keys), np.int64)
        self.flags = np.zeros(len(keys), np.uint16)
        self.unseen_bytes = np.zeros(len(keys), np.int64)  # Allocated, and in no known extent.

    def rows_of(self, keys: Integers) -> _Rows:
        return np.searchsorted(self._keys, keys).astype(np.uint32)

    def add_statuses(self, output: ScannerOutput) -> None:
        keys, states, inos, links, sizes, sectors, attributes = output.take_columns(Tag.STATUS)
        rows = self.rows_of(keys)
        self.states[rows], self.links[rows], self.sizes[rows] = states, links, sizes
        self.unseen_bytes[rows] = sectors * SECTOR * (states == VisitState.MAPPED)
        # What fstat says is newer than what readdir said.
        self.inos[rows[links > 0]] = inos[links > 0]
        # A file with no blocks has nothing to map. 0 links means that even stat failed.
        failed = np.isin(states, (VisitState.UNMAPPED, VisitState.UNREADABLE, VisitState.LEASED))
        self.flag(rows[failed & ((sectors > 0) | (links == 0))], FileFlag.UNMAPPED)
        self.flag(rows[attributes & InodeFlag.TOP_DIRECTORY != 0], FileFlag.TOP_DIRECTORY)
        self.flag(rows[attributes & (InodeFlag.SYNC | InodeFlag.DIRSYNC) != 0], FileFlag.SYNC)

    def subvolumes(self, output: ScannerOutput) -> Integers:
        """Return each entry's subvolume, or zeros if the file system has none."""
        keys, ids = output.take_columns(Tag.SUBVOLUMES)
        if "subvolume" not in output.facts:
            return np.broadcast_to(np.int64(0), len(self.parents))
        found = np.zeros(len(self.parents), np.int64)
        found[0], found[self.rows_of(keys)] = output.facts["subvolume"], ids
        ancestors = np.where(found > 0, np.arange(len(found)), self.parents)
        while not found[ancestors].all():  # Each round goes twice as far up.
            ancestors = ancestors[ancestors]
        return found[ancestors]

    def flag(self, rows: _Rows | _Mask, flag: FileFlag) -> None:
        self.flags[rows] |= int(flag)

    def having(self, state: int, *kinds: int) -> _Mask:
        found: _Mask = (self.states == state) & np.isin(self.kinds, kinds)
        return found


def build_tree(output: ScannerOutput, *, keep_mounts: bool = False) -> ScannedTree:
    """Build the tree, leaving out what vanished and, unless asked for, mount points."""
    entries = _Entries(output)
    entries.add_statuses(output)
    subvolumes = entries.subvolumes(output)
    entries.states[entries.states == VisitState.OTHER_DEVICE] = VisitState.MOUNT
    mounts = entries.states == VisitState.MOUNT
    kept = (entries.states != VisitState.VANISHED) & (~mounts | keep_mounts)
    ids, depths = _depth_first(entries.parents, kept)
    order = np.empty(int(kept.sum()), np.uint32)  # The scanner's row for each id.
    order[ids[kept]] = np.flatnonzero(kept)

    # Only the first name of an inode, in the order of the walk, keeps its extents.
    linked = order[((entries.kinds != EntryKind.DIRECTORY) & (entries.links != 1))[order]]
    inodes = pl.DataFrame({"ino": entries.inos[linked], "subvolume": subvolumes[linked]})
    first_names = np.arange(len(kept), dtype=np.uint32)  # By row, that of its inode's first name.
    firsts = inodes.with_columns(row=linked).select(pl.first("row").over("ino", "subvolume"))
    first_names[linked] = firsts["row"].to_numpy()
    later_names = linked[first_names[linked] != linked]
    kept[later_names] = False
    extents = _extents(_extents_by_inode(output, entries, first_names), entries, ids, kept)
    entries.flags[later_names] = FileFlag.LINK

    files = pl.DataFrame(
        {
            "parent": pl.Series(ids[entries.parents[order]]).scatter(0, None),
            "name": _names(output).gather(order),
            "kind": _enum_column("files", "kind", entries.kinds[order]),
            "depth": depths[order],
            "ino": entries.inos[order].view(np.uint64),
            "links": entries.links[order],
            "size": entries.sizes[order],
            "flags": entries.flags[order],
            "subvolume": subvolumes[order] if subvolumes[0] else None,
        }
    ).with_columns(pl.when(pl.col("links") > 0).then(pl.col("links", "size")))
    counts = {why: int(entries.having(state, *of).sum()) for why, (state, of) in _SKIPPED.items()}
    return ScannedTree(
        conform("files", files),
        extents,
        skipped={why: count for why, count in counts.items() if count},
        unreadable=ids[entries.having(VisitState.UNREADABLE, EntryKind.DIRECTORY)].tolist(),
        mounts=ids[mounts & keep_mounts].tolist(),
        hides_blocks=((entries.unseen_bytes > 0) & kept)[order],
        unmappable=extents.is_empty()
        and bool(entries.having(VisitState.UNMAPPED, EntryKind.FILE).any()),
    )


def _names(output: ScannerOutput) -> pl.Series:
    """Return the names, split a piece at a time: as Python objects they take much memory."""
    names, start, pieces = output.tables.pop(Tag.NAMES), 0, []
    while start < len(names):
        end = names.rindex(0, start, start + _NAME_PIECE_BYTES)
        pieces.append(pl.Series(bytes(names[start:end]).split(b"\0"), dtype=pl.Binary))
        start = end + 1
    return pl.concat(pieces)


def _depth_first(parents: _Rows, kept: _Mask) -> tuple[_Rows, NDArray[np.uint16]]:
    """Return each entry's place in a depth-first walk, and its depth."""
    # A level ends at the first row whose parent lies in that level.
    furthest_parent = np.maximum.accumulate(parents)
    bounds = [1]
    while bounds[-1] < len(parents):
        bounds.append(int(np.searchsorted(furthest_parent, np.uint32(bounds[-1]))))
    levels = [slice(start, end) for start, end in itertools.pairwise(bounds)]
    depths = np.repeat(np.arange(len(bounds), dtype=np.uint16), np.diff([0, *bounds]))
    return depth_first_places(parents, levels, kept.astype(np.uint32)), depths


def _extents_by_inode(
    output: ScannerOutput, entries: _Entries, first_names: _Rows
) -> tuple[_Rows, Integers]:
    """Return the row of each extent's first name, and the other columns of Tag.EXTENTS.

    Each of the scanner's workers maps an inode once, under whichever name it meets first.
    """
    columns = output.take_columns(Tag.EXTENTS)
    rows = entries.rows_of(columns[0])
    inodes, mapped_as = first_names[rows], np.zeros_like(first_names)
    mapped_as[inodes] = rows
    once = mapped_as[inodes] == rows
    return (inodes, columns[1:]) if once.all() else (inodes[once], columns[1:, once])


def _extents(
    scanned: tuple[_Rows, Integers], entries: _Entries, ids: _Rows, kept: _Mask
) -> pl.DataFrame:
    """Return the table "extents", and flag the entries that are sparse, inline and so on."""
    rows, (logical, offset, length, bits) = scanned
    bits = bits.astype(np.uint32)
    for bit, file_flag in _FILE_FLAGS_OF_EXTENTS.items():
        entries.flag(rows[bits & bit != 0], file_flag)
    unknown = (bits & FiemapFlag.UNKNOWN != 0) & (bits & FiemapFlag.DELAYED == 0)
    entries.flag(rows[unknown], FileFlag.UNMAPPED)
    np.subtract.at(entries.unseen_bytes, rows, length * (bits & FiemapFlag.INLINE == 0))
    is_attr = bits & FiemapFlag.ATTRIBUTES != 0
    covered = np.zeros_like(entries.sizes)
    np.add.at(covered, rows, np.clip(entries.sizes[rows] - logical, 0, length) * ~is_attr)
    # Such an extent does not show how much of its file it holds.
    unmeasured = rows[bits & FiemapFlag.STORED_LENGTH != 0]
    covered[unmeasured] = entries.sizes[unmeasured]
    has_holes = entries.having(VisitState.MAPPED, EntryKind.FILE) & (covered < entries.sizes)
    entries.flag(has_holes, FileFlag.SPARSE)

    placed = np.flatnonzero(kept[rows] & (bits & _NO_ADDRESS == 0))
    placed = placed[np.argsort(ids[rows[placed]], kind="stable")]
    rows, bits = rows[placed], bits[placed]
    flags = np.zeros(len(placed), np.uint8)
    for bit, flag in _EXTENT_FLAGS.items():
        flags[bits & bit != 0] |= int(flag)
    roles = (entries.kinds[rows] == EntryKind.DIRECTORY).astype(np.uint8)  # 0 is data, 1 is dir.
    roles[is_attr[placed]] = _ROLE_CODES["attr"]
    roles[(bits & FiemapFlag.INDIRECT != 0) & (roles == 0)] = _ROLE_CODES["indirect"]
    columns = {
        "file": ids[rows],
        "role": _enum_column("extents", "role", roles),
        "logical": logical[placed],
        "offset": offset[placed],
        "length": length[placed],
        "flags": flags,
    }
    return conform("extents", pl.DataFrame(columns))


def _enum_column(table: Table, column: str, codes: NDArray[np.uint8]) -> pl.Series:
    dtype = SCHEMAS[table][column]
    assert isinstance(dtype, pl.Enum)
    return dtype.categories.cast(dtype).gather(codes)
