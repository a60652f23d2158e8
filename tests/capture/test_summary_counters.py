# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Requests folded into the counters of summary mode."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seekscope.capture.counters import OFFSET_BINS, Summariser, offset_bin_sectors, seek_bin
from seekscope.capture.manifest import Disk
from seekscope.capture.schema import frame

DISKS = [Disk(name="a", size=1 << 30), Disk(name="b", size=1 << 30)]
COLUMNS = ("disk", "sector", "sectors", "op", "after_loss")
REQUESTS = [
    (0, 0, 8, "read", False),
    (1, 9000, 8, "write", False),
    (0, 8, 9, "read", False),
    (0, 0, 0, "flush", False),
    (0, 500_000, 64, "discard", False),
    (0, 117, 8, "write", False),
    (1, 8, 8, "read", False),
    (0, 0, 0, "flush", True),
    (0, 20_000, 8, "read", False),
]


def requests(rows):
    columns = dict(zip(COLUMNS, zip(*rows, strict=True), strict=True))
    return frame("io", columns | {"time": [5] * len(rows), "comm": [b"tar"] * len(rows)})


@pytest.mark.parametrize("batch", [1, 2, len(REQUESTS)])
def test_counters_are_those_worked_out_on_paper_in_batches_of_any_size(batch):
    summariser = Summariser(DISKS)
    counters = pl.concat(
        summariser.counters(part) for part in requests(REQUESTS).iter_slices(batch)
    )
    totals = counters.group_by("name", "disk", "key").agg(pl.col("value").sum())
    assert {row[:3]: row[3] for row in totals.rows()} == {
        ("io.read_seeks", 0, 0): 1,
        ("io.write_seeks", 0, 64): 1,
        ("io.read_seeks", 1, -8192): 1,
        ("io.seek_sectors", 0, None): 100,
        ("io.seek_sectors", 1, None): 9000,
        ("io.read_offsets", 0, 0): 2,
        ("io.read_offsets", 0, 16384): 1,
        ("io.read_offsets", 1, 0): 1,
        ("io.write_offsets", 0, 0): 1,
        ("io.write_offsets", 1, 8192): 1,
        ("io.read_sectors", 0, None): 25,
        ("io.read_sectors", 1, None): 8,
        ("io.write_sectors", 0, None): 8,
        ("io.write_sectors", 1, None): 8,
        ("io.read_blocks", 0, None): 4,
        ("io.read_blocks", 1, None): 1,
        ("io.process_requests", None, None): 6,
    }


@given(st.integers(-(1 << 53), 1 << 53))
def test_a_seek_bin_is_the_power_of_two_next_towards_zero(distance):
    expected = 1 << abs(distance).bit_length() >> 1
    found = pl.select(seek_bin(pl.lit(distance, pl.Int64))).item()
    assert found == (expected if distance > 0 else -expected)


@given(st.integers(1, 1 << 52))
def test_offset_bins_are_the_narrowest_that_cover_the_disk(sectors):
    width = offset_bin_sectors(sectors * 512)
    assert width // 2 * OFFSET_BINS < sectors <= width * OFFSET_BINS
