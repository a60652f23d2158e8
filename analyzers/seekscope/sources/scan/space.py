# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning GETFSMAP's records into the tables "free" and "regions"."""

from collections.abc import Mapping

import polars as pl

from seekscope.capture.schema import conform, frame
from seekscope.portable.scanner.wire import SpaceOwner, Tag
from seekscope.sources.scan.program import ScannerOutput


def _owner(kind: str, code: int) -> int:
    """Return the owner that FMR_OWNER(kind, code) of linux/fsmap.h makes."""
    return ord(kind) << 32 | code


# ext4 shares XFS's codes where it has the same thing.
_LABELS = {
    SpaceOwner.FREE: "free",
    SpaceOwner.METADATA_CHUNK: "metadata trees",
    SpaceOwner.SYSTEM_CHUNK: "chunk tree",
    _owner("X", 1): "superblock",
    _owner("X", 2): "journal",
    _owner("X", 3): "free-space btree",
    _owner("X", 4): "inode btree",
    _owner("X", 5): "inodes",
    _owner("X", 6): "refcount btree",
    _owner("f", 1): "group descriptors",
    _owner("f", 2): "group descriptors",
    _owner("f", 3): "block bitmap",
    _owner("f", 4): "inode bitmap",
}


def read_space(output: ScannerOutput) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the free extents and the labelled regions, with neighbours of one kind joined."""
    offset, length, owner = output.take_columns(Tag.SPACE)
    label = pl.col("owner").replace_strict(_LABELS, default=None, return_dtype=pl.String)
    end = pl.col("offset") + pl.col("length")
    starts_run = (pl.col("offset") != end.shift()) | (pl.col("label") != pl.col("label").shift())
    joined = (
        pl.DataFrame({"offset": offset, "length": length, "owner": owner})
        .with_columns(label=label)
        .drop_nulls("label")
        .sort("offset")
        .group_by(run=starts_run.fill_null(True).cum_sum(), maintain_order=True)
        .agg(pl.col("offset", "label").first(), pl.col("length").sum())
    )
    free = pl.col("label") == "free"
    regions = conform("regions", joined.filter(~free))
    if output.facts.get("log_start") and not (regions["label"] == "journal").any():
        regions = regions.vstack(_xfs_log(output.facts)).sort("offset")
    return conform("free", joined.filter(free)), regions


def _xfs_log(facts: Mapping[str, int]) -> pl.DataFrame:
    """Return the region of XFS's log, which GETFSMAP labels only for root and with rmapbt."""
    # The high bits of an XFS block number are its allocation group.
    group, block = divmod(facts["log_start"], 1 << (facts["group_blocks"] - 1).bit_length())
    offset = (group * facts["group_blocks"] + block) * facts["block_bytes"]
    length = facts["log_blocks"] * facts["block_bytes"]
    return frame("regions", {"offset": [offset], "length": [length], "label": ["journal"]})
