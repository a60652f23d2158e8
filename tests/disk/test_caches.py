# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The two read caches, on patterns whose hits can be counted by hand, and against a plain LRU."""

from collections import OrderedDict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from seekscope.disk.drive import Drive
from seekscope.disk.models import DISKS, DiskModel

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
BOTH = pytest.mark.parametrize("aligned", [True, False])


def drive(aligned, **keys):
    return Drive(DiskModel("", replace(DISKS["hdd"], aligned_segments=aligned, **keys), (1 << 40,)))


def serve(disk, starts, length=4096, writes=False):
    starts = np.array(starts)
    return disk.travel(starts, np.full_like(starts, length), np.broadcast_to(writes, len(starts)))


@BOTH
@pytest.mark.parametrize(("places", "hits"), [(8, 16), (9, 0)])
def test_returns_hit_only_while_the_segments_last(aligned, places, hits):
    starts = [place * GIB + turn * 4096 for turn in range(3) for place in range(places)]
    assert serve(drive(aligned, cache_segments=8), starts).cached.sum() == hits


@BOTH
def test_one_stream_never_seeks_and_two_seek_once_a_segment(aligned):
    """A sliding segment moves on while the head is there, and so lasts twice as long."""
    stream = np.arange(0, 16 * MIB, 64 * KIB)
    assert not serve(drive(aligned), stream, 64 * KIB).distance.any()
    two = np.column_stack([stream, stream + GIB]).ravel()
    assert (np.abs(serve(drive(aligned), two, 64 * KIB).distance) > MIB).sum() == pytest.approx(
        31 if aligned else 16, abs=2
    )


@BOTH
def test_it_reaches_far_ahead_and_a_little_behind(aligned):
    first = GIB + 384 * KIB
    steps = [-384 * KIB, -64 * KIB, 512 * KIB, 2 * MIB]
    hits = [serve(drive(aligned), [first, 0, first + step]).cached[-1] for step in steps]
    assert hits == [False, True, True, False]


@BOTH
def test_a_gap_is_paid_for_once_and_writes_are_never_hits(aligned):
    travel = serve(drive(aligned), [0, 512 * KIB, 256 * KIB, 0], writes=[False, False, False, True])
    assert travel.cached.tolist() == [False, True, True, False]
    assert travel.distance.tolist() == [0, 508 * KIB, 0, -516 * KIB]


def test_hits_hide_the_look_ahead_that_a_miss_must_wait_for():
    def last_wait(hits):
        disk = drive(False, least_look_ahead_ms=5)
        travel = serve(disk, [0] * (1 + hits) + [GIB])
        return disk.positioning(travel, np.zeros_like(travel.cached), np.full(hits + 2, 0.001))[-1]

    assert [last_wait(hits) - last_wait(9) for hits in (0, 2, 5)] == pytest.approx(
        [0.005, 0.003, 0]
    )


@pytest.mark.parametrize("places", [30, 64, 100, 400])
def test_the_aligned_cache_misses_about_as_often_as_a_true_lru(places):
    segments = np.random.default_rng(places).integers(0, places, 20_000)
    lru, misses = OrderedDict(), 0
    for segment in segments.tolist():
        misses += lru.pop(segment, None) is None
        lru[segment] = True
        if len(lru) > 64:
            lru.popitem(last=False)
    found = (~serve(drive(True), segments * MIB).cached).mean()
    assert found == pytest.approx(misses / len(segments), abs=0.08)


@BOTH
@given(st.lists(st.tuples(st.integers(0, 4096), st.booleans()), min_size=2), st.data())
def test_batches_change_nothing(aligned, requests, data):
    starts, writes = (
        np.array([block * 4096 for block, _ in requests]),
        [write for _, write in requests],
    )
    cut, disk = data.draw(st.integers(1, len(starts) - 1)), drive(aligned, cache_segments=3)
    halves = [
        serve(disk, starts[part], writes=writes[part]) for part in (slice(cut), slice(cut, None))
    ]
    whole = serve(drive(aligned, cache_segments=3), starts, writes=writes)
    assert np.array_equal(np.concatenate(halves, axis=1), whole)
