# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""bcc and bpftrace, in full and in summary mode, against each other and the kernel's counters."""

import contextlib
import mmap
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.capture.counters import (
    OFFSETS,
    PROCESS_REQUESTS,
    READ_BLOCKS,
    SECTORS,
    SEEK_SECTORS,
    SEEKS,
    summary_counters,
)
from seekscope.capture.reader import open_capture
from seekscope.lab.scratch import scratch_filesystem
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.session import recording
from tests.support.disks import disk_counts
from tests.support.needs import need_live

pytestmark = pytest.mark.live

WAYS = [(backend, mode) for backend in ("bcc", "bpftrace") for mode in ("full", "summary")]
READS, WRITES = 211, 53
NAME = b"a, b]: \xff\n"


def served(disk):
    """Reads and sectors read, and sectors written, as the kernel counts them."""
    counts = disk_counts(disk)
    return counts.reads, counts.sectors_read, counts.sectors_written


def workload(device):
    """One request at a time, so that there is one order, in a thread with an awkward name."""
    Path("/proc/thread-self/comm").write_bytes(NAME)
    descriptor = os.open(device, os.O_RDWR | os.O_DIRECT)
    with mmap.mmap(-1, 1 << 16) as buffer:
        for index in range(READS):
            place = index * 4096 if index < 100 else index * 7919 % 9973 * 4096
            os.preadv(descriptor, [memoryview(buffer)[: 4096 - index // 200 * 512]], place)
        for index in range(WRITES):
            os.pwrite(descriptor, buffer, (40 << 20) - index * (1 << 17))
    os.fsync(descriptor)
    os.close(descriptor)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Four recordings at once of requests to another partition of the file system's disk."""
    need_live()
    directory = tmp_path_factory.mktemp("backends")
    outputs = {way: directory / f"{'-'.join(way)}.seek" for way in WAYS}
    with scratch_filesystem("ext4", 256 << 20, partition=True) as scratch:
        scratch.remount(["ro"])
        with contextlib.ExitStack() as stack:
            for (backend, mode), output in outputs.items():
                options = RecordOptions(probes=("io",), backend=backend, mode=mode)
                stack.enter_context(recording(scratch.path, output, options))
            scratch.unmount()
            before = served(scratch.disk)
            with ThreadPoolExecutor(1) as thread:
                thread.submit(workload, scratch.disk).result()
            blocks = ["--offset=48M", "--length=1M", "--force", scratch.disk]
            subprocess.run(["blkdiscard", *blocks], check=True, capture_output=True)
        kernel = [now - then for now, then in zip(served(scratch.disk), before, strict=True)]
    with contextlib.ExitStack() as stack:
        yield kernel, {way: stack.enter_context(open_capture(outputs[way])) for way in WAYS}


def totals(capture):
    """The counters of places and sizes, which every way has. Only some tell a process's pid."""
    names = [*SEEKS.values(), *OFFSETS.values(), *SECTORS.values(), READ_BLOCKS, SEEK_SECTORS]
    counters = pl.concat(summary_counters(capture)).filter(
        pl.col("name").is_in([*names, PROCESS_REQUESTS])
    )
    counters = counters.with_columns(
        pl.when(pl.col("name") != PROCESS_REQUESTS).then(pl.col("disk", "key"))
    )
    sums = counters.group_by("name", "disk", "key", "label").agg(pl.col("value").sum())
    return {row[:-1]: row[-1] for row in sums.filter(pl.col("value") > 0).rows()}


def test_all_four_give_the_kernels_counts_and_the_same_histograms(recorded):
    kernel, captures = recorded
    for (backend, mode), capture in captures.items():
        manifest, io = capture.manifest, analyse_io(Assessment(capture))
        assert (manifest.backend.split()[0], manifest.mode) == (backend, mode)
        assert [io.reads, io.read_bytes // 512, io.write_bytes // 512] == kernel
        assert io.writes == WRITES
        assert io.flushes == analyse_io(Assessment(captures["bcc", "full"])).flushes > 0
        assert totals(capture)["io.process_requests", None, None, NAME] == READS + WRITES
        assert totals(capture) == totals(captures["bcc", "full"])

    columns = ["disk", "sector", "sectors", "op", "flags"]
    bcc, bpftrace = (captures[backend, "full"].table("io") for backend in ("bcc", "bpftrace"))
    assert bcc[columns].rows() == bpftrace[columns].rows()
    assert {"read", "write", "flush", "discard"} == set(bcc["op"])
    own = bcc.filter(comm=NAME)
    assert set(own["pid"]) == {os.getpid()}
    assert (own["latency"] > 0).sum() > READS
