# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The reads that the kernel makes to fetch whole files and directories, from their extents."""

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.base.arrays import expand_counts
from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import READ_AHEAD_KIB, Manifest
from seekscope.capture.schema import EXTENT_ROLE, ExtentFlag, has_flag
from seekscope.filesystems.filesystem import DIRECT_BLOCKS

READ_ROLE = pl.Enum([*EXTENT_ROLE.categories, "inode"])

# The kernel fetches about this much of a file first. From then on it keeps two read-ahead windows
# in flight, so a reader waits once for each pair.
_FIRST_READ_BYTES = 32 << 10
_LONGEST_WAIT_BYTES = 8 << 20
_USUAL_READ_AHEAD_KIB = 128
_MOST_DIRECTORY_BLOCKS = 1 << 23  # Beyond this they would not fit in memory one by one.
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)

_OFFSET, _LENGTH = pl.col("offset"), pl.col("length")


def stored_extents(assessment: Assessment) -> pl.DataFrame:
    """Return the columns file, role, offset and length of `extents_to_read`.

    Callers work them out again, as keeping them would add to a large tree's peak memory.
    """
    return extents_to_read(assessment).select("file", "role", "offset", "length")


def extents_to_read(assessment: Assessment) -> pl.DataFrame:
    """Return the extents that reading the tree would fetch.

    Space that is preallocated or past the end of a file is left out. Each file caches its own
    pages, so shared data is read once for each, but a shared block of attributes only once.
    """
    unit = assessment.filesystem.fragment_bytes
    extents, sizes = assessment.capture.table("extents"), assessment.tree.files["size"]
    extents = extents.filter(pl.col("file") < len(sizes), ~has_flag(ExtentFlag.UNWRITTEN))
    room = (pl.lit(sizes.gather(extents["file"])) - pl.col("logical") + unit - 1) // unit * unit
    is_plain = (pl.col("role") == "data") & ~has_flag(ExtentFlag.ENCODED)
    length = pl.when(is_plain).then(pl.min_horizontal("length", room)).otherwise("length")
    extents = extents.with_columns(length=length).drop_nulls("offset").filter(_LENGTH > 0)
    if extents.select(has_flag(ExtentFlag.ENCODED).any()).item():
        extents = _with_compressed_lengths(extents)
    is_attr = (pl.col("role") == "attr").fill_null(False)
    extents = extents.filter(~is_attr | pl.when(is_attr).then(_OFFSET).is_first_distinct())
    return extents.with_columns(pl.col("role").cast(READ_ROLE))


def _with_compressed_lengths(extents: pl.DataFrame) -> pl.DataFrame:
    """A compressed extent has the length of its contents, but cannot reach past the next one."""
    following = pl.when(_OFFSET.shift(-1) > _OFFSET).then(_OFFSET.shift(-1)).backward_fill()
    encoded = pl.when(has_flag(ExtentFlag.ENCODED)).then(following - _OFFSET)
    by_offset = extents.with_row_index().sort("offset", "index")
    return by_offset.with_columns(length=pl.min_horizontal(_LENGTH, encoded)).sort("index")


def file_reads(assessment: Assessment, extents: pl.DataFrame) -> pl.DataFrame:
    """Return the reads that fetch `extents`, in the same columns. Each file's are in turn."""
    reads = _with_indirect_blocks(assessment, _adjacent_joined(extents))
    filesystem = assessment.filesystem
    return (
        _in_hash_order(reads, filesystem.block_bytes) if filesystem.lists_in_hash_order else reads
    )


