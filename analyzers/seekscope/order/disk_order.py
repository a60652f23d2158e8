# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The order in which to read a tree with the fewest seeks, and what that should gain."""

import dataclasses

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.walk import analyse_walk, inode_reads, price_reads, stored_extents
from seekscope.capture.addresses import to_disk
from seekscope.portable.scanner.walker import MOST_DIRECTORIES


@dataclasses.dataclass(frozen=True)
class OrderGain:
    """Modelled seconds for a cold read in readdir order, and in disk order with the scan."""

    plain_seconds: float
    ordered_seconds: float


def analyse_order(assessment: Assessment) -> pl.Series:
    """The id of every entry, in disk order.

    Entries with no data come first, by inode; then files, by their first block. The names of one
    inode stay together. Directories come last, each after its subdirectories, so that unpacking
    sets their modes and times once nothing more will be put in them.
    """
    files = assessment.capture.table("files", ["kind", "depth", "ino"]).with_row_index("file")
    firsts = assessment.of(stored_extents).filter(role="data").unique("file", keep="first")
    filesystem = assessment.manifest.filesystem
    assert filesystem
    disks, addresses = to_disk(filesystem, firsts["offset"].to_numpy())
    places = pl.DataFrame(
        {"ino": files["ino"].gather(firsts["file"]), "disk": disks, "at": addresses}
    )
    places = places.unique("ino", keep="first")  # A number may be reused during the scan.
    late = pl.when(kind="dir").then(-pl.col("depth").cast(pl.Int32))
    return files.join(places, on="ino", how="left").sort(late, "disk", "at", "ino", "file")["file"]


def analyse_gain(assessment: Assessment) -> OrderGain | None:
    """Price both orders, or return None if the tree's layout is unknown."""
    walk = assessment.of(analyse_walk)
    extents = assessment.of(stored_extents)
    if walk is None or not extents.height:
        return None
    place = pl.lit(assessment.of(analyse_order).arg_sort()).gather(pl.col("file"))
    data = extents.filter(pl.col("role") != "dir").sort(place, maintain_order=True)
    reads = pl.concat([_scan_reads(assessment, extents.filter(role="dir")), data])
    return OrderGain(_seconds(walk), _seconds(price_reads(assessment, reads)))


def _scan_reads(assessment: Assessment, directory_blocks: pl.DataFrame) -> pl.DataFrame:
    # For each batch of directories: their inodes, their blocks, then their files' inodes.
    files = assessment.capture.table("files", ["parent", "kind", "depth", "ino", "inode_offset"])
    is_directory = pl.col("kind") == "dir"
    rank = pl.when(is_directory).then("ino").rank("ordinal").over("depth")
    batch = pl.col("depth").cast(pl.Int64) * files.height + (rank - 1) // MOST_DIRECTORIES
    files = files.with_columns(batch=batch).with_columns(
        step=pl.coalesce(3 * pl.col("batch"), 3 * pl.col("batch").gather(pl.col("parent")) + 2)
    )
    inodes = inode_reads(assessment.manifest, files.with_row_index("file").sort("step", "ino"))
    step = pl.lit(files["step"]).gather(pl.col("file")) + (pl.col("role") == "dir")
    return pl.concat([inodes, directory_blocks]).sort(step, "offset")


def _seconds(reads: pl.DataFrame) -> float:
    return float(reads["positioning"].sum()) + float(reads["transfer"].sum())
