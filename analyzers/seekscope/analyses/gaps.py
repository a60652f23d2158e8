# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The gaps inside the files of a tree, and those between the files of one directory."""

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.tree_source import WalkedTree, walked_tree
from seekscope.analyses.write_patterns import write_patterns
from seekscope.base.units import format_bytes, format_count, format_share
from seekscope.capture.addresses import Integers
from seekscope.capture.schema import FileFlag
from seekscope.capture.tree import Rows

# Up to this share of gaps can look interleaved by chance, where every file is in pieces.
_BY_CHANCE = 0.25
_END = pl.col("offset") + pl.col("length")


def _blocks(tree: WalkedTree) -> pl.LazyFrame:
    return tree.walk.lazy().filter(~pl.col("role").is_in(["inode", "attr"]))


def gaps_inside_files(assessment: Assessment) -> pl.DataFrame | None:
    """Return one row per seek inside a regular file: file, distance, positioning and cause.

    The cause is one of `write_patterns`, or else "interleaved" if what lies next on the disk is a
    piece of another file that has gaps too, or else "other".
    """
    tree = assessment.of(walked_tree)
    if tree is None:
        return None
    is_gap = (
        (pl.col("cause") == "inside_files") & (pl.col("distance") != 0) & (pl.col("role") != "dir")
    )
    sparse = pl.lit(tree.files["flags"]).gather("file").fill_null(0) & FileFlag.SPARSE.value != 0
    gapped = _blocks(tree).filter(is_gap).select("file").collect().to_series()
    pieces = (
        _blocks(tree)
        .filter(pl.col("file").is_in(gapped.implode()))
        .select("file", "offset", "length", "distance", "positioning", gap=is_gap.fill_null(False))
        .with_row_index()
        .sort("offset")
    )
    next_is_another_file = (
        (pl.col("file").shift(-1) != pl.col("file")) & ~sparse & ~sparse.shift(-1)
    )
    # An allocator may leave some room after a piece, but not more than the piece itself.
    close = pl.col("offset").shift(-1) - _END <= pl.col("length")
    unexplained = pl.col("pattern").is_null()
    interleaved = pl.col("interleaved") & (
        pl.col("interleaved").filter(unexplained).mean() >= _BY_CHANCE
    )
    cause = pl.coalesce(
        "pattern", pl.when(interleaved).then(pl.lit("interleaved")), pl.lit("other")
    )
    patterns = write_patterns(tree.assessment).lazy().cast({"file": tree.walk.schema["file"]})
    return (
        pieces.with_columns(blocked=(next_is_another_file & close).fill_null(False))
        .sort("index")
        .with_columns(interleaved=pl.col("blocked").shift())
        .filter("gap")
        .join(patterns, on="file", how="left", maintain_order="left")
        .select("file", "distance", "positioning", cause=cause)
        .collect()
    )


def gaps_between_files(assessment: Assessment) -> pl.DataFrame | None:
    """Return one row per pair of a directory's files that follow each other on the disk.

    The columns are directory, distance, positioning and mixed. Readdir order plays no part.
    The distance leaves out the tree's other blocks, so even a read in disk order would pay its
    positioning. A pair is mixed if a file of another directory starts between the two.
    """
    tree = assessment.of(walked_tree)
    if tree is None:
        return None
    block = assessment.filesystem.block_bytes
    directories, starts, foreign_bytes = _files_in_disk_order(tree)
    # Reflinked files start at one offset, and so share a rank.
    ranks = np.cumsum(np.diff(starts, prepend=-1) != 0)
    order = np.argsort(directories, kind="stable")
    directories = directories[order]
    is_pair = directories[1:] == directories[:-1]
    distances = np.diff(foreign_bytes[order])[is_pair] // block * block
    return pl.DataFrame({
        "directory": directories[1:][is_pair],
        "distance": distances,
        "positioning": assessment.model.seek_cost(distances),
        "mixed": (np.diff(ranks[order]) > 1)[is_pair],
    })  # fmt: skip


def _files_in_disk_order(tree: WalkedTree) -> tuple[Rows, Integers, Integers]:
    """Return each file's directory, its offset, and the space before it that is not the tree's.

    Gaps inside the tree's files do not count as space.
    """
    blocks = _blocks(tree).select("file", "offset", "length").collect()
    files, offsets, lengths = (column.to_numpy() for column in blocks)
    # The walk is sorted by file, so a file's first piece follows another file's.
    is_first = np.diff(files, prepend=-1) != 0
    order = np.argsort(offsets, kind="stable")
    files, is_first, offsets = files[order], is_first[order], offsets[order]
    free_before = np.zeros_like(offsets)
    free_before[1:] = np.maximum(np.diff(offsets) - lengths[order[:-1]], 0)
    wanted = is_first & ~tree.assessment.tree.is_directory[files]
    foreign_bytes = np.cumsum(free_before * is_first)[wanted]
    return tree.assessment.tree.parents[files[wanted]], offsets[wanted], foreign_bytes


def describe_gaps(tree: WalkedTree, gaps: pl.DataFrame, place: str) -> str:
    """Return a phrase on the sizes of `gaps` (column distance), which lie in this `place`.

    It names the size that most gaps have, which points to the allocator, or else the median.
    """
    block = tree.assessment.filesystem.block_bytes
    distance, count = gaps["distance"].value_counts().sort("count", "distance").row(-1)
    if distance > 0 and distance % block == 0 and count >= gaps.height / 2:
        share, size = format_share(count / gaps.height), format_count(distance // block, "block")
        return f"{share} of gaps {place} are exactly {size}"
    median = gaps.select(pl.col("distance").abs().median()).item()
    return f"the median gap {place} is {format_bytes(median)}"
