# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`order --prefetch`, against what fincore finds in the page cache."""

import os
import subprocess
import sys
import time

import pytest

from seekscope.lab.scratch import scratch_filesystem
from seekscope.order.prefetch import WINDOW_BYTES
from tests.support.layouts import awkward_tree
from tests.support.processes import eventually, started

MIB = 1 << 20


def cached_bytes(paths):
    listed = subprocess.check_output(["fincore", "--bytes", "--noheadings", "-o", "RES", *paths])
    return sum(map(int, listed.split()))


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
    with scratch_filesystem(size=256 << 20) as scratch:
        paths = [scratch.path / f"{number:03}" for number in range(120)]
        for path in paths:
            path.write_bytes(bytes(MIB))
        scratch.remount()
        command = [sys.executable, "-m", "seekscope", "order", "--prefetch", scratch.path]
        with started(*command, stdout=subprocess.PIPE) as order:
            for windows in (1, 2):
                eventually(lambda: cached_bytes(paths) >= windows * WINDOW_BYTES)  # noqa: B023
                time.sleep(0.3)
                assert cached_bytes(paths) <= windows * (WINDOW_BYTES + 2 * MIB)
                names = os.read(order.stdout.fileno(), 1 << 16).split()
                # It is only advice, and the kernel may leave out or reclaim a few pages.
                assert cached_bytes(names[-10:]) >= 0.99 * 10 * MIB
            order.stdout.close()
            assert order.wait() == 141
