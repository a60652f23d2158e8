# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""From GETFSMAP's records to the tables "free" and "regions"."""

from collections.abc import Mapping

import polars as pl

from seekscope.capture.schema import conform, frame
from seekscope.portable.scanner.wire import Tag
from seekscope.sources.scan.program import Output
from seekscope.sources.scan.tree import take_rows


def _owner(kind: str, code: int) -> int:
    return ord(kind) << 32 | code


# ext4 shares XFS's codes where it has the same thing.
_LABELS = {
    _owner("\0", 1): "free",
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


def read_space(output: Output) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the free extents and the labelled regions, with neighbours of one kind joined."""
    offset, length, owner = take_rows(output, Tag.SPACE, 3)
    label = pl.col("owner").replace_strict(_LABELS, default=None, return_dtype=pl.String)
    end = pl.col("offset") + pl.col("length")
    apart = (pl.col("offset") != end.shift()) | (pl.col("label") != pl.col("label").shift())
    joined = (
        pl.DataFrame({"offset": offset, "length": length, "owner": owner})
        .with_columns(label=label)
        .drop_nulls("label")
        .sort("offset")
        .group_by(run=apart.fill_null(True).cum_sum(), maintain_order=True)
        .agg(pl.col("offset", "label").first(), pl.col("length").sum())
    )
    free = pl.col("label") == "free"
    regions = conform("regions", joined.filter(~free))
    if output.facts.get("log_start") and not (regions["label"] == "journal").any():
        regions = regions.vstack(_xfs_log(output.facts)).sort("offset")
    return conform("free", joined.filter(free)), regions


def _xfs_log(facts: Mapping[str, int]) -> pl.DataFrame:
    # XFS names owners only for root, and only with rmapbt. A block's number starts with its group.
    group, block = divmod(facts["log_start"], 1 << (facts["group_blocks"] - 1).bit_length())
    offset = (group * facts["group_blocks"] + block) * facts["block_bytes"]
    length = facts["log_blocks"] * facts["block_bytes"]
    return frame("regions", {"offset": [offset], "length": [length], "label": ["journal"]})
