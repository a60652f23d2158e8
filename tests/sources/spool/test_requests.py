# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Requests: their fields, their order, and the losses among them."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seekscope.capture.schema import IoFlag
from seekscope.sources.spool import parser, reorder
from tests.support.spools import SECOND, line, packed, request, spool


def column(capture, name):
    return capture.table("io")[name].to_list()


def test_a_request_has_all_its_fields():
    capture = spool(request(5, (1 << 36) + 1, 16, "RAM", 0, 1, 700, -5, 99, 7), size=1 << 50)
    assert capture.table("io").rows() == [
        (5, 0, (1 << 36) + 1, 16, "read", IoFlag.METADATA | IoFlag.READAHEAD | IoFlag.FAILED,
         700, False, 99, 42, b"tar", b"7", None, None, None)
    ]  # fmt: skip


def test_only_reads_and_writes_are_reads_and_writes():
    letters = ["FWS", "DS", "NS", "WZS", "ZAS", "FF"]
    lines = [request(time + 2, 8, 8, rwbs) for time, rwbs in enumerate(letters)]
    capture = spool(*lines, request(8, (1 << 64) - 1, 0, "FF"), request(9, 0, 0, "WS"))
    assert column(capture, "op") == ["write", "discard", "zero", "zero", "write"] + ["flush"] * 3


def test_completions_find_their_requests():
    capture = spool(
        line("done", 20, 7, -5),
        request(10, 0),
        request(20, 8),
        request(30, 16),
        line("done", 10, 9, 0),
    )
    assert column(capture, "latency") == [9, 7, None]
    assert column(capture, "flags") == [0, IoFlag.FAILED, 0]


def test_packed_requests_mix_with_lines():
    capture = spool(packed((30, 16), (10, 0)), request(20, 8), "@sent_io: 3")
    assert column(capture, "sector") == [0, 8, 16]
    assert column(capture, "comm") == [b"t\xffr", b"tar", b"t\xffr"]
    assert column(capture, "latency") == [500, None, 500]
    assert capture.manifest.lost_events == 0


@pytest.mark.parametrize(
    "bad",
    [
        request(5, 2041),
        request(5, -8),
        request(5, (1 << 63) - 1),
        request(5, "1e3"),
        request(5, 0, "x"),
        request(5, 0, -8),
        request("", 0),
        request(-5, 0),
        request(5, 0, 8, "?"),
        request(5, 0, disk=9),
        "io\t5",
        packed((5, 1 << 62)),
    ],
)
def test_a_bad_request_is_counted_and_left_out(bad):
    capture = spool(bad, request(6, 2040), size=1 << 20)
    assert column(capture, "sector") == [2040]
    assert capture.manifest.skipped == {"rejected requests": 1}


@settings(max_examples=8)
@given(st.integers(300, 3000), st.randoms(use_true_random=False))
def test_requests_out_of_order_are_sorted_whatever_the_blocks(block_bytes, generator):
    step = SECOND // 10
    arrivals = sorted(range(1, 80), key=lambda n: n * step + generator.randrange(2 * SECOND))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parser, "_BLOCK_BYTES", block_bytes)
        capture = spool(*(request(n * step, n * 8) for n in arrivals))
    assert column(capture, "sector") == [n * 8 for n in range(1, 80)]
    assert not any(column(capture, "after_loss"))


def test_a_request_beyond_the_window_is_kept_but_makes_no_seek(monkeypatch):
    monkeypatch.setattr(parser, "_BLOCK_BYTES", 64)
    lines = [request(n * SECOND, n * 8) for n in range(2, 20)]
    capture = spool(*lines[:15], request(SECOND, 9000), *lines[15:])
    rows = capture.table("io")
    place = column(capture, "sector").index(9000)
    assert rows["time"].is_sorted()
    assert rows["after_loss"].arg_true().to_list() == [place, place + 1]
    assert "1 event came over 3 s late" in capture.manifest.warnings[0]


def test_rows_that_share_one_time_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(reorder, "_MAX_HELD_ROWS", 10)
    held = reorder.ReorderBuffer(SECOND)
    held.add(spool(*(request(5, n * 8) for n in range(11))).table("io"))
    assert held.release(everything=False).height == 11


@pytest.mark.parametrize(
    "notice",
    [
        "Lost 7 events",
        line("stderr", "io", "Lost 7 events"),
        line("stderr", "io", "dtrace: 7 drops on CPU 0"),
        "dtrace: [DTRACEDROP_PRINCIPAL] 7 drops on CPU 1",
        "dtrace: 7 dynamic variable drops with non-empty rinsing list",
        line("lost", 21, 29, "io", 7),
    ],
)
def test_a_notice_breaks_the_chain_of_seeks(notice):
    capture = spool(request(10, 0), request(20, 8), notice, request(30, 800), request(40, 808))
    assert column(capture, "after_loss") == [False, False, True, False]
    assert capture.manifest.lost_events == capture.table("losses")["count"].sum() == 7
    assert not capture.manifest.skipped


def test_a_loss_of_another_probe_breaks_nothing():
    capture = spool(request(10, 0), line("stderr", "alloc", "Lost 7 events"), request(20, 8))
    assert column(capture, "after_loss") == [False, False]
    assert capture.table("losses").select("probe", "count").rows() == [("alloc", 7)]


def test_a_gap_in_the_sequence_places_a_silent_loss():
    numbered = [(10, 0, 1), (20, 1, 1), (30, 0, 2), (40, 1, 2), (50, 0, 6), (60, 1, 3)]
    lines = [request(time, time, 8, "R", cpu, sequence) for time, cpu, sequence in numbered]
    capture = spool(*lines, "Lost 3 events", "@sent_io: 9")
    assert column(capture, "after_loss") == [False, False, False, True, True, False]
    assert capture.table("losses").rows() == [(30, 50, "io", 3)]
    assert capture.manifest.lost_events == 3


def test_shuffled_sequence_numbers_are_no_loss():
    lines = [request(n + 1, n * 8, 8, "R", 0, n) for n in range(1, 50)]
    random.Random(0).shuffle(lines)
    assert spool(*lines, "@sent_io: 49").manifest.lost_events == 0


def test_the_count_at_exit_finds_what_notices_missed():
    capture = spool(request(10, 0), "Lost 2 events", "@sent_io: 6", "@sent_alloc: 4")
    assert capture.manifest.lost_events == capture.table("losses")["count"].sum() == 9
