# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Converting between a capture's addresses: inodes, groups, file-system offsets and disks."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.base.arrays import expand_counts
from seekscope.capture.manifest import Geometry, Segment, Stripe

Integers = NDArray[np.int64]

# The start of the name of a volume that belongs to its file system alone: a device of btrfs or ZFS.
MEMBER = "member:"
_MAX_LAYERS = 8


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
    """Maps the offsets of a file system to its disks, and back, through any `volumes` between.

    A single plain segment is taken to cover everything. Otherwise an extent that touches no
    segment is put at that address of disk 0, so with none the file system is one whole disk. The
    part of an extent that overhangs its segments is left out.
    """

    def __init__(
        self, segments: Sequence[Segment], volumes: Mapping[str, Sequence[Segment]] | None = None
    ) -> None:
        self.segments = list(segments)
        self._volumes = volumes or {}
        # Each volume is seen as a disk with a negative number, and then mapped in its turn.
        self._numbers = {name: -1 - index for index, name in enumerate(self._volumes)}
        self._layers = {name: _Layer(own, self._numbers) for name, own in self._volumes.items()}
        self._top = _Layer(self.segments, self._numbers)
        self.known = self._reaches_disks(self._top, _MAX_LAYERS)

    def _below(self, layer: "_Layer") -> dict[int, "_Layer"]:
        return {self._numbers[name]: self._layers[name] for name in layer.volumes}

    def _reaches_disks(self, layer: "_Layer", layers_left: int) -> bool:
        if not (layer.segments and layers_left and layer.volumes <= self._layers.keys()):
            return False
        return all(
            self._reaches_disks(each, layers_left - 1) for each in self._below(layer).values()
        )

    def copies(self, offsets: Integers, lengths: Integers) -> Pieces:
        """Return every piece of every copy of the extents: all that writing them would touch."""
        return self._pieces(self._top, offsets, lengths, every_copy=True)

    def reads(self, offsets: Integers, lengths: Integers) -> Pieces:
        """Return the pieces that reading the extents fetches, in order: those of the first copy."""
        return self._pieces(self._top, offsets, lengths, every_copy=False)

    def _pieces(
        self, layer: "_Layer", offsets: Integers, lengths: Integers, *, every_copy: bool
    ) -> Pieces:
        if not self.known:
            return Pieces(np.arange(len(offsets)), np.zeros_like(offsets), offsets, lengths)
        pieces = layer.locate(offsets, lengths, every_copy=every_copy)
        if not layer.volumes:
            return pieces
        rows = np.flatnonzero(pieces.disk >= 0)
        found = [np.array([rows, *(column[rows] for column in pieces[1:])])]
        for number, below in self._below(layer).items():
            rows = np.flatnonzero(pieces.disk == number)
            own = self._pieces(
                below, pieces.address[rows], pieces.length[rows], every_copy=every_copy
            )
            found.append(np.array([rows[own.extent], *own[1:]]))
        columns = np.concatenate(found, axis=1)
        row, disk, address, length = columns[:, np.argsort(columns[0], kind="stable")]
        return Pieces(pieces.extent[row], disk, address, length)

    def starts(self, offsets: Integers) -> tuple[Integers, Integers]:
        """Return the disk, and the address on it, from which each offset is read."""
        pieces = self.reads(offsets, np.ones_like(offsets))
        first = np.searchsorted(pieces.extent, np.arange(len(offsets)))
        return pieces.disk[first], pieces.address[first]

    def offsets(self, disks: Integers, addresses: Integers) -> Integers:
        """Return the offset that each disk address holds, or -1 for parity and other volumes."""
        if not self.known:
            return np.full_like(addresses, -1)
        return self._offsets(self._top, disks, addresses)

    def _offsets(self, layer: "_Layer", disks: Integers, addresses: Integers) -> Integers:
        targets, places = disks.copy(), addresses.copy()
        for number, below in self._below(layer).items():
            on_volume = self._offsets(below, disks, addresses)
            inside = on_volume >= 0
            targets[inside], places[inside] = number, on_volume[inside]
        return layer.offsets(targets, places)

    def holds(self, disks: Integers, addresses: Integers) -> NDArray[np.bool_]:
        """Return whether each disk address is the file system's.

        That of a pool's member is even if no offset leads there, as to a label or a superblock.
        """
        inside: NDArray[np.bool_] = self.offsets(disks, addresses) >= 0
        for name, layer in self._layers.items():
            if name.startswith(MEMBER) and self._reaches_disks(layer, _MAX_LAYERS):
                inside |= self._offsets(layer, disks, addresses) >= 0
        return inside


