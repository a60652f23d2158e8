# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seekscope.heatmap.axes import (
    DISK_STRIDE,
    DistanceScale,
    FoldedScale,
    LatencyScale,
    LinearScale,
)
from seekscope.heatmap.labels import bin_label, fold_label, ticks

SECTORS = st.integers(0, 1 << 52) | st.integers(0, 1 << 20)
BINS = st.integers(8, 300)


def axis_of(scale, values, bins):
    values = np.array(values, np.int64)
    scale.include(values, values)
    return scale.axis(bins)


def assert_holds(axis, values):
    assert (np.diff(axis.edges) > 0).all()
    values = np.array(values, np.int64)
    bins = axis.locate(values)
    assert (axis.edges[bins] <= values).all()
    assert (values < axis.edges[bins + 1]).all()
    assert not set(bins.tolist()) & set(axis.folds)
    assert all(0 <= tick.position <= axis.bins for tick in ticks(axis, 10))
    assert all(bin_label(axis, index) for index in bins)


@given(st.lists(SECTORS, min_size=1, max_size=200), BINS, st.booleans())
def test_folding_never_hides_a_value(values, bins, fold):
    axis = axis_of(FoldedScale("offset", "address", fold=fold, grain=8), values, bins)
    assert_holds(axis, values)
    assert axis.bins <= bins
    assert fold or not axis.folds


@given(st.lists(st.integers(-(1 << 61), 1 << 61), min_size=1, max_size=20), BINS)
def test_time_is_cut_into_equal_bins(values, bins):
    axis = axis_of(LinearScale("time", "time", 1000), values, bins)
    assert_holds(axis, values)
    assert axis.bins <= bins
    assert len(set(np.diff(axis.edges))) == 1


@given(st.lists(SECTORS | SECTORS.map(lambda value: -value), min_size=1, max_size=20), BINS)
def test_distances_are_symmetric_and_zero_has_its_own_bin(values, bins):
    axis = axis_of(DistanceScale(signed=True), values, bins)
    assert_holds(axis, values)
    middle = axis.bins // 2
    assert axis.edges[middle : middle + 2].tolist() == [0, 1]
    values = np.array(values)
    assert (axis.locate(values) - middle == middle - axis.locate(-values)).all()


@given(st.lists(st.integers(1, 1 << 60), min_size=1, max_size=20), BINS)
def test_latencies_fit(values, bins):
    assert_holds(axis_of(LatencyScale("latency", "latency"), values, bins), values)


def test_a_small_tree_on_a_16_tb_disk_fills_the_axis():
    tree = (1 << 34) + 8 * np.arange(4096)
    axis = axis_of(FoldedScale("offset", "address", fold=True, grain=8), [2, *tree, 1 << 35], 80)
    assert len(set(axis.locate(tree))) > 50
    assert [fold_label(axis, fold) for fold in axis.folds] == ["8 TiB empty"] * 2
    assert {"8 TiB", "+8 MiB"} <= {tick.label for tick in ticks(axis, 10)}


def test_gaps_that_show_scatter_are_not_folded():
    groups = [group << 18 | sector for group in range(16) for sector in (0, 1 << 16)]
    values = np.array(groups)
    scale = FoldedScale("offset", "address", fold=True)
    scale.include(values[::2], values[1::2])
    assert scale.axis(80).folds == ()


@pytest.mark.parametrize("fold", [True, False])
def test_disks_lie_apart_however_many(fold):
    values = [disk * DISK_STRIDE + 1000 for disk in range(100)]
    axis = axis_of(FoldedScale("offset", "address", fold=fold), values, 15)
    assert_holds(axis, values)
    assert len(set(axis.locate(np.array(values)))) == 100
