# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Converting between a capture's addresses: inodes, groups, file-system offsets and disks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.base.arrays import expand_counts
from seekscope.capture.manifest import Geometry, Segment, Stripe

Integers = NDArray[np.int64]


def group_of_inode(geometry: Geometry, ino: pl.Expr) -> pl.Expr:
    """Return the group that holds each inode."""
    return ((ino - geometry.first_inode) // geometry.inodes_per_group).cast(pl.Int64)


def group_of_offset(geometry: Geometry, offset: pl.Expr) -> pl.Expr:
    """Return the group that holds each file-system offset."""
    return ((offset - geometry.first_offset) // geometry.group_bytes).clip(lower_bound=0)


class Pieces(NamedTuple):
    """Where extents lie on the disks, in bytes. An extent may have several pieces, or copies."""

    extent: Integers  # Its index among those asked for.
    disk: Integers
    address: Integers
    length: Integers


class AddressMap:
    """Maps the offsets of a file system to its disks, and back.

    A single plain segment is taken to cover everything. Otherwise an extent that touches no
    segment is put at that address of disk 0, so with none the file system is one whole disk. The
    part of an extent that overhangs its segments is left out.
    """

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments = list(segments)
        self.known = bool(segments)

    def copies(self, offsets: Integers, lengths: Integers) -> Pieces:
        """Return every piece of every copy of the extents: all that writing them would touch."""
        return _locate(self.segments, offsets, lengths)

    def reads(self, offsets: Integers, lengths: Integers) -> Pieces:
        """Return the pieces that reading the extents fetches, in order: those of the first copy."""
        first_copies = {(s.offset, s.length, s.stripe): s for s in reversed(self.segments)}
        return _locate(list(first_copies.values()), offsets, lengths)

    def starts(self, offsets: Integers) -> tuple[Integers, Integers]:
        """Return the disk, and the address on it, from which each offset is read."""
        pieces = self.reads(offsets, np.ones_like(offsets))
        first = np.searchsorted(pieces.extent, np.arange(len(offsets)))
        return pieces.disk[first], pieces.address[first]

    def offsets(self, disks: Integers, addresses: Integers) -> Integers:
        """Return the offset that each disk address holds, or -1 for parity and other volumes."""
        offsets = np.full_like(addresses, -1)
        for segment in self.segments:
            within = addresses - segment.disk_offset
            inside = (disks == segment.disk) & (within >= 0)
            if stripe := segment.stripe:
                chunk, in_chunk = np.divmod(within, stripe.disk_stride)
                inside &= in_chunk < stripe.chunk
                within = chunk * stripe.stride + in_chunk
            inside &= within < segment.length
            offsets[inside] = within[inside] + segment.offset
        return offsets


def _locate(segments: Sequence[Segment], offsets: Integers, lengths: Integers) -> Pieces:
    """Return the pieces of the extents in `segments`, sorted by extent and then by offset."""
    indexes, ends = np.arange(len(offsets)), offsets + np.maximum(lengths, 1)
    if len(segments) == 1 and not segments[0].stripe:  # The usual case needs no sorting.
        (only,) = segments
        disks = np.full_like(offsets, only.disk)
        return Pieces(indexes, disks, offsets - only.offset + only.disk_offset, lengths)
    # In order of offset, the extents that can reach into a segment are one slice.
    order = np.argsort(offsets, kind="stable")
    sorted_offsets, furthest_end = offsets[order], np.maximum.accumulate(ends[order])
    found, unmapped = [], np.ones(len(offsets), np.bool_)
    for segment in segments:
        first = np.searchsorted(furthest_end, segment.offset, side="right")
        last = np.searchsorted(sorted_offsets, segment.offset + segment.length)
        near = order[first:last]
        found.append(_in_segment(segment, near, offsets[near], ends[near]))
        unmapped[found[-1][0]] = False
    rest = indexes[unmapped]
    found.append(np.array([rest, np.zeros_like(rest), offsets[rest], lengths[rest], offsets[rest]]))
    extent, disk, address, length, offset = np.concatenate(found, axis=1)
    order = np.lexsort((offset, extent))
    return Pieces(extent[order], disk[order], address[order], length[order])


def _in_segment(segment: Segment, extents: Integers, starts: Integers, ends: Integers) -> Integers:
    """Return five rows: the fields of `Pieces`, and each piece's offset."""
    whole = max(segment.length, 1)
    stripe = segment.stripe or Stripe(chunk=whole, stride=whole, disk_stride=whole)
    starts, ends = (np.clip(bound - segment.offset, 0, segment.length) for bound in (starts, ends))
    # One candidate piece for each stride that an extent touches.
    first_stride = starts // stripe.stride
    counts = np.maximum((ends - 1) // stripe.stride - first_stride + 1, 0)
    owner, strides_past_first = expand_counts(counts)
    stride = first_stride[owner] + strides_past_first
    chunk_start = stride * stripe.stride
    start = np.maximum(starts[owner], chunk_start)
    length = np.minimum(ends[owner], chunk_start + stripe.chunk) - start
    address = segment.disk_offset + stride * stripe.disk_stride + start - chunk_start
    disk = np.full_like(start, segment.disk)
    pieces = np.array([extents[owner], disk, address, length, start + segment.offset], np.int64)
    return pieces[:, length > 0]


def bytes_between(edges: Integers, offsets: Integers, lengths: Integers) -> Integers:
    """Return how many bytes of the extents lie between each two `edges`, such as those of groups.

    The extents are in order of offset.
    """
    # Below an edge lie all the extents that start there, less what the last has beyond it.
    started = np.searchsorted(offsets, edges)
    beyond = np.maximum(np.concatenate(([0], offsets + lengths))[started] - edges, 0)
    return np.diff(np.concatenate(([0], np.cumsum(lengths)))[started] - beyond)
