# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`order --prefetch`, against the disk's counters and what fincore finds in the page cache."""

import fcntl
import os
import subprocess
import sys
import termios
import time

import pytest

from seekscope.base.units import SECTOR
from seekscope.lab.scratch import scratch_filesystem
from seekscope.order.prefetch import WINDOW_BYTES
from tests.support.disks import disk_counts
from tests.support.layouts import awkward_tree
from tests.support.processes import eventually, started

MIB = 1 << 20


def bytes_read(scratch):
    return disk_counts(scratch.disk).sectors_read * SECTOR


def cached_bytes(paths):
    listed = subprocess.check_output(["fincore", "--bytes", "--noheadings", "-o", "RES", *paths])
    return sum(map(int, listed.split()))


def unread_bytes(pipe):
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def wait_for_window(scratch, expected_bytes, pipe, text):
    eventually(lambda: bytes_read(scratch) >= expected_bytes and unread_bytes(pipe) >= len(text))
    time.sleep(0.3)  # Time to run too far ahead, if it were going to.


def test_it_lists_the_same_names_and_says_when_it_cannot_pace_itself(cli, tmp_path):
    top = awkward_tree(tmp_path / "tree")
    plain, ahead = (
        subprocess.check_output([sys.executable, "-m", "seekscope", "order", "-0", *flag, top])
        for flag in ([], ["--prefetch"])
    )
    assert ahead == plain
    (tmp_path / "small").mkdir()
    assert "stdout is not a pipe" in cli("order", "--prefetch", tmp_path / "small").err


@pytest.mark.live
def test_it_stays_one_window_ahead_of_the_reader():
    """The kernel may reclaim a page at any moment, even with memory to spare.

    So the disk's counters say how much was fetched, and the page cache says of which files.
    """
    with scratch_filesystem(size=256 << 20) as scratch:
        for number in range(120):
            (scratch.path / f"{number:03}").write_bytes(bytes(MIB))
        scratch.remount()
        command = [sys.executable, "-m", "seekscope", "order", scratch.path]
        later = list(filter(os.path.isfile, subprocess.check_output(command).splitlines()))
        scratch.remount()
        expected_bytes, per_window = bytes_read(scratch), WINDOW_BYTES // MIB
        with started(*command, "--prefetch", stdout=subprocess.PIPE) as order:
            for _ in range(2):
                window, later = later[:per_window], later[per_window:]
                text = b"".join(name + b"\n" for name in window)
                expected_bytes += WINDOW_BYTES
                wait_for_window(scratch, expected_bytes, order.stdout, text)
                # There is room for metadata, but not for one more file.
                assert bytes_read(scratch) < expected_bytes + MIB
                assert cached_bytes(window) > WINDOW_BYTES / 2
                assert cached_bytes(later) == 0
                assert os.read(order.stdout.fileno(), 1 << 16) == text
            order.stdout.close()
            assert order.wait() == 141