def first_of_each_file(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the first of each file's extents or reads, which are adjacent in `rows`."""
    return rows.filter(pl.col("file").ne_missing(pl.col("file").shift()))


def _adjacent_joined(extents: pl.DataFrame) -> pl.DataFrame:
    continues = pl.all_horizontal(
        pl.col("file", "role") == pl.col("file", "role").shift(),
        (_OFFSET + _LENGTH).shift() == _OFFSET,
    ).fill_null(False)
    runs = extents.with_columns(first=~continues, bytes_before=_LENGTH.cum_sum() - _LENGTH)
    bytes_after = pl.col("bytes_before").shift(-1, fill_value=extents["length"].sum())
    runs = runs.filter("first").with_columns(length=bytes_after - pl.col("bytes_before"))
    return runs.select(extents.columns)


def _in_hash_order(reads: pl.DataFrame, block: int) -> pl.DataFrame:
    """Return `reads` with each indexed directory read a block at a time, in no useful order.

    Its first block has the index. The true order of the others follows hashes that no call tells.
    """
    is_directory = (reads["role"] == "dir").fill_null(False).to_numpy()
    counts = np.where(is_directory, -(-reads["length"].to_numpy() // block), 1)
    if counts.max(initial=1) == 1 or counts.sum(dtype=float) > len(counts) + _MOST_DIRECTORY_BLOCKS:
        return reads
    rows, index = expand_counts(counts)
    blocks = reads[rows].with_columns(
        offset=_OFFSET + pl.Series(index * block),
        length=pl.when(role="dir").then(_LENGTH.clip(upper_bound=block)).otherwise(_LENGTH),
    )
    is_leaf = (
        (pl.col("role") == "dir")
        & (pl.col("role").shift() == "dir")
        & (pl.col("file") == pl.col("file").shift())
    )
    leaves = blocks.select(pl.arg_where(is_leaf)).to_series().to_numpy()
    scrambled = blocks["offset"].to_numpy()[leaves].astype(np.uint64) * _SCRAMBLE
    scrambled = (scrambled ^ scrambled >> np.uint64(29)) * _SCRAMBLE
    order = np.arange(blocks.height, dtype=np.uint32)
    order[leaves] = leaves[np.lexsort((scrambled, blocks["file"].to_numpy()[leaves]))]
    return blocks[order]


def _with_indirect_blocks(assessment: Assessment, extents: pl.DataFrame) -> pl.DataFrame:
    """Return `extents` with a read of each long file's first indirect block, which a scan misses.

    Where a file's data runs on past its direct blocks without a gap, Linux's ext4 driver has put
    that block among the group's directories. It is read in mid-file, and counts as an inode read.
    """
    manifest, filesystem = assessment.manifest, assessment.filesystem
    scanned = "layout" in manifest.probes and manifest.source != "replay"
    if not (scanned and filesystem.hides_indirect_blocks):
        return extents
    block = filesystem.block_bytes
    direct = DIRECT_BLOCKS * block
    directory_blocks = (
        extents.filter(role="dir").unique("file").select(parent="file", directory_offset="offset")
    )
    rows = extents.with_row_index()
    long = rows.filter(role="data").filter(pl.col("file").is_first_distinct(), direct < _LENGTH)
    long = long.with_columns(parent=assessment.tree.files["parent"].gather(long["file"]))
    long = long.join(directory_blocks, on="parent")
    pieces = [
        rows.join(long, on="index", how="anti"),
        long.with_columns(length=pl.lit(direct, pl.Int64)),
        long.with_columns(
            role=pl.lit("inode", READ_ROLE),
            offset="directory_offset",
            length=pl.lit(block, pl.Int64),
        ),
        long.with_columns(offset=_OFFSET + direct, length=_LENGTH - direct),
    ]
    joined = pl.concat(piece.select(rows.columns) for piece in pieces)
    return joined.sort("index", maintain_order=True).drop("index")


def later_wait_bytes(manifest: Manifest) -> int:
    """Return how much of a file arrives with each wait after the first."""
    if (kib := manifest.number(READ_AHEAD_KIB)) is None:
        kib = _USUAL_READ_AHEAD_KIB
    return min(max(2 * kib << 10, _FIRST_READ_BYTES), _LONGEST_WAIT_BYTES)


def waits_for(manifest: Manifest, reads: pl.DataFrame) -> Integers:
    """Return how many times a reader waits for the device in each of `reads` (role, length)."""
    later = -((_FIRST_READ_BYTES - _LENGTH) // later_wait_bytes(manifest))
    waits = pl.when(role="data").then(1 + later.clip(lower_bound=0)).otherwise(1)
    return reads.select(waits.cast(pl.Int64)).to_series().to_numpy()


def pick_waits(
    manifest: Manifest, reads: pl.DataFrame, wanted: Integers
) -> tuple[Integers, Integers]:
    """Return the offsets and lengths of the `wanted` waits, counted through all of `reads`."""
    waits, later = waits_for(manifest, reads), later_wait_bytes(manifest)
    rows = np.searchsorted(np.cumsum(waits), wanted, side="right")
    index = wanted - (np.cumsum(waits) - waits)[rows]
    starts = np.where(index == 0, 0, _FIRST_READ_BYTES + (index - 1) * later)
    is_last = index == waits[rows] - 1
    ends = np.where(is_last, reads["length"].to_numpy()[rows], _FIRST_READ_BYTES + index * later)
    return reads["offset"].to_numpy()[rows] + starts, ends - starts
