# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The walk: the reads of a cold, depth-first pass over a tree, as tar makes, and their price.

For each entry in turn it reads the inode, unless an earlier read brought in that chunk of the
inode table, and then the entry's blocks. docs/scores.md has the limits of this model.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.file_reads import READ_ROLE, file_reads, stored_extents, waits_for
from seekscope.capture.addresses import Integers
from seekscope.capture.tree import Rows, Tree
from seekscope.disk.models import DiskModel
from seekscope.disk.simulator import Simulator
from seekscope.filesystems.filesystem import FileSystem

SEEK_CAUSES = ("inside_files", "between_files", "between_dirs", "inodes")

_READS_AT_ONCE = 1 << 17  # The simulator needs about 300 bytes for each.


@dataclass(frozen=True)
class Walk:
    """A reader's pass over a tree. Its parts can be changed, to price another reader or layout."""

    assessment: Assessment
    files: pl.DataFrame  # The columns file, parent and inode_offset, by file.
    blocks: pl.DataFrame  # As from `file_reads`.
    turns: Rows  # For each file, its place in the order of visits.

    @classmethod
    def of_tar(cls, assessment: Assessment) -> Self:
        """Return the walk that the system's own tar makes."""
        tree = assessment.tree
        files = tree.files.select("parent", "inode_offset").with_row_index("file")
        blocks = file_reads(assessment, stored_extents(assessment))
        walk = cls(assessment, files, blocks, files["file"].to_numpy())
        if not assessment.filesystem.stats_entries_before_descending:
            return walk
        return walk.sorted_by(files_first_keys(tree))

    def sorted_by(self, keys: Rows) -> Self:
        """Return the walk that takes each directory's entries in order of `keys`."""
        return replace(self, turns=self.assessment.tree.turns_by(keys))

    def reads(self) -> pl.DataFrame:
        """Return the reads in turn: file, role (also "inode"), offset and length."""
        filesystem = self.assessment.filesystem
        turns = pl.Series(self.turns)
        blocks = self.blocks.with_columns(turn=turns.gather(self.blocks["file"]))
        # An inode is read just before its file's blocks, or else just after its directory's.
        early = filesystem.stats_entries_before_descending
        inodes = self._inode_reads(turns.gather(self.files["parent"]) if early else turns)
        listed = turns.gather(self.files["parent"].fill_null(0))
        nodes = node_reads(
            self.assessment, "inodes", listed if filesystem.prefetches_inodes else turns
        )
        early |= filesystem.prefetches_inodes
        has_data = self.blocks["file"].filter(self.blocks["role"] == "data").implode()
        checksums = node_reads(self.assessment, "checksums", turns, pl.col("file").is_in(has_data))
        parts = [checksums, blocks, nodes, inodes] if early else [nodes, inodes, checksums, blocks]
        reads = pl.concat(parts)
        # The root has no directory whose turn its inode could take, so that is read first.
        in_turn = reads["turn"].cast(pl.Int32).fill_null(-1)
        order = pl.Series(np.argsort(in_turn.to_numpy(), kind="stable"), dtype=pl.UInt32)
        return pl.DataFrame([column.gather(order) for column in reads.drop("turn")])

    def _inode_reads(self, turns: pl.Series) -> pl.DataFrame:
        files = self.files.select("file", "inode_offset", turn=turns)
        files = files.sort("turn", maintain_order=True)
        return inode_reads(self.assessment.filesystem, files, "turn")

    def seconds(self, model: DiskModel | None = None) -> float:
        """Return its modelled time."""
        return seconds_of(self.assessment, self.reads(), model)


def files_first_keys(tree: Tree) -> Integers:
    """Return keys for FreeBSD's tar: a directory's files, then its subdirectories from the last."""
    rows = np.arange(len(tree))
    return np.where(tree.is_directory, 2 * len(tree) - rows, rows)


