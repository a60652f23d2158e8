# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Telling a stall from a long queue, and showing it."""

import pytest

from tests.support.spools import SECOND, line, spool_bytes, timed

STEP = SECOND // 100
PATH = "/var/lib/postgresql/15/main/base/16384/and/some/more/levels/2619_fsm"
QUICK = [timed(10 + n * 10_000, 8 * n, 5000) for n in range(500)]


@pytest.fixture
def saved(tmp_path):
    def save(latencies):
        burst = (timed(SECOND + n, 8 * n, each, "W", path=PATH) for n, each in enumerate(latencies))
        started = line("fact", "started", "2026-03-01T12:00:00Z")
        (tmp_path / "x.spool").write_bytes(spool_bytes(started, *QUICK, *burst))
        return tmp_path / "x.spool"

    return save


@pytest.mark.parametrize(
    ("latencies", "stalled"),
    [
        ([n * STEP for n in range(1, 91)], False),  # One completes every 10 ms.
        ([80 * STEP + n * 1000 for n in range(90)], True),  # All wait for the same 0.8 s.
        ([90 * STEP, *[STEP] * 89], True),  # One is starved.
    ],
)
def test_a_queue_that_moves_is_no_stall(cli, saved, latencies, stalled):
    findings = cli("report", saved(latencies), "--json").json["findings"]
    assert ("disk-stall" in [finding["id"] for finding in findings]) == stalled


def test_a_long_path_leaves_room_for_the_time_of_the_slowest(cli, saved):
    printed = cli("report", saved([3 * SECOND]), "--details").out.splitlines()
    assert ["12:00:00.9", "3", "s", "write", "tar"] in [each.split()[:5] for each in printed]
