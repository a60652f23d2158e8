# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a walk would save if one fault were gone: it is priced again on a layout without it."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.file_reads import first_of_each_file
from seekscope.analyses.readers import disk_places
from seekscope.analyses.walk import Walk, walk_seconds
from seekscope.base.arrays import places_in
from seekscope.capture.tree import Rows, Tree
from seekscope.disk.models import Mask

_LENGTH = pl.col("length")
# Most allocators keep files' contents apart from directories, and so do these layouts.
_IS_DATA = pl.col("role").is_in(["data", "indirect"]).alias("is_data")


def saved_by_sorting(assessment: Assessment, directories: Mask) -> float:
    """Return the saving if the entries of these directories were read as they lie."""
    walk = assessment.of(Walk.of_tar)
    keys = np.where(directories[assessment.tree.parents], assessment.of(disk_places), walk.turns)
    return _saving(walk_seconds(assessment), walk.sorted_by(keys))


def saved_by_joining(assessment: Assessment, gaps: pl.DataFrame, every: pl.DataFrame) -> float:
    """Return the part of the saving from whole files that is due to `gaps`, among `every` gap.

    A file may have gaps of two causes, so they share the saving by their seek time.
    """
    share = float(gaps["positioning"].sum()) / (float(every["positioning"].sum()) or math.inf)
    return share * max(walk_seconds(assessment) - assessment.of(_seconds_if_whole), 0.0)


def saved_by_shrinking(assessment: Assessment, directories: pl.DataFrame) -> float:
    """Return the saving if `directories` (file, needed) had only the bytes that they need."""
    walk = assessment.of(Walk.of_tar)
    blocks = walk.blocks.join(directories, on="file", how="left", maintain_order="left")
    room = pl.col("needed") - (_LENGTH.cum_sum() - _LENGTH).over("file")
    blocks = blocks.with_columns(length=pl.min_horizontal(_LENGTH, room)).filter(_LENGTH > 0)
    return _saving(
        walk_seconds(assessment), replace(walk, blocks=blocks.select(walk.blocks.columns))
    )


def saved_by_closing_gaps(assessment: Assessment) -> float:
    """Return the saving if each directory's files lay side by side. Their own gaps do not count."""
    return _saving(assessment.of(_seconds_if_whole), _without_gaps(assessment))


def saved_by_gathering(assessment: Assessment) -> float:
    """Return the saving if the directories lay together. Gaps inside them do not count."""
    walk = _without_gaps(assessment)
    return _saving(walk.seconds(), _gathered(walk))


def _gathered(walk: Walk) -> Walk:
    assessment, tree = walk.assessment, walk.assessment.tree
    # They would lie in the order of their creation, which readdir either keeps or scrambles.
    hashed = assessment.filesystem.lists_in_hash_order
    turns = _directories_by_name(tree)[tree.directories] if hashed else tree.directories
    geometry = assessment.filesystem.geometry
    reach = int(min(_usual_step_to_data(walk), geometry.group_bytes if geometry else math.inf))
    # If each directory lies among its files now, as it may on UFS, it stays there.
    apart = reach > walk.blocks.select(_LENGTH.filter(~_IS_DATA).sum()).item()
    turn = pl.lit(pl.Series(turns)).gather(pl.col("file"))
    blocks = _packed(walk.blocks, _IS_DATA & apart, turn, pl.col("offset"), within=reach)
    inode_bytes = (geometry and geometry.inode_bytes) or 256
    slots = places_in(np.lexsort((walk.files["inode_offset"].fill_null(-1).to_numpy(), turns)))
    inode_offset = pl.col("inode_offset").min() + pl.Series(slots, dtype=pl.Int64) * inode_bytes
    return replace(walk, files=walk.files.with_columns(inode_offset=inode_offset), blocks=blocks)


def _directories_by_name(tree: Tree) -> Rows:
    """Return turns for a walk that takes each directory's subdirectories in order of name."""
    keys = np.zeros(len(tree), np.uint32)
    keys[tree.is_directory] = places_in(tree.files["name"].filter(tree.is_directory).arg_sort())
    return tree.turns_by(keys)


def _usual_step_to_data(walk: Walk) -> float:
    """Return the median distance from a directory's first block to those of its files."""
    tree, firsts = walk.assessment.tree, np.full(len(walk.files), np.nan)
    blocks = first_of_each_file(walk.blocks.filter(pl.col("role").is_in(["dir", "data"])))
    firsts[blocks["file"].to_numpy()] = blocks["offset"].to_numpy()
    steps = np.abs(firsts - firsts[tree.directories])
    steps = steps[steps > 0]  # Leaves out directories themselves, and what has no blocks.
    return float(np.median(steps)) if len(steps) else 0.0


def _saving(seconds: float, without_fault: Walk) -> float:
    return max(seconds - without_fault.seconds(), 0.0)


def _seconds_if_whole(assessment: Assessment) -> float:
    """Return the walk's time if each file lay in one piece, where it starts now."""
    walk = assessment.of(Walk.of_tar)
    blocks = walk.blocks.with_row_index()
    in_pieces = _IS_DATA & (_IS_DATA.sum().over("file") > 1)
    joined = _packed(blocks.filter(in_pieces), pl.col("file"))
    blocks = pl.concat([blocks.filter(~in_pieces), joined]).sort("index").drop("index")
    return replace(walk, blocks=blocks).seconds()


def _without_gaps(assessment: Assessment) -> Walk:
    walk = assessment.of(Walk.of_tar)
    directory = pl.lit(pl.Series(assessment.tree.directories)).gather(pl.col("file"))
    # A directory has two units: its files' data, and all else.
    unit = pl.when(_IS_DATA).then(directory + len(assessment.tree)).otherwise(directory)
    return replace(walk, blocks=_packed(walk.blocks, unit, pl.lit(_file_starts(walk.blocks))))


def _file_starts(blocks: pl.DataFrame) -> pl.Series:
    """Return, for each of `blocks`, the offset of its file's first block of that role."""
    files, offsets = blocks["file"].to_numpy(), blocks["offset"].to_numpy()
    starts = np.zeros_like(offsets)
    for role in blocks["role"].unique():
        rows = np.flatnonzero(blocks["role"].eq_missing(role).to_numpy())
        is_first = np.diff(files[rows], prepend=-1) != 0
        starts[rows] = offsets[np.maximum.accumulate(rows * is_first)]
    return pl.Series(starts)


def _packed(
    blocks: pl.DataFrame, unit: pl.Expr, *order: pl.Expr, within: int | None = None
) -> pl.DataFrame:
    """Return `blocks` with those of each `unit` laid end to end, in `order`.

    A unit starts where its lowest block is now, or as soon after as the units before it allow.
    With `within`, it starts at most so many bytes after the first unit, if there is room.
    Units are numbered from 0, and index an array.
    """
    units = blocks.select(unit.cast(pl.UInt32).fill_null(0)).to_series().to_numpy()
    starts = np.full(units.max(initial=0) + 1, np.iinfo(np.int64).max)
    np.minimum.at(starts, units, blocks["offset"].to_numpy())
    if within is not None and blocks.height:
        starts = np.minimum(starts, starts.min() + within)
    keys = [blocks.select(key).to_series().to_numpy() for key in reversed(order)]
    rows = np.lexsort((*keys, units, starts[units]))
    lengths = blocks["length"].to_numpy()[rows]
    bytes_before = np.cumsum(lengths) - lengths
    offsets = np.empty_like(lengths)
    offsets[rows] = bytes_before + np.maximum.accumulate(starts[units[rows]] - bytes_before)
    return blocks.with_columns(offset=offsets)
