# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The Python half of the bcc back end, on plain memory in place of the kernel's maps."""

import base64
import importlib
import mmap
import os
import signal
import struct
import subprocess
import sys
import time
import types

import pytest

from seekscope.base.directories import probe_directory
from seekscope.capture.counters import offset_bin_sectors

RECORD = struct.Struct("<qqqIIIi8s16s")
RECORDS = 256
SECOND = 1_000_000_000


@pytest.fixture
def bcc(monkeypatch):
    monkeypatch.syspath_prepend(probe_directory() / "bcc")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = ("kernel", "ring", "summary_counters")
    yield types.SimpleNamespace(**{name: importlib.import_module(name) for name in names})
    for name in names:
        del sys.modules[name]


class Kernel:
    """Fills the ring as io.c does."""

    def __init__(self, bcc, monkeypatch):
        self.time = 0
        self.maps = {"ring": mmap.mmap(-1, RECORDS * RECORD.size), "cursors": mmap.mmap(-1, 40)}
        self.cursors = memoryview(self.maps["cursors"]).cast("q")
        monkeypatch.setattr(bcc.ring, "map_array", lambda memory: memory)
        monkeypatch.setattr(bcc.ring, "now", lambda: self.time)
        monkeypatch.setattr(bcc.ring.Ring, "_RECORDS", RECORDS)
        self.reader = bcc.ring.Ring(self.maps)

    def issue(self, *latencies):
        for latency in latencies:
            self.place(self.cursors[0], latency)
            self.cursors[0] += 1

    def place(self, number, latency):
        fields = (self.time, number, latency, 7, 8, 1, 0, b"R", b"fio")
        RECORD.pack_into(self.maps["ring"], number % RECORDS * RECORD.size, *fields)


@pytest.fixture
def kernel(bcc, monkeypatch):
    return Kernel(bcc, monkeypatch)


def requests(lines):
    """The number and the latency of each."""
    lines = list(lines)
    assert all(len(line) <= 4096 for line in lines)
    packed = b"".join(base64.b64decode(line[7:]) for line in lines if line.startswith(b"packed\t"))
    return [record[1:3] for record in RECORD.iter_unpack(packed)]


def test_requests_leave_once_and_in_order_as_the_ring_wraps(kernel):
    found = []
    for _ in range(7):
        kernel.issue(*[5] * 101)
        found += requests(kernel.reader.read())
    assert found == [(number, 5) for number in range(707)]


def test_a_slow_request_holds_back_those_after_it_until_it_completes(kernel):
    kernel.issue(5, 0, 6)
    assert requests(kernel.reader.read()) == [(0, 5)]
    kernel.time += SECOND
    kernel.place(1, SECOND)
    assert requests(kernel.reader.read()) == [(1, SECOND), (2, 6)]


def test_a_request_that_never_completes_leaves_without_a_latency(kernel):
    kernel.issue(0, 6)
    assert requests(kernel.reader.read()) == []
    kernel.time += 3 * SECOND
    kernel.issue(0)
    assert requests(kernel.reader.read()) == [(0, -1), (1, 6)]
    last = list(kernel.reader.close())
    assert (requests(last), last[-1]) == ([(2, -1)], b"@sent_io: 3\n")


def test_a_slow_request_cannot_fill_the_ring(kernel):
    kernel.issue(0, *[5] * (RECORDS // 2))
    assert len(requests(kernel.reader.read())) == RECORDS // 2 + 1


def test_a_loss_is_reported_once_with_its_times_and_counts_as_sent(kernel):
    kernel.issue(5)
    kernel.cursors[2], kernel.cursors[3], kernel.cursors[4] = 11, 100, 200
    assert list(kernel.reader.read())[-1] == b"lost\t100\t200\tio\t11\n"
    assert list(kernel.reader.close()) == [b"@sent_io: 12\n"]


@pytest.mark.parametrize("size", [512, 1 << 17, (1 << 17) + 512, 300 << 20, 1 << 30, 18 * 10**12])
def test_offset_bins_are_as_wide_as_readers_take_them_to_be(bcc, size):
    assert 1 << bcc.summary_counters.SummaryCounters.defines(size)[
        "OFFSET_SHIFT"
    ] == offset_bin_sectors(size)


def test_being_suspended_is_not_taken_for_a_signal_to_stop():
    code = "import tracer; print(flush=True); print(tracer._wait_for_stop(0.5))"
    command = [sys.executable, "-Bc", code]
    with subprocess.Popen(command, cwd=probe_directory() / "bcc", stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        time.sleep(0.1)
        child.send_signal(signal.SIGSTOP)
        time.sleep(0.6)
        child.send_signal(signal.SIGCONT)
        assert child.stdout.read() == b"False\n"


def headers(root, tree, *files):
    for file in files:
        path = root / tree / "include" / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return root / tree


def test_headers_of_another_kernel_are_found_in_two_halves(bcc, tmp_path):
    common = headers(tmp_path, "usr/src/linux-headers-6.1.0-9-common", "linux/kconfig.h")
    build = headers(tmp_path, "usr/src/linux-headers-6.1.0-9-cloud-amd64", "generated/autoconf.h")
    headers(tmp_path, "usr/src/linux-headers-6.1.0-90-amd64", "generated/autoconf.h")
    assert bcc.kernel._header_trees(tmp_path) == (common, build)


def test_the_kernels_own_headers_are_left_to_bcc(bcc, tmp_path):
    headers(tmp_path, f"lib/modules/{os.uname().release}/build", "linux/kconfig.h")
    assert bcc.kernel._header_trees(tmp_path) is None


def test_no_headers_names_the_package(bcc, tmp_path):
    with pytest.raises(bcc.kernel.UnusableError, match="linux-headers-generic"):
        bcc.kernel._header_trees(tmp_path)


@pytest.mark.parametrize("module", [None, types.ModuleType("bcc")], ids=["none", "PyPI's"])
def test_without_the_real_bcc_the_system_package_is_named(bcc, monkeypatch, module):
    monkeypatch.setitem(sys.modules, "bcc", module)
    with pytest.raises(bcc.kernel.UnusableError, match="python3-bpfcc"):
        bcc.kernel.check()
