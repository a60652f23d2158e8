# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Cutting a live recording into seconds, on a simulated clock."""

import types

import pytest

from seekscope.capture.schema import frame
from seekscope.monitor import watch as seconds


class Stream:
    """Brings one count at each of `ticks`, and holds its reader up once."""

    def __init__(self, ticks, end, stall_at=None):
        self.now, self.ticks, self.end, self.stall_at = 0.0, ticks, end, stall_at

    @property
    def running(self):
        return self.now < self.end

    def read(self, wait):
        start, self.now = self.now, self.now + wait + 0.003
        if self.stall_at and start <= self.stall_at < self.now:
            self.now += 4
        times = [round(tick * 1e9) for tick in self.ticks if start <= tick < self.now]
        columns = {"name": ["io.read_offsets"] * len(times), "value": [1] * len(times)}
        return {"counters": frame("counters", columns | {"time": times})} if times else {}


def counts(monkeypatch, stream):
    monkeypatch.setattr(seconds, "time", types.SimpleNamespace(monotonic=lambda: stream.now))
    return [len(second.get("counters", ())) for second in seconds.each_second(stream)]


@pytest.mark.parametrize("phase", [0.01, 0.26, 0.5, 0.99])
def test_each_second_holds_one_reading_whatever_their_phase(monkeypatch, phase):
    ticks = [phase + tick + 0.02 * (tick % 2) for tick in range(60)]
    assert counts(monkeypatch, Stream(ticks, ticks[-1] + 0.1)) == [1] * 60


def test_an_idle_disk_still_gives_a_second_each_second(monkeypatch):
    assert counts(monkeypatch, Stream([], 30)) == [0] * 30


def test_a_reader_that_was_held_up_shows_no_burst(monkeypatch):
    ticks = [tick + 0.5 for tick in range(20)]
    found = counts(monkeypatch, Stream(ticks, 19.6, stall_at=7.2))
    assert (sum(found), max(found)) == (20, 1)