def inode_reads(filesystem: FileSystem, files: pl.DataFrame, *kept: str) -> pl.DataFrame:
    """Return the reads that fetch the inodes of `files` (columns file, inode_offset), in turn."""
    geometry = filesystem.geometry
    chunk = (geometry and geometry.inode_chunk_bytes) or filesystem.block_bytes
    reads = files.drop_nulls("inode_offset").select(
        "file",
        pl.lit("inode", READ_ROLE).alias("role"),
        (pl.col("inode_offset") // chunk * chunk).alias("offset"),
        pl.lit(chunk, pl.Int64).alias("length"),
        *kept,
    )
    return reads.filter(pl.col("offset").is_first_distinct())


def node_reads(
    assessment: Assessment, role: str, turns: pl.Series, *conditions: pl.Expr
) -> pl.DataFrame:
    """Return the reads of the shared metadata of a `role`, each at the first of the files' `turns`.

    They count as reads of inodes. The columns are those of `inode_reads`, and turn.
    """
    nodes = assessment.capture.table("nodes").drop_nulls()
    nodes = nodes.filter(pl.col("file") < len(turns), *conditions, role=role)
    reads = nodes.with_columns(role=pl.lit("inode", READ_ROLE), turn=turns.gather(nodes["file"]))
    return reads.sort("turn", maintain_order=True).filter(pl.col("offset").is_first_distinct())


def price_reads(assessment: Assessment, reads: pl.DataFrame) -> pl.DataFrame:
    """Return `reads` (role, offset, length) with the simulator's prices for them, in turn."""
    return reads.hstack(pl.concat(_prices(assessment, reads, assessment.model), rechunk=True))


def seconds_of(
    assessment: Assessment, reads: pl.DataFrame, model: DiskModel | None = None
) -> float:
    """Return the sum of the prices of `reads`, on `model` or else on the assessment's."""
    parts = _prices(assessment, reads, model or assessment.model)
    return sum(float(prices["seconds"].sum()) for prices in parts)


def _prices(
    assessment: Assessment, reads: pl.DataFrame, model: DiskModel
) -> Iterator[pl.DataFrame]:
    simulator = Simulator(model)
    for first in range(0, max(reads.height, 1), _READS_AT_ONCE):
        part = reads.slice(first, _READS_AT_ONCE)
        yield simulator.price_extents(
            assessment.filesystem.addresses,
            part["offset"].to_numpy(),
            part["length"].to_numpy(),
            requests=waits_for(assessment.manifest, part),
        )


def price_range(assessment: Assessment, reads: pl.DataFrame, best: float) -> tuple[float, float]:
    """Return the range of the time of `reads`, which is `best` on the assessment's model."""
    model = assessment.model
    return model.range_of(best, [seconds_of(assessment, reads, end) for end in model.ends])


def analyse_walk(assessment: Assessment) -> pl.DataFrame | None:
    """Return one row per read of the walk, in order, or None if the capture has no tree.

    The columns are those of `Walk.reads` and `price_reads`; directory, the id of the file's
    directory, or its own if it is one; and cause, the one of SEEK_CAUSES that its positioning
    belongs to.
    """
    if "files" not in assessment.capture.tables:
        return None
    reads = price_reads(assessment, assessment.of(Walk.of_tar).reads())
    directories = pl.Series(assessment.tree.directories)
    inode = pl.col("role").is_in(["inode", "attr"])
    causes = pl.Enum(SEEK_CAUSES)
    return reads.with_columns(directory=directories.gather(reads["file"])).with_columns(
        cause=pl.when(inode | inode.shift())
        .then(pl.lit("inodes", causes))
        .when(pl.col("file") == pl.col("file").shift())
        .then(pl.lit("inside_files", causes))
        .when(pl.col("directory") == pl.col("directory").shift())
        .then(pl.lit("between_files", causes))
        .otherwise(pl.lit("between_dirs", causes))
    )


def walk_seconds(assessment: Assessment) -> float:
    """Return the modelled time of the walk, without the cost of a whole `Layout`."""
    walk = assessment.of(analyse_walk)
    return 0.0 if walk is None else float(walk["seconds"].sum())


def walk_range(assessment: Assessment) -> tuple[float, float]:
    """Return the low and the high end of the walk's modelled time."""
    walk = assessment.of(analyse_walk)
    return (0.0, 0.0) if walk is None else price_range(assessment, walk, walk_seconds(assessment))
