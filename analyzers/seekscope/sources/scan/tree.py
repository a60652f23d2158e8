# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""From the scanner's rows, which come level by level, to the tables "files" and "extents"."""

import dataclasses
import itertools

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.capture.addresses import Integers
from seekscope.capture.schema import SCHEMAS, ExtentFlag, FileFlag, Table, conform
from seekscope.sources.scan.portable.wire import Attribute, Flag, Kind, State, Tag
from seekscope.sources.scan.program import Output

__all__ = ["Tree", "build_tree", "take_rows"]

_Mask = NDArray[np.bool_]

_SKIPPED = {
    "files that vanished": (State.VANISHED, (Kind.FILE, Kind.DIRECTORY)),
    "other mounts": (State.MOUNT, (Kind.FILE, Kind.DIRECTORY)),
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
class Tree:
    """A scanned tree. Its files have no inode_offset or group yet."""

    files: pl.DataFrame
    extents: pl.DataFrame
    skipped: dict[str, int]
    unreadable: Integers  # The ids of directories that could not be listed.
    mounts: Integers  # The ids of mount points, if they were kept.
    block_mapped: Integers  # The ids of files that have indirect blocks, not an extent tree.


def take_rows(output: Output, tag: bytes, width: int) -> Integers:
    """Remove a table from `output`, and return it with one row for each of its columns."""
    return np.frombuffer(output.tables.pop(tag), "<i8").reshape(-1, width).T


def build_tree(output: Output, *, keep_mounts: bool = False) -> Tree:
    """Build the tree, leaving out what vanished and, unless asked for, mount points."""
    keys, parents, inos, kinds = take_rows(output, Tag.ENTRIES, 4)
    keys = keys.copy()  # Searching is much quicker in a contiguous array.
    parents = np.searchsorted(keys, parents)
    states, links, sizes, flags = _statuses(output, keys, inos)
    skipped = {
        reason: count
        for reason, (state, of) in _SKIPPED.items()
        if (count := int(((states == state) & np.isin(kinds, of)).sum()))
    }
    kept = (states != State.VANISHED) & ((states != State.MOUNT) | keep_mounts)
    ids, depths = _depth_first(parents, kept)
    order = np.empty(int(kept.sum()), np.int64)
    order[ids[kept]] = np.flatnonzero(kept)

    # Only the first name of an inode, in the order of the walk, keeps its extents.
    linked = order[(kinds[order] != Kind.DIRECTORY) & (links[order] != 1)]
    further = linked[~pl.Series(inos[linked]).is_first_distinct().to_numpy()]
    kept[further] = False
    rows = take_rows(output, Tag.EXTENTS, 5)
    rows[0] = np.searchsorted(keys, rows[0])
    flags |= _flags_of_extents(rows, sizes, (kinds == Kind.FILE) & (states == State.MAPPED))
    flags[further] = FileFlag.LINK

    names = pl.Series(bytes(output.tables.pop(Tag.NAMES)).split(b"\0"), dtype=pl.Binary)
    visited = pl.Series(links[order] > 0)
    files = pl.DataFrame(
        {
            "parent": pl.Series(ids[parents[order]], dtype=pl.UInt32).scatter(0, None),
            "name": names.gather(order),
            "kind": _enum("files", "kind", kinds[order]),
            "depth": depths[order],
            "ino": inos[order].astype(np.uint64),
            "links": links[order],
            "size": sizes[order],
            "flags": flags[order],
        }
    ).with_columns(pl.when(visited).then(pl.col("links", "size")))
    placed = kept[rows[0]] & (rows[4] & (Flag.UNKNOWN | Flag.DELAYED | Flag.INLINE) == 0)
    return Tree(
        conform("files", files),
        _extents(rows, np.flatnonzero(placed), ids, kinds),
        skipped,
        unreadable=ids[(states == State.UNREADABLE) & (kinds == Kind.DIRECTORY)],
        mounts=ids[(states == State.MOUNT) & keep_mounts],
        block_mapped=np.unique(ids[rows[0][placed & (rows[4] & Flag.BLOCK_MAPPED != 0)]]),
    )


def _statuses(
    output: Output, keys: Integers, inos: Integers
) -> tuple[Integers, Integers, Integers, Integers]:
    # Also corrects `inos`: what fstat says is newer than what readdir said.
    entries, state, ino, link, size, sectors, attributes = take_rows(output, Tag.STATUS, 7)
    entries = np.searchsorted(keys, entries)
    states, links, sizes, flags = (np.zeros(len(inos), np.int64) for _ in range(4))
    states[entries], links[entries], sizes[entries] = state, link, size
    inos[entries] = np.where(link > 0, ino, inos[entries])
    unplaced = np.isin(state, (State.UNMAPPED, State.UNREADABLE)) & ((sectors > 0) | (link == 0))
    flags[entries] = (
        unplaced * FileFlag.UNMAPPED
        | (attributes & Attribute.TOP_DIRECTORY != 0) * FileFlag.TOP_DIRECTORY
        | (attributes & (Attribute.SYNC | Attribute.DIRSYNC) != 0) * FileFlag.SYNC
    )
    return states, links, sizes, flags


def _depth_first(parents: Integers, kept: _Mask) -> tuple[Integers, Integers]:
    # Returns each entry's place in a depth-first walk, and its depth. An entry's place is its
    # parent's, plus one, plus the sizes of the subtrees of the siblings before it.
    furthest_parent = np.maximum.accumulate(parents)
    bounds = [1]
    while bounds[-1] < len(parents):
        bounds.append(int(np.searchsorted(furthest_parent, bounds[-1])))
    levels = [slice(start, end) for start, end in itertools.pairwise(bounds)]
    subtree = kept.astype(np.int64)
    for level in reversed(levels):
        np.add.at(subtree, parents[level], subtree[level].copy())
    places, depths = np.zeros_like(subtree), np.zeros_like(subtree)
    for depth, level in enumerate(levels, start=1):
        before = np.cumsum(subtree[level]) - subtree[level]
        eldest = np.diff(parents[level], prepend=-1) != 0
        places[level] = places[parents[level]] + 1 + before - np.maximum.accumulate(before * eldest)
        depths[level] = depth
    return places, depths


def _flags_of_extents(rows: Integers, sizes: Integers, mapped_files: _Mask) -> Integers:
    entries, logical, _, length, bits = rows
    flags, covered = np.zeros_like(sizes), np.zeros_like(sizes)
    for bit, flag in _FILE_FLAGS_OF_EXTENTS.items():
        flags[entries[bits & bit != 0]] |= flag
    flags[entries[bits & (Flag.UNKNOWN | Flag.DELAYED) == Flag.UNKNOWN]] |= FileFlag.UNMAPPED
    np.add.at(covered, entries, np.clip(sizes[entries] - logical, 0, length))
    flags[mapped_files & (covered < sizes)] |= FileFlag.SPARSE
    return flags


def _extents(rows: Integers, chosen: Integers, ids: Integers, kinds: Integers) -> pl.DataFrame:
    entries, logical, offset, length, bits = rows
    chosen = chosen[np.argsort(ids[entries[chosen]], kind="stable")]
    flags = np.zeros(len(chosen), np.uint8)
    for bit, flag in _EXTENT_FLAGS.items():
        flags[bits[chosen] & bit != 0] |= int(flag)
    columns = {
        "file": ids[entries[chosen]],
        "role": _enum(
            "extents", "role", (kinds[entries[chosen]] == Kind.DIRECTORY).astype(np.int64)
        ),
        "logical": logical[chosen],
        "offset": offset[chosen],
        "length": length[chosen],
        "flags": flags,
    }
    return conform("extents", pl.DataFrame(columns))


def _enum(table: Table, column: str, codes: Integers) -> pl.Series:
    dtype = SCHEMAS[table][column]
    assert isinstance(dtype, pl.Enum)
    return dtype.categories.cast(dtype).gather(codes)
