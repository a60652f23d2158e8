# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The order in which to read a tree with the fewest seeks, and what that should gain."""

import dataclasses

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.file_reads import first_of_each_file, stored_extents
from seekscope.analyses.walk import (
    Walk,
    analyse_walk,
    inode_reads,
    node_reads,
    seconds_of,
    walk_seconds,
)
from seekscope.portable.scanner.walker import MAX_BATCH_DIRECTORIES

_DIRECTORY_INODES, _DIRECTORY_BLOCKS, _FILE_INODES = range(3)


@dataclasses.dataclass(frozen=True)
class OrderGain:
    """Modelled seconds for a cold read in readdir order, and in disk order with the scan."""

    plain_seconds: float
    ordered_seconds: float


def analyse_order(assessment: Assessment) -> pl.Series:
    """Return the id of every entry, in disk order.

    Entries with no data come first, by inode; then files, by their first block. The names of one
    inode stay together. Directories come last, each after its subdirectories, so that unpacking
    sets their modes and times once nothing more will be put in them.
    """
    inode = pl.struct(pl.col("subvolume").fill_null(0), "ino")
    files = assessment.tree.files.select("kind", "depth", ino=inode).with_row_index("file")
    firsts = first_of_each_file(stored_extents(assessment).filter(role="data"))
    disks, addresses = assessment.filesystem.addresses.starts(firsts["offset"].to_numpy())
    places = pl.DataFrame(
        {"ino": files["ino"].gather(firsts["file"]), "disk": disks, "at": addresses}
    )
    places = places.unique("ino", keep="first")  # A number may be reused during the scan.
    directories_last = pl.when(kind="dir").then(-pl.col("depth").cast(pl.Int32))
    return files.join(places, on="ino", how="left").sort(
        directories_last, "disk", "at", "ino", "file"
    )["file"]


def ordered_reads(assessment: Assessment) -> pl.DataFrame:
    """Return the reads of `order`'s own scan, and then those of a backup in disk order."""
    blocks = assessment.of(Walk.of_tar).blocks
    turns = assessment.of(analyse_order).arg_sort()
    checksums = node_reads(assessment, "checksums", turns)
    data = pl.concat([checksums.drop("turn"), blocks.filter(pl.col("role") != "dir")])
    data = data.sort(pl.lit(turns).gather(pl.col("file")), maintain_order=True)
    return pl.concat([_scan_reads(assessment, blocks.filter(role="dir")), data])


def analyse_gain(assessment: Assessment) -> OrderGain | None:
    """Return the price of both orders, or None if the tree's layout is unknown."""
    if assessment.of(analyse_walk) is None or assessment.of(Walk.of_tar).blocks.is_empty():
        return None
    return OrderGain(walk_seconds(assessment), seconds_of(assessment, assessment.of(ordered_reads)))


def _scan_reads(assessment: Assessment, directory_blocks: pl.DataFrame) -> pl.DataFrame:
    """Return the reads of `order`'s own scan, in the order in which the scanner makes them.

    It takes the directories of each level in batches by inode number. For each batch it reads
    their inodes, then their blocks, then the inodes of their files.
    """
    files = assessment.tree.files.select("parent", "kind", "depth", "ino", "inode_offset")
    is_directory = pl.col("kind") == "dir"
    rank = pl.when(is_directory).then("ino").rank("ordinal").over("depth")
    own_batch = pl.col("depth").cast(pl.Int64) * files.height + (rank - 1) // MAX_BATCH_DIRECTORIES
    files = files.with_row_index("file").with_columns(
        batch=pl.coalesce(own_batch, own_batch.gather(pl.col("parent"))),
        stage=pl.when(is_directory).then(_DIRECTORY_INODES).otherwise(_FILE_INODES),
    )
    inodes = inode_reads(assessment.filesystem, files.sort("batch", "stage", "ino"))
    turns = files.select(pl.arg_sort_by("batch", "stage", "ino").arg_sort()).to_series()
    nodes = (node_reads(assessment, role, turns) for role in ("inodes", "references"))
    nodes_in_turn = pl.concat(nodes).sort("turn", maintain_order=True).drop("turn")
    batch, stage = (pl.lit(files[name]).gather(pl.col("file")) for name in ("batch", "stage"))
    stage = pl.when(role="dir").then(_DIRECTORY_BLOCKS).otherwise(stage)
    # The kernel, and not the scanner, orders the blocks of one directory.
    start = (
        pl.when(role="dir").then(pl.col("offset").first().over("file", "role")).otherwise("offset")
    )
    placed = pl.concat([inodes, directory_blocks]).sort(batch, stage, start, maintain_order=True)
    return pl.concat([nodes_in_turn, placed])
