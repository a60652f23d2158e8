# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import gzip
import io
import lzma
import os
import struct
import sys

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from seekscope import SeekscopeError, open_input
from seekscope.sources.traces import blktrace, events, importer
from tests.support.needs import shared

READ, WRITE, FLUSH, PASSTHROUGH, NOTIFY, DISCARD = (1 << bit for bit in (16, 17, 18, 25, 26, 29))
QUEUE, REQUEUE, ISSUE, COMPLETE, REMAP = 1, 6, 7, 8, 15


def record(time, sector, action=ISSUE | READ, size=4096, pid=7, payload=b"", order="<", version=7):
    start = struct.pack(f"{order}IIQQI", 0x65617400 | version, 1, time, sector, size)
    end = struct.pack(f"{order}IIHH", 8 << 20, 0, 0, len(payload))
    if version == 7:
        return start + struct.pack(f"{order}II", action, pid) + end + payload
    return start + struct.pack(f"{order}IQ", pid, action) + end + bytes(12) + payload


def requests(path, *columns):
    with open_input(path) as capture:
        return capture.table("io", columns).rows()


def test_the_public_sample(cli):
    io = cli("report", shared("samples/blktrace/sample.blktrace.0"), "--json").json["io"]
    assert (io["reads"], io["writes"], io["read_bytes"], io["seeks"]) == (963, 0, 3852 << 10, 961)
    assert round(io["seek_bytes"]["mean"] / 512) == 40_926_386
    assert io["seek_bytes"]["median"] == 10_148_912 * 512


@pytest.mark.parametrize("version", [7, 8])
@pytest.mark.parametrize("order", ["<", ">"])
def test_a_request_takes_its_process_from_the_queue_and_counts_once(tmp_path, order, version):
    kind = {"order": order, "version": version}
    far = (1 << 35) + 1
    records = [
        record(1, 0, NOTIFY, 0, pid=41, payload=b"t\xffr\0", **kind),
        record(2, far, REMAP | READ, payload=record(0, 0, **kind)[:16], **kind),
        record(3, far, QUEUE | READ, pid=41, **kind),
        record(4, far, pid=2, **kind),
        record(9, far, COMPLETE | READ, **kind),
        record(10, 64, ISSUE | WRITE, **kind),
        record(11, 64, REQUEUE | WRITE, **kind),
        record(12, 64, ISSUE | WRITE, **kind),
        record(13, (1 << 64) - 1, ISSUE | FLUSH, 0, **kind),
        record(14, 900, ISSUE | WRITE | DISCARD, **kind),
        record(15, 0, ISSUE | PASSTHROUGH | READ, 512, payload=b"\x12", **kind),
    ]
    (tmp_path / "t").write_bytes(b"".join(records))
    assert requests(tmp_path / "t", "time", "sector", "op", "comm", "latency") == [
        (4, far, "read", b"t\xffr", 5),
        (12, 64, "write", None, None),
        (13, 0, "flush", None, None),
        (14, 900, "discard", None, None),
    ]


@pytest.mark.parametrize("in_memory", [0, 1000])
@given(
    st.lists(
        st.tuples(st.sampled_from([QUEUE, REQUEUE, ISSUE, COMPLETE]), st.integers(0, 3)), min_size=1
    )
)
def test_a_brief_reading_gives_the_same_requests(tmp_path_factory, in_memory, steps):
    # As in a real trace, a request is sent back only straight after its issue.
    actions = [
        (each, at) for step, at in steps for each in ([ISSUE, step] if step == REQUEUE else [step])
    ]
    path = tmp_path_factory.mktemp("brief") / "t"
    path.write_bytes(
        b"".join(record(time, 8 * at, step | READ) for time, (step, at) in enumerate(actions))
    )
    columns = ["time", "sector", "sectors", "op"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blktrace, "_CHUNK_BYTES", 100)
        patch.setattr(importer, "_MOST_BYTES_IN_MEMORY", in_memory)
        patch.setattr(events, "PART_ROWS", 3)
        with open_input(path, brief=True) as capture:
            assert capture.table("io", columns).rows() == requests(path, *columns)


def test_a_long_trace_needs_no_tmpdir_and_frees_its_file_when_closed(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "gone"))
    monkeypatch.setattr(importer, "_MOST_BYTES_IN_MEMORY", 0)
    (tmp_path / "t").write_bytes(record(1, 80) + record(2, 8))
    before = set(os.listdir("/dev/fd"))
    with open_input(tmp_path / "t") as capture:
        assert capture.table("io", ["sector", "path"]).rows() == [(80, None), (8, None)]
        assert capture.table("io", ["path"]).height == 2
    assert len(os.listdir("/dev/fd")) <= len(before)


