# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The Python half of the bcc back end, on plain memory in place of the kernel's maps."""

import base64
import importlib
import mmap
import os
import select
import signal
import struct
import subprocess
import sys
import time
import types

import pytest

from seekscope.base.directories import probe_directory
from seekscope.capture.counters import offset_bin_sectors
from tests.support.needs import need_tools

RECORD = struct.Struct("<qq48x")  # Its time and its number.
RECORDS = 256
SECOND = 1_000_000_000


@pytest.fixture
def bcc(monkeypatch):
    monkeypatch.syspath_prepend(probe_directory() / "bcc")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = ("kernel", "btf", "rings", "reader", "queues", "summary_counters")
    yield types.SimpleNamespace(**{name: importlib.import_module(name) for name in names})
    for name in names:
        del sys.modules[name]


class Kernel:
    """Fills two rings as rings.h does."""

    def __init__(self, bcc, monkeypatch):
        self.records = mmap.mmap(-1, 2 * RECORDS * RECORD.size)
        maps = {"records": self.records, "cursors": mmap.mmap(-1, 2 * 64)}
        self.cursors = [memoryview(maps["cursors"]).cast("q")[at:] for at in (0, 8)]
        monkeypatch.setattr(bcc.rings, "map_array", lambda memory: memory)
        self.rings = bcc.rings.Rings(maps, RECORD.size)

    def send(self, ring, time, number, *, finish=True):
        cursors = self.cursors[ring]
        place = ring * RECORDS + cursors[0] % RECORDS
        RECORD.pack_into(self.records, place * RECORD.size, time, number)
        cursors[0] += 1
        cursors[1] += finish

    def take(self):
        return list(RECORD.iter_unpack(b"".join(self.rings.take())))


@pytest.fixture
def kernel(bcc, monkeypatch):
    return Kernel(bcc, monkeypatch)


def test_records_leave_once_and_in_order_as_the_ring_wraps(kernel):
    found = []
    for number in range(707):
        kernel.send(0, 5, number)
        found += kernel.take() if number % 101 == 100 else []
    assert [number for _, number in found] == list(range(707))
    assert kernel.rings.sent == 707


def test_a_record_is_not_taken_until_it_is_whole(kernel):
    kernel.send(0, 5, 0, finish=False)
    kernel.send(1, 5, 1)
    assert kernel.take() == [(5, 1)]
    kernel.cursors[0][1] += 1
    assert kernel.take() == [(5, 0)]


def test_after_a_delay_the_rings_take_turns_so_that_readers_can_sort(kernel):
    for number in range(200):
        kernel.send(number % 2, number * SECOND // 10, number)
    times = [time for time, _ in kernel.take()]
    assert len(times) == 200
    assert all(max(times[:at]) - times[at] < SECOND for at in range(1, 200))


def test_a_loss_is_reported_once_with_its_times_and_counts_as_sent(kernel):
    kernel.cursors[1][3], kernel.cursors[1][4], kernel.cursors[1][5] = 11, 100, 200
    assert list(kernel.rings.losses(b"io")) == [b"lost\t100\t200\tio\t11\n"]
    assert (list(kernel.rings.losses(b"io")), kernel.rings.sent) == ([], 11)


@pytest.mark.parametrize("width", [64, 80, 128, 376])
def test_lines_hold_whole_records_and_fit_one_write_to_a_pipe(bcc, width):
    records = os.urandom(211 * width)
    lines = list(bcc.rings.binary_lines(b"alloc", records, width))
    pieces = [base64.b64decode(line.split(b"\t")[2]) for line in lines]
    assert b"".join(pieces) == records
    assert {len(piece) % width for piece in pieces} == {0}
    assert max(map(len, lines)) <= select.PIPE_BUF


def test_offsets_and_constants_equal_the_compilers(bcc, tmp_path):
    need_tools("gcc", "objcopy")
    (tmp_path / "t.c").write_text("""
        #include <stddef.h>
        #include <stdio.h>
        enum op { FIRST, OTHER = 35 } op;
        struct s { char a[13]; int bits : 3; union { int b; struct { long c, d; }; }; } s;
        typedef void (*btf_trace_known)(void);
        btf_trace_known known;
        int main(int count, char **words) { printf("%zu", offsetof(struct s, d)); }
    """)
    steps = "gcc -gbtf t.c -o t && objcopy --dump-section .BTF=btf t && ./t"
    offset = int(subprocess.check_output(steps, shell=True, cwd=tmp_path))
    data = (tmp_path / "btf").read_bytes()
    types = bcc.btf.Btf(data)
    assert (types.offset("s", "d"), types.offset("s", "absent")) == (offset, None)
    assert (types.constants()["OTHER"], types.parameters("main")) == (35, 2)
    assert (bool(types.tracepoint("known")), types.tracepoint("absent")) == (True, None)
    for length in range(0, len(data), 7):
        with pytest.raises(ValueError, match="BTF"):
            bcc.btf.Btf(data[:length])


@pytest.mark.parametrize("size", [512, 1 << 17, (1 << 17) + 512, 300 << 20, 1 << 30, 18 * 10**12])
def test_offset_bins_are_as_wide_as_readers_take_them_to_be(bcc, size):
    macros = bcc.summary_counters.SummaryCounters.macros(
        {"queues": "8", "disk_bytes": str(size), "mounts": ""}
    )
    assert 1 << macros["OFFSET_SHIFT"] == offset_bin_sectors(size)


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


def test_an_old_bcc_is_refused_by_name(bcc, monkeypatch):
    monkeypatch.setitem(sys.modules, "bcc", types.SimpleNamespace(BPF=1, __version__="0.18.0"))
    with pytest.raises(bcc.kernel.UnusableError, match=r"bcc 0\.18\.0 is too old"):
        bcc.kernel.check()


@pytest.mark.live
def test_a_program_can_be_compiled_again_as_a_fallback_is():
    script = "import kernel; [kernel.load('x.c', 'BPF_ARRAY(x, u64, 1);') for _ in range(2)]"
    command = ["/usr/bin/python3", "-Bc", script]
    done = subprocess.run(command, cwd=probe_directory() / "bcc", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
