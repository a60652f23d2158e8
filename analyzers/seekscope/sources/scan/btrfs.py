# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning what the scanner learnt of btrfs into segments, and into the table "nodes"."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from seekscope.capture.addresses import MEMBER
from seekscope.capture.arrays import array_segments
from seekscope.capture.manifest import Segment
from seekscope.capture.schema import ExtentFlag, FileFlag, conform, empty, has_flag
from seekscope.portable.scanner.wire import BtrfsTree, Tag
from seekscope.sources.scan.nodes import on_the_way
from seekscope.sources.scan.program import ScannerOutput


def chunk_segments(facts: Mapping[str, Any]) -> list[Segment]:
    """Return the segments of the chunks. What lies on a missing device is left out."""
    segments = []
    for offset, length, layout, stripe_bytes, stripes in facts.get("chunks", ()):
        members = [(f"{MEMBER}{device}" if device else "", start) for device, start in stripes]
        segments += array_segments(layout, offset, length, stripe_bytes, members)
    return [segment for segment in segments if segment.volume]


def tree_nodes(output: ScannerOutput, files: pl.DataFrame, extents: pl.DataFrame) -> pl.DataFrame:
    """Return the blocks of the trees that each file needs."""
    names = ["tree", "level", "position", "offset"]
    blocks = pl.DataFrame(dict(zip(names, output.take_columns(Tag.NODES), strict=True)))
    if blocks.is_empty():
        return empty("nodes")
    blocks = blocks.with_columns(length=output.facts["node_bytes"])
    position = 2 * pl.col("ino").cast(pl.Int64)
    inodes = files.with_row_index("file").filter(~has_flag(FileFlag.LINK))
    inodes = inodes.select("file", "subvolume", first=position, last=position + 1)
    data = extents.select(
        "file", "flags", first="offset", last=pl.col("offset") + pl.col("length") - 1
    )
    needs = {
        tree: ("inodes", rows)
        for (tree,), rows in inodes.partition_by("subvolume", as_dict=True).items()
    }
    needs[BtrfsTree.CHECKSUMS] = ("checksums", data.filter(~has_flag(ExtentFlag.UNWRITTEN)))
    needs[BtrfsTree.EXTENTS] = ("references", data.with_columns(last="first"))
    trees = blocks.partition_by("tree", as_dict=True)
    found = [
        rows.with_columns(role=pl.lit(role))
        for tree, (role, ranges) in needs.items()
        if (tree,) in trees
        for rows in on_the_way(trees[tree,], ranges)
    ]
    nodes = pl.concat([empty("nodes"), *(conform("nodes", rows) for rows in found)])
    return nodes.sort("file", maintain_order=True)
