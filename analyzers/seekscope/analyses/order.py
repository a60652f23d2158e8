# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The order in which to read a tree with the fewest seeks, and what that should gain."""

import dataclasses

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.walk import analyse_walk, inode_reads, price_reads, stored_extents
from seekscope.capture.addresses import to_disk

__all__ = ["Gain", "analyse_gain", "analyse_order"]


@dataclasses.dataclass(frozen=True)
class Gain:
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
    late = pl.when(kind="dir").then(-pl.col("depth").cast(pl.Int32))
    return files.join(places, on="ino", how="left").sort(late, "disk", "at", "ino", "file")["file"]


def analyse_gain(assessment: Assessment) -> Gain | None:
    """Price both orders, or return None if the tree's layout is unknown."""
    walk = assessment.of(analyse_walk)
    extents = assessment.of(stored_extents)
    if walk is None or not extents.height:
        return None
    files = assessment.capture.table("files", ["kind", "depth", "inode_offset"])
    order = assessment.of(analyse_order)
    # The scan takes each level of directories in turn, and then the inodes of the other entries.
    stages = files.select(pl.when(kind="dir").then("depth").otherwise(pl.col("depth").max() + 1))
    stage = pl.lit(stages.to_series()).gather(pl.col("file"))
    by_stage = files.with_row_index("file").sort(stage, "inode_offset")
    is_data = pl.lit(files["kind"] != "dir").gather(pl.col("file"))
    scan = pl.concat([inode_reads(assessment.manifest, by_stage), extents.filter(~is_data)])
    scan = scan.sort(stage, pl.col("role") != "inode", "offset")
    data = extents.filter(is_data).sort(
        pl.lit(order.arg_sort()).gather(pl.col("file")), maintain_order=True
    )
    return Gain(_seconds(walk), _seconds(price_reads(assessment, pl.concat([scan, data]))))


def _seconds(reads: pl.DataFrame) -> float:
    return float(reads["positioning"].sum()) + float(reads["transfer"].sum())
