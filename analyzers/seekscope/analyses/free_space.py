# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Free space: how much, in what pieces and in which groups.

It tells a bad policy, which scatters files although there is room, from a full or aged file system.
"""

import dataclasses
from typing import Literal

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.capture.addresses import Integers, bytes_between
from seekscope.capture.manifest import FileSystemInfo

SMALL_BYTES = 64 << 10
FULL_GROUP = 0.95

_LITTLE_FREE = 0.1
_MOSTLY = 0.5
_CLASS_STARTS = np.array([0, 16 << 10, SMALL_BYTES, 1 << 20, 16 << 20, 256 << 20])


@dataclasses.dataclass(frozen=True)
class SizeClass:
    """The free extents from `from_bytes` up to the next class."""

    from_bytes: int
    extents: int
    bytes: int


@dataclasses.dataclass(frozen=True)
class FreeSpace:
    """The free space of a whole file system."""

    condition: Literal["full", "fragmented", "roomy"]
    free_bytes: int
    free_share: float
    extents: int
    largest_bytes: int
    median_bytes: int  # Half of the free bytes are in extents of this size or less.
    small_share: float  # Of the free bytes, those in extents below SMALL_BYTES.
    sizes: list[SizeClass]
    group_fill: list[float]  # From 0 to 1 for each group; empty if the geometry is unknown.
    full_groups: int | None


def analyse_free(assessment: Assessment) -> FreeSpace | None:
    """Return the figures, or None if the capture has no map of the free space."""
    capture, filesystem = assessment.capture, assessment.manifest.filesystem
    if filesystem is None or "free" in assessment.manifest.not_recorded:
        return None
    if "metaslabs" in capture.tables:
        return _of_metaslabs(capture.table("metaslabs").drop_nulls())
    # A scan of a file system with no free block has regions only.
    scanned = assessment.manifest.source != "replay" and "regions" in capture.tables
    if "free" not in capture.tables and not scanned:
        return None
    free = capture.table("free").drop_nulls()
    offsets, lengths = free["offset"].to_numpy(), free["length"].to_numpy().clip(min=0)
    total = int(lengths.sum())
    is_logical = assessment.filesystem.logical_addresses
    end = int((offsets + lengths).max(initial=0))
    size = max(filesystem.size or 1, total if is_logical else end)
    if is_logical and filesystem.segments:  # statfs counts parity in the size, but not as free.
        size = min(size, max(end - min(each.offset for each in filesystem.segments), total, 1))
    fill = _group_fill(filesystem, size, offsets, lengths)
    ordered = np.sort(lengths)
    return _of_bins(ordered, np.ones_like(ordered), ordered, size, fill)


def _of_metaslabs(rows: pl.DataFrame) -> FreeSpace:
    """Return the figures of a ZFS pool. Its groups are metaslabs, and sizes are to within 2x."""
    slabs = rows.group_by("offset", "length", maintain_order=True).agg(pl.sum("bytes"))
    rows = rows.filter(pl.col("extents") > 0, pl.col("bytes") > 0).sort("from_bytes")
    starts, extents, sizes = (rows[name].to_numpy() for name in ("from_bytes", "extents", "bytes"))
    fill = (1 - slabs["bytes"] / slabs["length"]).clip(0).round(4).to_list()
    return _of_bins(starts, extents, sizes, max(int(slabs["length"].sum()), 1), fill)


def _of_bins(
    starts: Integers, extents: Integers, sizes: Integers, capacity: int, fill: list[float]
) -> FreeSpace:
    """Return the figures of a histogram of free extents, with the smallest first.

    For each bin, `starts` has the least length, `extents` the count and `sizes` the total bytes.
    """
    total, means = int(sizes.sum()), sizes // extents
    small_share = int(sizes[starts < SMALL_BYTES].sum()) / total if total else 0.0
    classes = np.searchsorted(_CLASS_STARTS, starts, side="right") - 1
    return FreeSpace(
        condition=_condition(total / capacity, small_share),
        free_bytes=total,
        free_share=total / capacity,
        extents=int(extents.sum()),
        largest_bytes=int(means.max(initial=0)),
        median_bytes=int(means[np.searchsorted(sizes.cumsum(), (total + 1) // 2)]) if total else 0,
        small_share=small_share,
        sizes=[
            SizeClass(
                int(start), int(extents[classes == at].sum()), int(sizes[classes == at].sum())
            )
            for at, start in enumerate(_CLASS_STARTS)
        ],
        group_fill=fill,
        full_groups=sum(share >= FULL_GROUP for share in fill) if fill else None,
    )


def _condition(free_share: float, small_share: float) -> Literal["full", "fragmented", "roomy"]:
    if free_share < _LITTLE_FREE:
        return "full"
    return "fragmented" if small_share >= _MOSTLY else "roomy"


def _group_fill(
    filesystem: FileSystemInfo, size: int, offsets: Integers, lengths: Integers
) -> list[float]:
    """Return how full each group is, or nothing if the groups are unknown."""
    geometry = filesystem.geometry
    # No real file system has more groups than this; a damaged manifest might claim to.
    if geometry is None or geometry.groups > 1 << 24:
        return []
    edges = geometry.first_offset + np.arange(geometry.groups + 1) * geometry.group_bytes
    if edges[-2] < size < edges[-1]:
        edges[-1] = size
    free = bytes_between(edges, offsets, lengths)
    fill: list[float] = (1 - free / np.diff(edges)).round(4).tolist()
    return fill
