# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import csv
import io
import re
import subprocess

import duckdb
import numpy as np
import pytest

from seekscope import open_input
from seekscope.capture import writer
from seekscope.capture.manifest import Disk, Host, Manifest
from tests.support.needs import need_tools
from tests.support.requests import requests_capture

COUNT = 211
NAMES = [b"tar", b"=1+1", b'\xff\n"<b>']


def capture_at(path, host="db/1", lost=False):
    """211 requests a second apart, of which 60 come before midnight."""
    random = np.random.default_rng(3)
    manifest = Manifest(
        source="record",
        probes=["io"],
        host=Host(name=host),
        disks=[Disk(name="sda", size=1 << 45)],
        started="2026-03-01T23:59:00Z",
        start=10**9,
        end=(COUNT + 1) * 10**9,
        lost_events=9 * lost,
    )
    capture = requests_capture(
        random.integers(0, 1 << 35, COUNT),
        op=[("read", "write")[index % 2] for index in range(COUNT)],
        manifest=manifest,
        time=[(index + 1) * 10**9 for index in range(COUNT)],
        latency=random.integers(1, 5 * 10**9, COUNT).tolist(),
        pid=[100 + index % 3 for index in range(COUNT)],
        comm=[NAMES[index % 3] for index in range(COUNT)],
        after_loss=[lost and index == 100 for index in range(COUNT)],
        flags=[(2, 2 | 16)[index % 2] for index in range(COUNT)],  # Sync, and FUA for writes.
    )
    writer.save_capture(capture, path)
    return path


def test_duckdb_queries_a_data_set_by_host_and_day(cli, tmp_path):
    first, second = capture_at(tmp_path / "a.seek"), capture_at(tmp_path / "b.seek", "web", True)
    for capture in (first, second):
        assert cli("export", capture, "--format", "parquet", "-o", tmp_path / "set").status == 0

    def query(columns, table, rest=""):
        files = f"read_parquet('{tmp_path}/set/{table}/*/*/*.parquet', hive_partitioning = true)"
        return duckdb.sql(f"select {columns} from {files} {rest} order by all").fetchall()

    assert query("host, day::text, count(*)", "io", "group by all") == [
        (host, day, count)
        for host in ("db/1", "web")
        for day, count in (("2026-03-01", 60), ("2026-03-02", 151))
    ]
    assert query("host, lost_events", "captures") == [("db/1", 0), ("web", 9)]
    again = ["export", first, "--format", "parquet", "-o", tmp_path / "set"]
    cli(*again).assert_refused("already in", "--force")
    assert cli(*again, "--force").status == 0
    assert query("count(*)", "io") == [(2 * COUNT,)]


def test_csv_keeps_names_as_text_and_reads_back_the_same(cli, tmp_path):
    capture = capture_at(tmp_path / "a.seek", lost=True)
    exported = cli("export", capture, "--format", "csv", "-o", "-")
    assert "9 events were lost" in exported.err
    rows = list(csv.DictReader(io.StringIO(exported.out)))
    assert [row["comm"] for row in rows[:3]] == ["tar", "'=1+1", '\\xff\\x0a"<b>']
    (tmp_path / "a.csv").write_text(exported.out)
    before, after = (cli("report", path, "--json").json for path in (capture, tmp_path / "a.csv"))
    for key in ("requests", "seeks", "seek_bytes", "latency"):
        assert after["io"][key] == before["io"][key]
    assert after["lost_events"] > 0


@pytest.fixture
def blktrace(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "PART_ROWS", 50)
    capture = capture_at(tmp_path / "a.seek")
    assert cli("export", capture, "--format", "blktrace", "-o", tmp_path / "a.bin").status == 0
    return tmp_path / "a.bin"


def test_blktrace_reads_back_the_same(tmp_path, blktrace):
    columns = ["sector", "sectors", "op", "flags", "latency", "pid", "comm"]
    with open_input(tmp_path / "a.seek") as before, open_input(blktrace) as after:
        assert after.table("io", columns).equals(before.table("io", columns))


def test_btt_iowatcher_and_blkparse_accept_it(cli, tmp_path, blktrace):
    need_tools("btt", "iowatcher", "blkparse")

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout

    assert re.search(rb"(?m)^D2C\s+\S+\s+\S+\s+\S+\s+211$", run("btt", "-i", blktrace))
    run("iowatcher", "-t", blktrace, "-o", "a.svg")
    assert (tmp_path / "a.svg").read_text().count("<rect") > 100
    # blkparse would print the newline in one process name as it is.
    (tmp_path / "b.blktrace.0").write_bytes(blktrace.read_bytes().replace(NAMES[2], b"tested"))
    text = run("blkparse", "-i", "b")
    (tmp_path / "a.txt").write_bytes(text)
    binary, parsed = (cli("report", path, "--json").json for path in (blktrace, tmp_path / "a.txt"))
    assert (parsed["io"]["seeks"], parsed["io"]["latency"]) == (210, binary["io"]["latency"])


def test_refusals_leave_files_alone(cli, tmp_path):
    capture, old = capture_at(tmp_path / "a.seek"), tmp_path / "old"
    old.write_text("kept")
    cli("export", capture, "--format", "csv", "-o", old).assert_refused("--force")
    cli("export", capture, "--format", "parquet", "-o", old).assert_refused("is a file")
    forced = ["-o", old, "--force"]
    cli("export", capture, "--format", "csv", "--table", "rpcs", *forced).assert_refused(": io")
    cli("export", capture, capture, "--format", "blktrace", *forced).assert_refused("one INPUT")
    assert old.read_text() == "kept"


def test_two_traces_with_the_same_span_and_reach_are_both_kept(cli, tmp_path):
    for name, sector in (("a", 8), ("b", 16)):
        (tmp_path / name).write_text(f"0,{sector},4096,r,1.0\n0,800,4096,r,2.0\n")
    command = ["export", "--format", "parquet", "-o", tmp_path / "set"]
    assert cli(*command, tmp_path / "a", tmp_path / "b").status == 0
    sectors = duckdb.sql(f"SELECT sector FROM '{tmp_path}/set/io/*/*/*.parquet' ORDER BY 1")
    assert sectors.fetchall() == [(8,), (16,), (800,), (800,)]
    cli(*command, tmp_path / "b").assert_refused("already in")
