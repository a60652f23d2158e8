# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seekscope.analyses.accumulators import LogHistogram
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.capture import writer
from seekscope.capture.reader import open_capture
from tests.support.requests import requests_capture


def figures(*arguments, **columns):
    return analyse_io(Assessment(requests_capture(*arguments, **columns)))


def test_distances_run_from_the_end_of_the_request_before():
    io = figures([100, 108, 200, 0])
    assert (io.requests, io.seeks) == (4, 2)
    assert io.seek_bytes.mean == pytest.approx((0 + 84 + 208) * 512 / 3)
    assert io.seek_bytes.median == 84 * 512
    assert io.dynamic_layout_score == 0.5


def test_flushes_discards_and_zeroes_move_no_head():
    io = figures(
        [0, 0, 8, 9000, 16, 5000, 24],
        sectors=[8, 0, 8, 64, 8, 64, 8],
        op=["read", "flush", "read", "discard", "write", "zero", "read"],
    )
    assert (io.requests, io.writes, io.seeks, io.flushes) == (4, 1, 0, 1)
    assert io.modelled_flush_seconds == pytest.approx(0.0083)


def test_each_disk_has_its_own_head():
    io = figures([0, 5000, 8, 5008], disk=[0, 1, 0, 1])
    assert io.seeks == 0
    assert [(device.name, device.requests) for device in io.devices] == [("sda", 2), ("sdb", 2)]


def test_no_seek_is_counted_across_a_loss_on_any_disk_even_if_a_flush_follows_it():
    io = figures(
        [0, 0, 0, 9000, 7000, 0],
        disk=[0, 1, 0, 0, 1, 1],
        op=["read", "read", "flush", "read", "read", "read"],
        after_loss=[False, False, True, False, False, False],
    )
    assert io.seeks == 1
    assert io.seek_bytes.mean == 7008 * 512


def test_far_sectors_are_exact():
    far = (1 << 51) + 1
    assert figures([far, far + 8, far + 17, far + 26]).seek_bytes.median == 512


def test_unknown_figures_are_not_zero():
    io = figures([0], op="write")
    assert (io.seek_bytes.mean, io.latency, io.dynamic_layout_score) == (None, None, None)


def test_the_split_into_parts_changes_nothing(tmp_path, monkeypatch):
    random = np.random.default_rng(2)
    whole = requests_capture(
        random.integers(0, 40, 500) * 8,
        disk=random.integers(0, 3, 500).tolist(),
        after_loss=(random.random(500) < 0.05).tolist(),
    )
    monkeypatch.setattr(writer, "PART_ROWS", 37)
    writer.save_capture(whole, tmp_path / "parts.seek")
    with open_capture(tmp_path / "parts.seek") as parts:
        assert len(list(parts.parts("io"))) == 14
        split, expected = analyse_io(Assessment(parts)), analyse_io(Assessment(whole))
    assert (split.seeks, split.distances) == (expected.seeks, expected.distances)
    assert split.seek_bytes == expected.seek_bytes
    assert split.modelled_seconds == pytest.approx(expected.modelled_seconds)


@given(st.lists(st.integers(0, 1 << 52) | st.integers(1 << 20, (1 << 20) + 99), min_size=1))
def test_quantiles_equal_numpys(numbers):
    batches = np.array_split(np.array(numbers), 3)
    histogram = LogHistogram()
    for batch in batches:
        histogram.add(batch)
    expected = np.quantile(numbers, [0.5, 0.99], method="higher").tolist()
    assert histogram.exact([0.5, 0.99], batches) == expected
    assert histogram.approximate(0.5) == pytest.approx(expected[0], rel=1e-3)
