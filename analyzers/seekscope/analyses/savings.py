# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a walk would save if one fault were gone: it is priced again on a layout without it."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.readers import by_name, disk_places
from seekscope.analyses.walk import Walk, walk_seconds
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
    return _saving(assessment.of(_seconds_if_whole), assessment.of(_without_gaps))


def saved_by_gathering(assessment: Assessment) -> float:
    """Return the saving if the directories lay together. Gaps inside them do not count."""
    walk, tree = assessment.of(_without_gaps), assessment.tree
    # They would lie in the order of their creation, which readdir either keeps or scrambles.
    hashed = assessment.filesystem.lists_in_hash_order
    created = assessment.of(by_name).turns if hashed else np.arange(len(tree))
    turn = pl.lit(pl.Series(created[tree.directories])).gather(pl.col("file"))
    geometry = assessment.filesystem.geometry
    reach = int(min(_usual_step_to_data(walk), geometry.group_bytes if geometry else math.inf))
    # If each directory lies among its files now, as it may on UFS, it stays there.
    apart = reach > int(walk.blocks.filter(~_IS_DATA)["length"].sum())
    blocks = _packed(walk.blocks, _IS_DATA & apart, turn, pl.col("offset"), within=reach)
    inode_bytes = (geometry and geometry.inode_bytes) or 256
    slot = pl.arg_sort_by(turn, "inode_offset").arg_sort().cast(pl.Int64)
    files = walk.files.with_columns(inode_offset=pl.col("inode_offset").min() + slot * inode_bytes)
    return _saving(walk.seconds(), replace(walk, files=files, blocks=blocks))


def _usual_step_to_data(walk: Walk) -> float:
    """Return the median distance from a directory's first block to those of its files."""
    tree, firsts = walk.assessment.tree, np.full(len(walk.files), np.nan)
    blocks = walk.blocks.filter(pl.col("role").is_in(["dir", "data"])).unique("file", keep="first")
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
    file_start = pl.col("offset").first().over("file", "role")
    return replace(walk, blocks=_packed(walk.blocks, pl.struct(directory, _IS_DATA), file_start))


def _packed(
    blocks: pl.DataFrame, unit: pl.Expr, *order: pl.Expr, within: int | None = None
) -> pl.DataFrame:
    """Return `blocks` with those of each `unit` laid end to end, in `order`.

    A unit starts where its lowest block is now, or as soon after as the units before it allow.
    With `within`, it starts at most so many bytes after the first unit, if there is room.
    """
    rows = blocks.with_columns(unit=unit, row=pl.int_range(pl.len()))
    rows = rows.with_columns(start=pl.col("offset").min().over("unit"))
    if within is not None:
        rows = rows.with_columns(pl.col("start").clip(upper_bound=pl.col("start").min() + within))
    rows = rows.sort("start", "unit", *order, "row")
    bytes_before = _LENGTH.cum_sum() - _LENGTH
    offset = bytes_before + (pl.col("start") - bytes_before).cum_max()
    return rows.with_columns(offset=offset).sort("row").select(blocks.columns)