def test_a_heatmap_takes_its_disk_model_from_the_latencies_as_a_report_does(
    cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(blktrace, "_CHUNK_BYTES", 1000)
    monkeypatch.setattr(events, "PART_ROWS", 100)
    steps = {QUEUE: 0, ISSUE: 1000, COMPLETE: 90_000}
    (tmp_path / "t").write_bytes(
        b"".join(
            record(index * 10**6 + after, index << 20, step | READ)
            for index in range(499)
            for step, after in steps.items()
        )
    )
    assert cli("report", tmp_path / "t", "--json").json["model"]["name"] == "ssd"
    caption = " ".join(cli("heatmap", tmp_path / "t").out.split())
    assert "499 requests" in caption
    assert "modelled on ssd" in caption


@pytest.fixture
def per_cpu(tmp_path, monkeypatch):
    """One sequential read of 997 requests over three CPUs, in many small batches."""
    monkeypatch.setattr(blktrace, "_CHUNK_BYTES", 5000)
    files = [b"", b"", b"", b""]
    for index in range(997):
        files[index % 3] += record(index * 10, index * 8)
        files[index % 3] += record(index * 10 + 5, 0, REMAP, payload=b"odd")
        files[index % 3] += record(index * 10 + 3000, index * 8, COMPLETE | READ)
    for cpu, data in enumerate(files):
        (tmp_path / f"sda.blktrace.{cpu}").write_bytes(data)
    return files


@pytest.mark.parametrize(
    "names", [["."], ["sda"], ["sda.blktrace.1"], [f"sda.blktrace.{cpu}" for cpu in (2, 0, 3, 1)]]
)
def test_a_per_cpu_set_is_one_trace(cli, tmp_path, per_cpu, names):
    report = cli("report", *(tmp_path / name for name in names), "--json").json
    assert (report["io"]["requests"], report["io"]["seeks"], report["complete"]) == (997, 0, True)
    assert [notice["code"] for notice in report["notices"]] == ["model-contradicted"]
    assert report["io"]["latency"]["total"] == pytest.approx(997 * 3e-6)


def test_a_compressed_copy_beside_a_file_is_refused(cli, tmp_path, per_cpu):
    (tmp_path / "sda.blktrace.1.gz").write_bytes(gzip.compress(per_cpu[1]))
    cli("report", tmp_path / "sda").assert_refused("sda.blktrace.1 and sda.blktrace.1.gz")


@pytest.mark.parametrize("compress", [bytes, gzip.compress, lzma.compress, zstandard.compress])
def test_joined_files_on_stdin(cli, per_cpu, monkeypatch, compress):
    joined = b"".join(compress(data) for data in reversed(per_cpu))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(joined))))
    figures = cli("report", "-", "--json").json["io"]
    assert (figures["requests"], figures["seeks"]) == (997, 0)


@pytest.mark.parametrize("compress", [bytes, gzip.compress, lzma.compress, zstandard.compress])
def test_a_cut_file_gives_what_was_whole_and_says_so(cli, tmp_path, compress):
    data = compress(b"".join(record(index * 7919, index * 8) for index in range(10_000)))
    (tmp_path / "t").write_bytes(data[:-100])
    report = cli("report", tmp_path / "t", "--json").json
    assert 7000 < report["io"]["requests"] < 10_000
    assert report["io"]["seeks"] == 0
    assert "all before" in report["warnings"][0]


def test_damage_and_impossible_sectors_are_counted(cli, tmp_path):
    (tmp_path / "t").write_bytes(record(1, 0) + b"x" * 31 + record(2, 1 << 63) + record(3, 8))
    report = cli("report", tmp_path / "t", "--json").json
    assert report["io"]["requests"] == 2
    assert sorted(report["skipped"].values()) == [1, 31]


def test_without_issues_the_report_says_what_is_counted(cli, tmp_path):
    (tmp_path / "t").write_bytes(record(1, 0, QUEUE | READ) + record(2, 0, COMPLETE | READ))
    report = cli("report", tmp_path / "t", "--json").json
    assert report["io"]["requests"] == 1
    assert "no issue events" in report["warnings"][0]


@given(st.lists(st.tuples(st.integers(4, 479), st.binary(max_size=8)), max_size=6))
def test_damaged_bytes_never_crash_it(tmp_path_factory, edits):
    data = bytearray(b"".join(record(index, index * 8) for index in range(10)))
    for place, junk in edits:
        data[place : place + 4] = junk
    path = tmp_path_factory.mktemp("damaged") / "t"
    path.write_bytes(data)
    try:
        assert len(requests(path, "sector")) <= 10
    except SeekscopeError:
        pytest.fail("a file that starts as a blktrace must be read as far as it goes")
