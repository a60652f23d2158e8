# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The walk: the reads of a cold, depth-first pass over a tree, as tar makes, and their price.

For each entry in readdir order it reads the inode, unless an earlier read brought in that chunk of
the inode table, and then the entry's blocks. docs/scores.md has the limits of this model.
"""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.capture.schema import ExtentFlag, has_flag
from seekscope.disk.simulator import Simulator
from seekscope.filesystems.filesystem import FileSystem

SEEK_CAUSES = ("inside_files", "between_files", "between_dirs", "inodes")

_ROLE = pl.Enum(["data", "dir", "indirect", "inode"])
_DIRECT_BLOCKS = 12


def stored_extents(assessment: Assessment) -> pl.DataFrame:
    """Return the extents that reading the tree would fetch: file, role, offset and length.

    Space that is preallocated or past the end of a file is left out, and shared space comes once.
    """
    unit = assessment.filesystem.fragment_bytes
    extents, sizes = assessment.capture.table("extents"), assessment.tree.files["size"]
    extents = extents.filter(pl.col("file") < len(sizes), ~has_flag(ExtentFlag.UNWRITTEN))
    room = (pl.lit(sizes.gather(extents["file"])) - pl.col("logical") + unit - 1) // unit * unit
    length = pl.when(role="data").then(pl.min_horizontal("length", room)).otherwise("length")
    extents = extents.with_columns(length=length).drop_nulls("offset").filter(pl.col("length") > 0)
    if extents.select(has_flag(ExtentFlag.SHARED | ExtentFlag.ENCODED).any()).item():
        extents = _without_overlaps(extents)
    return extents.select("file", pl.col("role").cast(_ROLE), "offset", "length")


def _without_overlaps(extents: pl.DataFrame) -> pl.DataFrame:
    """Return `extents` with each byte of the disk in only one of them."""
    offset, length = pl.col("offset"), pl.col("length")
    # A compressed extent's length is that of its contents; it cannot reach past the next extent.
    following = pl.when(offset.shift(-1) > offset).then(offset.shift(-1)).backward_fill()
    encoded = pl.when(has_flag(ExtentFlag.ENCODED)).then(following - offset)
    start = pl.max_horizontal(offset, (offset + length).cum_max().shift())
    return (
        extents.with_row_index()
        .sort("offset", "index")
        .with_columns(length=pl.min_horizontal(length, encoded))
        .with_columns(offset=start, length=offset + length - start)
        .filter(length > 0)
        .sort("index")
    )


def inode_reads(filesystem: FileSystem, files: pl.DataFrame) -> pl.DataFrame:
    """Return the reads that fetch the inodes of `files` (columns file, inode_offset), in turn."""
    geometry = filesystem.geometry
    chunk = (geometry and geometry.inode_chunk_bytes) or filesystem.block_bytes
    reads = files.drop_nulls("inode_offset").select(
        "file", offset=pl.col("inode_offset") // chunk * chunk
    )
    return reads.filter(pl.col("offset").is_first_distinct()).select(
        "file", pl.lit("inode", _ROLE).alias("role"), "offset", length=pl.lit(chunk, pl.Int64)
    )


def _with_indirect_blocks(
    assessment: Assessment, files: pl.DataFrame, extents: pl.DataFrame
) -> pl.DataFrame:
    """Return `extents` with a read of each long file's first indirect block, which a scan misses.

    Where a file's data runs on past its direct blocks without a gap, Linux's ext4 driver has put
    that block among the group's directories. It is read in mid-file, and counts as an inode read.
    """
    manifest, filesystem = assessment.manifest, assessment.filesystem
    scanned = "layout" in manifest.probes and manifest.source != "replay"
    if not (scanned and filesystem.hides_indirect_blocks):
        return extents
    block = filesystem.block_bytes
    direct = _DIRECT_BLOCKS * block
    directory_blocks = (
        extents.filter(role="dir").unique("file").select(parent="file", directory_offset="offset")
    )
    rows = extents.with_row_index()
    long = rows.filter(pl.col("file").is_first_distinct(), pl.col("length") > direct, role="data")
    long = long.with_columns(parent=files["parent"].gather(long["file"])).join(
        directory_blocks, on="parent"
    )
    pieces = [
        rows.join(long, on="index", how="anti"),
        long.with_columns(length=pl.lit(direct, pl.Int64)),
        long.with_columns(
            role=pl.lit("inode", _ROLE), offset="directory_offset", length=pl.lit(block, pl.Int64)
        ),
        long.with_columns(offset=pl.col("offset") + direct, length=pl.col("length") - direct),
    ]
    joined = pl.concat(piece.select(rows.columns) for piece in pieces)
    return joined.sort("index", maintain_order=True).drop("index")


def price_reads(assessment: Assessment, reads: pl.DataFrame) -> pl.DataFrame:
    """Return `reads` (columns offset, length) with the simulator's prices for them, in turn."""
    offsets, lengths = reads["offset"].to_numpy(), reads["length"].to_numpy()
    addresses = assessment.filesystem.addresses
    return reads.hstack(Simulator(assessment.model).price_extents(addresses, offsets, lengths))


def _in_walk_order(
    filesystem: FileSystem, files: pl.DataFrame, blocks: pl.DataFrame
) -> pl.DataFrame:
    """Return the reads of inodes and `blocks` in the order in which the system's tar makes them."""
    if not filesystem.stats_entries_before_descending:
        return pl.concat([inode_reads(filesystem, files), blocks]).sort("file", maintain_order=True)
    inodes = inode_reads(filesystem, files.sort("parent", maintain_order=True))
    inodes = inodes.with_columns(turn=files["parent"].gather(inodes["file"]))
    reads = pl.concat([blocks.with_columns(turn="file"), inodes])
    return reads.sort("turn", maintain_order=True).drop("turn")


def analyse_walk(assessment: Assessment) -> pl.DataFrame | None:
    """Return one row per read of the walk, in order, or None if the capture has no tree.

    The columns are file, role (also "inode"), offset and length; those of `price_reads`; directory,
    the id of the file's directory, or its own if it is one; and cause, the one of SEEK_CAUSES
    that its positioning belongs to.
    """
    if "files" not in assessment.capture.tables:
        return None
    files = assessment.tree.files.select("parent", "inode_offset").with_row_index("file")
    blocks = _with_indirect_blocks(assessment, files, assessment.of(stored_extents))
    reads = price_reads(assessment, _in_walk_order(assessment.filesystem, files, blocks))
    directories = pl.Series(assessment.tree.directories)
    inode = pl.col("role") == "inode"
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
