# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a release stored opens whole. Never make the files of a format again.

In bcc-xfs.* and bpftrace-ext4.spool, the workload made two directories, wrote seven files of three
blocks in one of them, and after the mark "read" read each block with direct I/O. bench.json has
three runs of srctree. journal.json is from `fix --apply` on a tree with chattr +T, mounted with
relatime and sync. The tracers of dead-tracer.seek were killed while they recorded.
"""

import csv
import json
import subprocess

import polars as pl
import pytest

from seekscope import open_input
from seekscope.lab.scratch import scratch_filesystem
from tests.release.surface import CAPTURES, STORED
from tests.support.needs import FIXTURES


@pytest.mark.parametrize(
    "name",
    [
        "format-1/bcc-xfs.seek",
        *(f"format-{n}/{way}.spool" for n in (1, 2) for way in ("bpftrace-ext4", "bcc-xfs")),
    ],
)
def test_it_holds_the_whole_workload(name):
    with open_input(FIXTURES / name) as capture:
        manifest, allocs = capture.manifest, capture.table("allocs")
        marks = {label: time for time, label in capture.table("marks").rows()}
        reads = capture.table("io").filter(pl.col("time") > marks["read"], comm=b"dd", op="read")
    assert (manifest.lost_events, manifest.skipped, manifest.warnings) == (0, {}, [])
    assert (manifest.host.name, manifest.path) == ("example", "/srv/data")
    assert manifest.filesystem.geometry.groups > 1
    assert manifest.command.status == 0
    assert dict(allocs.filter(event="inode")["kind"].value_counts().rows()) == {"dir": 2, "file": 7}
    written = allocs.filter(event="blocks", role="data").select("offset", "length").rows()
    blocks = [offset + step for offset, length in written for step in range(0, length, 4096)]
    assert sorted(reads["sector"] * 512) == sorted(blocks)
    assert len(blocks) == 21


def test_the_spool_still_gives_the_capture_that_it_gave():
    with open_input(STORED / "bcc-xfs.spool") as now, open_input(STORED / "bcc-xfs.seek") as then:
        assert now.tables == then.tables == ["io", "allocs", "names", "marks"]
        for table in then.tables:
            assert now.table(table).equals(then.table(table))


@pytest.mark.parametrize(
    ("path", "name"),
    [(CAPTURES / "together.seek", "2982a5c22400"), (STORED / "bcc-xfs.spool", "168e0c872c42")],
)
def test_an_export_keeps_its_columns_and_the_captures_id(cli, path, name):
    row = next(csv.DictReader(cli("export", path, "--format", "csv", "-o", "-").out.splitlines()))
    assert row["capture"] == name
    columns = "capture,host,timestamp,time_ns,disk,sector,sectors,op,flags,latency_ns,after_loss"
    assert ",".join(row).startswith(f"{columns},ino,pid,comm")


def test_a_capture_keeps_its_warnings():
    with open_input(STORED / "dead-tracer.seek") as capture:
        assert [" probe ended early" in line for line in capture.manifest.warnings] == [True] * 2
        assert capture.manifest.not_recorded["names"] == "it was not asked for"


def test_a_bench_result_gives_every_figure_of_every_run(cli):
    runs = json.loads((STORED / "bench.json").read_text())["runs"]
    metrics = cli("compare", STORED / "bench.json", "--json").json["metrics"]
    values = {metric["name"]: metric["a"]["values"] for metric in metrics}
    assert len(runs) == 3
    for index, run in enumerate(runs):
        for part in [*run["phases"], run["alloc"] | {"name": "alloc"}]:
            for key, value in part.items():
                if isinstance(value, int | float):
                    assert values[f"{part['name']}.{key}"][index] == value


@pytest.mark.live
def test_a_journal_is_undone(cli, tmp_path):
    with scratch_filesystem(size=64 << 20, mount_options=["noatime"]) as scratch:
        top = scratch.path / "top"
        (top / "a").mkdir(parents=True)
        journal = json.loads((STORED / "journal.json").read_text())
        for change in (entry["change"] for entry in journal["entries"]):
            path = scratch.path / change["target"].removeprefix("/srv/data").lstrip("/")
            change["target"] = change["target"].replace("/srv/data", str(scratch.path))
            change["identity"] = str(scratch.device if path == scratch.path else path.stat().st_ino)
        (tmp_path / "journal").write_text(json.dumps(journal))

        undone = cli("fix", top, "--undo", "--journal", tmp_path / "journal", "--json").json

        assert undone["restored"] == journal["entries"][::-1]
        options = subprocess.check_output(["findmnt", "-no", "OPTIONS", scratch.path], text=True)
        assert {"relatime", "sync"} <= set(options.strip().split(","))
        flags = subprocess.check_output(["lsattr", "-d", top, top / "a"], text=True)
        assert ["T" in line.split()[0] for line in flags.splitlines()] == [True, True]
