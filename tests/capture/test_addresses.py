# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The address map, against arrays that are laid out byte by byte, and against a real gstripe."""

import itertools

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seekscope.capture.addresses import AddressMap
from seekscope.capture.manifest import Segment, Stripe
from seekscope.sources.open import open_input
from tests.support.needs import FIXTURES

CHUNK, DISKS, ROWS = 4, 3, 6


def linear():
    segments = [
        Segment(offset=0, length=10, disk=1, disk_offset=50),
        Segment(offset=10, length=14, disk=0, disk_offset=3),
    ]
    return segments, [[(1, 50 + n)] for n in range(10)] + [[(0, 3 + n)] for n in range(14)]


def mirror():
    segments = [Segment(offset=0, length=24, disk=disk, disk_offset=7 * disk) for disk in (0, 1)]
    return segments, [[(0, n), (1, 7 + n)] for n in range(24)]


def by_chunks(places, period, disk_stride):
    """Segments and bytes for chunks at `places`, a list of (disk, row) that repeats by `period`."""
    size, stripe = (
        len(places) * CHUNK,
        Stripe(chunk=CHUNK, stride=period * CHUNK, disk_stride=disk_stride),
    )
    segments = [
        Segment(
            offset=n * CHUNK,
            length=size - n * CHUNK,
            disk=disk,
            disk_offset=row * CHUNK,
            stripe=stripe,
        )
        for n, (disk, row) in enumerate(places[:period])
    ]
    return segments, [[(disk, row * CHUNK + n)] for disk, row in places for n in range(CHUNK)]


def raid0():
    return by_chunks([(disk, row) for row in range(ROWS) for disk in range(DISKS)], DISKS, CHUNK)


def raid5():
    # Left-symmetric: the parity moves one disk to the left in each row, and the data follows it.
    places = [((DISKS - row + n) % DISKS, row) for row in range(ROWS) for n in range(DISKS - 1)]
    return by_chunks(places, DISKS * (DISKS - 1), DISKS * CHUNK)


LAYOUTS = pytest.mark.parametrize("layout", [linear, mirror, raid0, raid5])


def bytes_of(pieces, extent):
    rows = zip(*pieces, strict=True)
    return [
        (disk, start + n)
        for own, disk, start, length in rows
        if own == extent
        for n in range(length)
    ]


@LAYOUTS
@given(extents=st.lists(st.tuples(st.integers(0, 11), st.integers(1, 13)), max_size=5))
def test_extents_reach_exactly_their_bytes(layout, extents):
    segments, places = layout()
    offsets, lengths = np.array(extents, np.int64).reshape(-1, 2).T
    reads, copies = (
        AddressMap(segments).reads(offsets, lengths),
        AddressMap(segments).copies(offsets, lengths),
    )
    for index, (offset, length) in enumerate(extents):
        wanted = places[offset : offset + length]
        assert bytes_of(reads, index)[0] == wanted[0][0]
        assert sorted(bytes_of(reads, index)) == sorted(every[0] for every in wanted)
        assert sorted(bytes_of(copies, index)) == sorted(
            place for every in wanted for place in every
        )


@LAYOUTS
def test_each_address_leads_back_to_its_offset_and_parity_to_none(layout):
    segments, places = layout()
    holds = {place: offset for offset, every in enumerate(places) for place in every}
    everywhere = list(itertools.product(range(DISKS), range(80)))
    offsets = AddressMap(segments).offsets(*np.array(everywhere).T)
    assert offsets.tolist() == [holds.get(place, -1) for place in everywhere]


def test_with_no_segments_the_file_system_is_one_whole_disk():
    disks, addresses = AddressMap([]).starts(np.array([5, 0]))
    assert (disks.tolist(), addresses.tolist()) == ([0, 0], [5, 0])


def test_a_gstripes_writes_land_in_the_blocks_that_their_inodes_were_given():
    with open_input(FIXTURES / "freebsd-spools/stripe-make.spool.xz") as capture:
        names = [disk.name for disk in capture.manifest.disks]
        writes = capture.table("io").filter(op="write").drop_nulls("ino")
        blocks = capture.table("allocs").filter(event="blocks").select("ino", "offset", "length")
    partitions = {"vtbd4": 20480, "vtbd5": 104878080}  # The members, and where each starts.
    stripe = Stripe(chunk=64 << 10, stride=128 << 10, disk_stride=64 << 10)  # gstripe's default.
    segments = [
        Segment(
            offset=n * stripe.chunk,
            length=4 << 30,
            disk=names.index(name),
            disk_offset=start,
            stripe=stripe,
        )
        for n, (name, start) in enumerate(partitions.items())
    ]
    at = AddressMap(segments).offsets(writes["disk"].to_numpy(), writes["sector"].to_numpy() * 512)
    joined = writes.select("ino", at=at).with_row_index().join(blocks, on="ino")
    inside = (pl.col("at") - pl.col("offset")).is_between(0, pl.col("length"), closed="left")
    assert joined.filter(inside)["index"].n_unique() == joined["index"].n_unique() > 400
