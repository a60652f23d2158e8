# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Stalls, saturation, commits and parallel readers on real file systems, each beside its twin."""

import json
import mmap
import os
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest

from seekscope.lab.scratch import scratch_filesystem
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.session import recording
from tests.support.needs import need_tools
from tests.support.stalls import stallable

pytestmark = pytest.mark.live


@pytest.fixture
def traced(cli, tmp_path):
    """Record while `work` runs, and return the report and what `work` returned."""

    def run(path, work, *flags, **options):
        options = RecordOptions(probes=("io",), **{"mode": "full"} | options)
        with recording(path, tmp_path / "x.seek", options, force=True):
            result = work()
        return cli("report", tmp_path / "x.seek", "--json", *flags).json, result

    return run


def finding(report, name):
    return next((each for each in report["findings"] if each["id"] == name), None)


@pytest.mark.parametrize(
    ("backend", "mode"),
    [
        ("bcc", "full"),
        ("bcc", "summary"),
        pytest.param("bpftrace", "full", marks=pytest.mark.extended),
        pytest.param("bpftrace", "summary", marks=pytest.mark.extended),
    ],
)
def test_a_stall_has_its_length_its_process_and_its_file(traced, backend, mode):
    with stallable() as (scratch, stall):
        began = time.time()
        report, stopwatch = traced(scratch.path, lambda: stall(2.2), backend=backend, mode=mode)
    found, slowest = finding(report, "disk-stall"), report["io"]["slowest"][0]
    assert found["cost_seconds"] == pytest.approx(stopwatch, rel=0.15)
    assert (slowest["process"], slowest["unfinished"]) == ("dd", False)
    assert (
        report["io"]["latency"]["max"]
        == slowest["seconds"]
        > 100 * report["io"]["latency"]["median"]
    )
    assert time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(began - 1)) < slowest["time"]
    assert not finding(report, "disk-saturated")
    if backend == "bcc":
        assert (report["main_cause"], found["paths"]) == ("disk-stall", ["db"])
        assert report["io"]["busy_seconds"] == pytest.approx(stopwatch, rel=0.15)


@pytest.mark.parametrize("mode", ["full", pytest.param("summary", marks=pytest.mark.extended)])
def test_a_commit_for_each_row_is_flush_bound_and_a_batch_is_not(traced, mode):
    with scratch_filesystem("ext4", 64 << 20) as scratch:
        database = sqlite3.connect(scratch.path / "app.db", isolation_level=None)
        database.executescript(
            "pragma journal_mode=wal; pragma synchronous=full; create table t(x)"
        )

        def insert(*, batch):
            began = time.monotonic()
            database.execute("begin" if batch else "select 1")
            for _ in range(601):
                database.execute("insert into t values(randomblob(200))")
            database.execute("commit" if batch else "select 1")
            return time.monotonic() - began

        slow, before = traced(scratch.path, lambda: insert(batch=False), mode=mode)
        fixed, after = traced(scratch.path, lambda: insert(batch=True), mode=mode)
        database.close()
    found = finding(slow, "flush-bound")
    assert (found["paths"][0], found["fixes"][0]["id"]) == ("app.db-wal", "batch-commits")
    assert slow["io"]["flushes"] >= 601
    assert 0.25 * (before - after) < found["cost_seconds"] < before
    assert not finding(fixed, "flush-bound")


@pytest.mark.extended
def test_a_deep_queue_saturates_the_disk_and_a_shorter_one_helps_the_others(traced):
    need_tools("fio")
    with scratch_filesystem("ext4", 256 << 20, directory=Path("/dev/shm")) as scratch:
        (scratch.path / "data").write_bytes(os.urandom(128 << 20))
        scratch.remount()

        def victims_latency(depth):
            command = [
                "fio",
                "--output-format=json",
                f"--filename={scratch.path}/data",
                "--direct=1",
            ]
            command += ["--rw=randread", "--runtime=4", "--time_based", "--ioengine=libaio"]
            command += ["--name=victim", "--rate_iops=50", "--name=hog", "--bs=512k"]
            jobs = json.loads(subprocess.check_output([*command, f"--iodepth={depth}"]))["jobs"]
            return jobs[0]["read"]["clat_ns"]["mean"]

        deep, before = traced(scratch.path, lambda: victims_latency(32))
        shallow, after = traced(scratch.path, lambda: victims_latency(1))
    assert deep["main_cause"] == "disk-saturated"
    assert "fio made" in finding(deep, "disk-saturated")["evidence"]
    assert deep["io"]["queue_depth"] == pytest.approx(32, rel=0.3)
    assert (finding(shallow, "disk-saturated"), after < before / 3) == (None, True)


def test_readers_that_take_turns_cost_what_one_reader_saves(traced):
    with scratch_filesystem("ext4", 256 << 20) as scratch:
        for name in "ab":
            (scratch.path / name).write_bytes(bytes(16 << 20))
        scratch.remount()

        def read(order):
            files = {name: os.open(scratch.path / name, os.O_RDONLY | os.O_DIRECT) for name in "ab"}
            with mmap.mmap(-1, 128 << 10) as buffer:
                for name in order:
                    os.readv(files[name], [buffer])
            for file in files.values():
                os.close(file)

        disk = ("--disk", "hdd-uncached")
        turns, _ = traced(scratch.path, lambda: read("ab" * 128), *disk)
        alone, _ = traced(scratch.path, lambda: read("a" * 128 + "b" * 128), *disk)
    found = finding(turns, "parallel-readers")
    saved = turns["io"]["modelled_seconds"] - alone["io"]["modelled_seconds"]
    assert (found["cost_seconds"], found["paths"]) == (pytest.approx(saved, rel=0.1), ["a", "b"])
    assert alone["findings"] == []