class _Layer:
    """The segments of a file system or of one volume. btrfs may have tens of thousands."""

    def __init__(self, segments: Sequence[Segment], numbers: Mapping[str, int]) -> None:
        self.segments = segments
        self.volumes = {each.volume for each in segments if each.volume is not None}
        self._targets = np.array(
            [
                each.disk if each.volume is None else numbers.get(each.volume, 0)
                for each in segments
            ],
            np.int64,
        )
        self._starts = np.array([each.offset for each in segments], np.int64)
        self._ends = self._starts + np.array([each.length for each in segments], np.int64)
        self._places = np.array([each.disk_offset for each in segments], np.int64)
        firsts = {(s.offset, s.length, s.stripe): at for at, s in reversed([*enumerate(segments)])}
        self._is_first_copy = np.isin(np.arange(len(segments)), list(firsts.values()))

    def locate(self, offsets: Integers, lengths: Integers, *, every_copy: bool) -> Pieces:
        """Return the pieces of the extents, sorted by extent and then by offset."""
        indexes, ends = np.arange(len(offsets)), offsets + np.maximum(lengths, 1)
        used = self._is_first_copy | every_copy
        if used.sum() == 1 and not self.segments[0].stripe:  # The usual case needs no sorting.
            addresses = offsets - self._starts[0] + self._places[0]
            return Pieces(indexes, np.full_like(offsets, self._targets[0]), addresses, lengths)
        # In order of offset, the extents that can reach into a segment are one slice.
        order = np.argsort(offsets, kind="stable")
        firsts = np.searchsorted(np.maximum.accumulate(ends[order]), self._starts, side="right")
        lasts = np.searchsorted(offsets[order], self._ends)
        found, unmapped = [], np.ones(len(offsets), np.bool_)
        for at in np.flatnonzero(used & (firsts < lasts)).tolist():
            near = order[firsts[at] : lasts[at]]
            owner, address, length, offset = _in_segment(
                self.segments[at], offsets[near], ends[near]
            )
            target = np.full_like(owner, self._targets[at])
            found.append(np.array([near[owner], target, address, length, offset]))
            unmapped[near[owner]] = False
        rest = indexes[unmapped]
        found.append(
            np.array([rest, np.zeros_like(rest), offsets[rest], lengths[rest], offsets[rest]])
        )
        extent, disk, address, length, offset = np.concatenate(found, axis=1)
        order = np.lexsort((offset, extent))
        return Pieces(extent[order], disk[order], address[order], length[order])

    def offsets(self, targets: Integers, addresses: Integers) -> Integers:
        """Return the offset that each address of a disk or volume holds, or -1."""
        offsets = np.full_like(addresses, -1)
        for target in np.unique(self._targets):
            rows = np.flatnonzero(targets == target)
            own = np.flatnonzero(self._targets == target).tolist()
            if len(own) == 1:
                offsets[rows] = _offsets_in(self.segments[own[0]], addresses[rows])
                continue
            rows = rows[np.argsort(addresses[rows], kind="stable")]
            # A segment takes up no more of its disk than its length, or one stride more.
            strides = [
                stripe.disk_stride if (stripe := self.segments[at].stripe) else 0 for at in own
            ]
            reach = self._places[own] + (self._ends - self._starts)[own] + strides
            firsts, lasts = np.searchsorted(addresses[rows], [self._places[own], reach])
            for at, first, last in np.array([own, firsts, lasts]).T[firsts < lasts].tolist():
                found = _offsets_in(self.segments[at], addresses[rows[first:last]])
                offsets[rows[first:last][found >= 0]] = found[found >= 0]
        return offsets


def _offsets_in(segment: Segment, addresses: Integers) -> Integers:
    within = addresses - segment.disk_offset
    inside = within >= 0
    if stripe := segment.stripe:
        chunk, in_chunk = np.divmod(within, stripe.disk_stride)
        inside &= in_chunk < stripe.chunk
        within = chunk * stripe.stride + in_chunk
    return np.where(inside & (within < segment.length), within + segment.offset, -1)


def _in_segment(segment: Segment, starts: Integers, ends: Integers) -> Integers:
    """Return four rows: each piece's index in `starts`, address, length and offset."""
    whole = max(segment.length, 1)
    stripe = segment.stripe or Stripe(chunk=whole, stride=whole, disk_stride=whole)
    starts, ends = (np.clip(bound - segment.offset, 0, segment.length) for bound in (starts, ends))
    if stripe.disk_stride == stripe.chunk:  # An extent's chunks touch, and so are one piece.
        first, last = (
            bound // stripe.stride * stripe.chunk + np.minimum(bound % stripe.stride, stripe.chunk)
            for bound in (starts, ends)
        )
        owner, length = np.arange(len(starts)), last - first
        start, address = first // stripe.chunk * stripe.stride + first % stripe.chunk, first
    else:  # One candidate piece for each stride that an extent touches.
        first_stride = starts // stripe.stride
        counts = np.maximum((ends - 1) // stripe.stride - first_stride + 1, 0)
        owner, strides_past_first = expand_counts(counts)
        stride = first_stride[owner] + strides_past_first
        chunk_start = stride * stripe.stride
        start = np.maximum(starts[owner], chunk_start)
        length = np.minimum(ends[owner], chunk_start + stripe.chunk) - start
        address = stride * stripe.disk_stride + start - chunk_start
    pieces = [owner, address + segment.disk_offset, length, start + segment.offset]
    return np.array(pieces, np.int64)[:, length > 0]


def bytes_between(edges: Integers, offsets: Integers, lengths: Integers) -> Integers:
    """Return how many bytes of the extents lie between each two `edges`, such as those of groups.

    The extents are in order of offset.
    """
    # Below an edge lie all the extents that start there, less what the last has beyond it.
    started = np.searchsorted(offsets, edges)
    beyond = np.maximum(np.concatenate(([0], offsets + lengths))[started] - edges, 0)
    return np.diff(np.concatenate(([0], np.cumsum(lengths)))[started] - beyond)
