# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""NFS figures and dead time, on synthetic calls."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seekscope.analyses.accumulators import BusyTime
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.dead_time import analyse_dead_time
from seekscope.analyses.nfs import analyse_nfs
from seekscope.capture.manifest import Command, Disk, Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.schema import frame

MS = 1_000_000


def assess(tables, probes, real=10.0, latency=None):
    command = Command(argv=["make"], real=real, user=3.0, sys=1.0)
    manifest = Manifest(source="record", probes=probes, command=command, disks=[Disk(name="d")])
    return Assessment(Capture.from_tables(manifest, tables), latency=latency)


def calls(at_once):
    ends = np.repeat(np.arange(1, 2001) * 4 * MS, at_once)
    columns = {"time": ends, "op": ["GETATTR"] * len(ends), "latency": [2 * MS] * len(ends)}
    return {"rpcs": frame("rpcs", columns)}


@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(0, 30))), st.integers(0, 9))
def test_waiting_is_the_union_of_the_waits(waits, split):
    waiting = BusyTime()
    for batch in np.split(np.array(sorted(waits), np.int64).reshape(-1, 2), [split]):
        waiting.add(batch[:, 0], batch.sum(axis=1))
    covered = {moment for start, length in waits for moment in range(start, start + length)}
    assert waiting.seconds * 1e9 == pytest.approx(len(covered))


@pytest.mark.parametrize("at_once", [1, 4])
def test_calls_in_parallel_are_waited_for_once(at_once):
    assessment = assess(calls(at_once), ["nfs"], latency=0.005)
    dead = analyse_dead_time(assessment)
    assert analyse_nfs(assessment).seconds == pytest.approx(4 * at_once)
    assert (dead.seconds, dead.rpc_seconds, dead.unexplained_seconds) == pytest.approx((6, 4, 2))
    assert dead.disk_seconds is None
    assert dead.prediction.seconds == pytest.approx(6 + 2000 * 0.003, rel=0.001)


def test_a_parallel_command_has_no_dead_time_to_predict_from():
    dead = analyse_dead_time(assess(calls(1), ["nfs"], real=2.0, latency=0.005))
    assert (dead.seconds, dead.rpc_seconds, dead.prediction) == (0, 0, None)


@pytest.mark.parametrize(("latency", "explained"), [(500 * MS, 0.6), (None, None)])
def test_disk_reads_explain_dead_time_and_writes_do_not(latency, explained):
    columns = {"time": [0, 100 * MS, 900 * MS], "op": ["read", "read", "write"]}
    io = frame("io", columns | {"latency": [latency] * 3})
    dead = analyse_dead_time(assess({"io": io}, ["io"]))
    assert (dead.disk_seconds, dead.rpc_seconds) == (pytest.approx(explained), None)


def test_a_recording_with_no_calls_has_zero_and_one_without_the_probe_has_none():
    assert analyse_nfs(assess({}, ["nfs"])).calls == 0
    assert analyse_nfs(assess({}, ["io"])) is None
