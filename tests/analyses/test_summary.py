# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Figures from counters, against those from the requests that were counted."""

import msgspec
import numpy as np
import polars as pl
import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io, analyse_summary
from seekscope.capture.counters import Summariser
from seekscope.capture.manifest import Disk, Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.schema import frame

DISKS = [Disk(name="sda", size=1 << 42), Disk(name="sdb", size=1 << 42)]
FULL = Manifest(source="record", probes=["io"], disks=DISKS, start=0)
SUMMARY = msgspec.structs.replace(FULL, mode="summary")
EXACT = ("requests", "reads", "writes", "read_bytes", "write_bytes", "seeks", "distances")


@pytest.fixture(scope="module")
def requests():
    random, count = np.random.default_rng(1), 5003
    sectors = random.integers(1, 64, count)
    steps = (2 ** random.uniform(0, 27, count)).astype(int) * random.choice([-1, 0, 1], count)
    columns = {
        "time": np.arange(count) * 1_000_000,
        "disk": np.arange(count) // 500 % 2,
        "sector": (1 << 32) + np.cumsum(steps + np.roll(sectors, 1)),
        "sectors": sectors,
        "op": random.choice(["read", "read", "write", "discard"], count).tolist(),
        "comm": [b"tar", b"tar", b"\xff"] * (count // 3) + [b"tar"] * (count % 3),
    }
    return frame("io", columns)


def summarised(tables):
    return analyse_summary(Assessment(Capture.from_tables(SUMMARY, tables)))


@pytest.mark.parametrize("traced", [0, 2000], ids=["all counters", "fell back"])
def test_counts_are_exact_and_times_are_close(requests, traced):
    summariser = Summariser(DISKS)
    summariser.counters(requests.head(traced))
    counters = summariser.counters(requests.slice(traced))
    found = summarised({"io": requests.head(traced), "counters": counters})
    exact = analyse_io(Assessment(Capture.from_tables(FULL, {"io": requests})))

    assert [getattr(found, key) for key in EXACT] == [getattr(exact, key) for key in EXACT]
    assert found.dynamic_layout_score == pytest.approx(exact.dynamic_layout_score)
    assert found.seek_bytes.mean == pytest.approx(exact.seek_bytes.mean)
    assert 0.5 < found.seek_bytes.median / exact.seek_bytes.median < 2
    assert 0.5 < found.seek_bytes.p99 / exact.seek_bytes.p99 < 2
    # Counters do not show which seeks return to a place that the drive has cached.
    assert exact.modelled_seconds < found.modelled_seconds < 1.1 * exact.modelled_seconds
    assert [(d.name, d.seeks) for d in found.devices] == [(d.name, d.seeks) for d in exact.devices]
    assert [(p.name, p.requests) for p in found.processes] == [
        (p.name, p.requests) for p in exact.processes
    ]
    assert found.approximate
    assert found.latency is None


def test_an_idle_disk_has_no_distances_and_no_score():
    found = summarised({})
    assert (found.requests, found.devices, found.dynamic_layout_score) == (0, [], None)
    assert msgspec.structs.astuple(found.seek_bytes) == (None, None, None)


def test_a_sequential_read_has_no_seeks(requests):
    run = requests.with_columns(
        disk=0, op=pl.lit("read"), sectors=8, sector=pl.int_range(pl.len()) * 8
    )
    found = summarised({"io": run})
    assert (found.seeks, found.modelled_seek_seconds, found.dynamic_layout_score) == (0, 0, 1)
    assert found.seek_bytes.p99 == 0
