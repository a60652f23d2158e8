# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Binary records, completions that come late or never, and the span of a recording."""

import re
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.capture.reader import open_capture
from seekscope.capture.schema import IoFlag
from seekscope.capture.writer import save_capture
from seekscope.sources.spool import parser
from tests.support.spools import (
    SECOND,
    io_record,
    line,
    opened,
    records,
    request,
    spool,
    spool_bytes,
)

IN_FLIGHT = -2
OTHERS = [records("io+", io_record(n * SECOND, n * 8)) for n in range(2, 20)]


def test_a_request_has_all_its_fields():
    capture = spool(line("cgroup", 7, "unified:/a b"), records("io+", io_record(5, 9, flags=17)))
    flags = IoFlag.FUA | IoFlag.METADATA
    assert capture.table("io").rows() == [
        (5, 0, 9, 8, "read", flags, 500, False, None, 42, b"tar", b"/a b", None, None, None)
    ]


def test_records_give_the_rows_that_their_lines_do():
    alloc = struct.Struct("<7qIBbxx16s")
    binary = spool(
        records(
            "alloc+",
            alloc.pack(2, 12, 2, -1, -1, -1, -1, 9, 0, 4, b"cp"),
            alloc.pack(3, -1, -1, -1, 4096, 512, -1, 9, 3, -1, b"rm\0junk"),
        ),
        records("miss+", struct.pack("<4qI4x16s64s8s", 4, 2, 0, -1, 9, b"cc", b"", b"\xff.h")),
    )
    text = spool(
        line("alloc", 2, 9, "cp", "inode", 12, 2, "dir"),
        line("alloc", 3, 9, "rm", "free_blocks", "", "", "", "", 4096, 512),
        line("miss", 4, 9, "cc", 2, 0, "", r"\xff.h"),
    )
    assert binary.tables == text.tables == ["allocs", "names"]
    for table in text.tables:
        assert binary.table(table).rows() == text.table(table).rows()


@pytest.mark.parametrize(
    "bad", ["io+\t64", "io+\t64\t", "io+\t0\tAAAA", "alloc+\t80\tAAAA", "miss+\tx\t!", "packed\t"]
)
def test_a_damaged_line_makes_the_capture_incomplete(bad):
    manifest = spool(bad).manifest
    assert (manifest.skipped, manifest.complete) == ({"unreadable lines": 1}, False)


def without_start(data):
    """`data` without the `start` line of the usual header."""
    return re.sub(rb"\nstart\t.*", b"", data, count=1)


@settings(max_examples=20)
@given(st.sampled_from(["io+", "alloc+", "miss+"]), st.binary(min_size=64, max_size=400))
def test_any_record_is_kept_or_counted(tag, record):
    capture = spool(line("start", 0), records(tag, record))
    kept = sum(capture.row_count(table) for table in capture.tables if table != "losses")
    assert kept + sum(capture.manifest.skipped.values()) == 1


def test_bpftraces_path_of_a_cgroup_is_taken_as_it_is():
    path = "/system-systemd\\x2dfsck.slice"
    capture = spool(line("cgroup", 7, f"unified:{path}"), records("io+", io_record(5, 9)))
    assert capture.table("io")["cgroup"].to_list() == [path.encode()]


def test_a_loss_before_the_start_spoils_nothing():
    early = [line("lost", 2, 3, "alloc", 500), line("start", 100), "@sent_alloc: 500"]
    assert opened(without_start(spool_bytes(*early))).manifest.complete


def test_events_with_no_start_are_not_dropped_in_silence():
    manifest = opened(without_start(spool_bytes(request(5, 0)))).manifest
    assert manifest.why_incomplete == "the input is damaged"


@pytest.mark.parametrize("block_bytes", [64, 1 << 20])
@pytest.mark.parametrize(
    ("issue", "completion"),
    [
        (
            records("io+", io_record(SECOND, 9000, IN_FLIGHT)),
            records("io+", io_record(SECOND, 9000, 18 * SECOND, flags=IoFlag.FAILED)),
        ),
        (request(SECOND, 9000), line("done", SECOND, 18 * SECOND, -5)),
    ],
    ids=["bcc", "bpftrace"],
)
def test_a_stalled_request_keeps_its_place_and_its_latency(
    monkeypatch, tmp_path, block_bytes, issue, completion
):
    monkeypatch.setattr(parser, "_BLOCK_BYTES", block_bytes)
    save_capture(spool(issue, *OTHERS, completion, "@sent_io: 19"), tmp_path / "x.seek")
    with open_capture(tmp_path / "x.seek") as capture:
        io = capture.table("io", ["sector", "latency", "flags"])
        assert (io.height, io.row(0)) == (19, (9000, 18 * SECOND, IoFlag.FAILED))
        assert (capture.manifest.lost_events, capture.manifest.notices) == (0, [])
        assert analyse_io(Assessment(capture)).latency.max == 18


@pytest.mark.parametrize("block_bytes", [64, 1 << 20])
def test_a_request_that_never_completes_is_flagged_and_reported(monkeypatch, block_bytes):
    monkeypatch.setattr(parser, "_BLOCK_BYTES", block_bytes)
    # The kernel skipped the first one's completion.
    waiting = records("io+", io_record(7, 8000, IN_FLIGHT), io_record(SECOND, 9000, IN_FLIGHT))
    capture = spool(waiting, *OTHERS, line("stuck", 8, 1), "@sent_io: 18")
    assert capture.table("io", ["latency", "flags"]).head(3).rows() == [
        (None, 0), (None, IoFlag.UNFINISHED), (500, 0)
    ]  # fmt: skip
    assert "1 request to sda had not completed" in capture.manifest.warnings[0]
    assert (analyse_io(Assessment(capture)).unfinished, capture.manifest.complete) == (1, True)
    assert analyse_io(Assessment(spool(*OTHERS))).unfinished is None


@pytest.mark.parametrize(("version", "span", "requests"), [(1, (5, 90), 2), (2, (10, 30), 1)])
def test_a_recording_lasts_from_when_all_probes_ran_until_it_was_stopped(version, span, requests):
    last_counts = line("count", 90, "names.hits", "", "", "", 5)
    lines = [request(5, 0), line("start", 10), request(20, 8), last_counts, "@sent_io: 2"]
    capture = spool(*lines, line("end", 30), end=False, version=version)
    assert (capture.manifest.start, capture.manifest.end) == span
    assert (capture.row_count("io"), capture.row_count("counters")) == (requests, 1)
    assert capture.manifest.complete
