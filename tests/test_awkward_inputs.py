# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Files as other tools write them and as people pass them on, each with its right result."""

import gzip
import json
import os
import subprocess
import sys

import pytest

from seekscope.report.document import value_at
from tests.sources.traces.test_blktrace import record
from tests.support.needs import FIXTURES, REPOSITORY
from tests.support.spools import line, request, spool_bytes

INPUTS = FIXTURES / "inputs"
SEEKSCOPE = [sys.executable, "-m", "seekscope"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pasted.md", {"io.requests": 3}),
        ("wrapped-time.txt", {"source.seconds": 0.06, "io.seeks": 0}),
        ("wrong-completion.txt", {"io.latency.total": 0.004, "io.latency.requests": 1}),
        ("junk-row.txt", {"io.requests": 4, "io.latency.total": 0.02}),
        ("fio-iolog.log", {"io.requests": 3, "io.seeks": 1, "source.seconds": None}),
        ("dtrace-iosnoop.txt", {"io.requests": 3, "io.seeks": 1}),
        ("ftrace-other.txt", {"io.requests": 4}),
        ("clock-time.txt", {"source.seconds": 3.0, "io.busy_seconds": None}),
        ("mixed-runs.txt", {"io.requests": 8, "io.latency.total": 0.008}),
        ("flash.txt", {"model.name": "ssd"}),
    ],
)
def test_report(cli, name, expected):
    report = cli("report", INPUTS / name, "--json").json
    assert {key: value_at(report, key) for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("name", ["fio-iolog.log", "dtrace-iosnoop.txt", "ftrace-other.txt"])
def test_a_trace_copied_from_a_web_page(cli, tmp_path, name):
    text = (INPUTS / name).read_text()
    (tmp_path / name).write_text(text.replace(" ", "\N{NO-BREAK SPACE}"))
    copied, clean = (cli("report", each / name, "--json").json for each in (tmp_path, INPUTS))
    assert copied["io"] == clean["io"]


def test_longer_seeks_rank_as_costlier(cli):
    ranked = cli("report", INPUTS / "span.near.txt", INPUTS / "span.far.txt", "--json").json
    seconds = {
        each["source"]["name"].split(".")[-2]: each["io"]["modelled_seconds"]
        for each in ranked["reports"]
    }
    assert seconds["far"] > 2 * seconds["near"]


def test_json_is_utf8_in_any_locale():
    command = [*SEEKSCOPE, "report", INPUTS / "locale.txt", "--json"]
    out = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "latin-1"})
    assert json.loads(out)["io"]["processes"][0]["name"] == "копия"


@pytest.mark.parametrize(
    ("arguments", "values"),
    [
        (["units.txt"], [0.95, 1.2, 0.98, 1.1]),
        (["csv.csv", "-C", "seconds"], [72.5, 70.1, 74.9]),
        (["csv.csv", "-C", "2"], [72.5, 70.1, 74.9]),
        (["time-dialect.txt"], [41.25, 40.75, 42.5]),
        (["zsh-pipeline.txt"], [41.2, 40.1]),
    ],
)
def test_the_runs_that_compare_reads(cli, arguments, values):
    name, *flags = arguments
    assert (
        cli("compare", INPUTS / name, *flags, "--json").json["metrics"][0]["a"]["values"] == values
    )


def compared(cli, *arguments):
    return {each["name"]: each for each in cli("compare", *arguments, "--json").json["metrics"]}


def test_compare_takes_a_trace_as_one_run(cli):
    seeks = compared(cli, *(INPUTS / f"compare-traces.{n}.txt" for n in ("before", "after")))[
        "seeks"
    ]
    assert (seeks["a"]["values"], seeks["b"]["values"], seeks["significant"]) == ([0], [7], None)


@pytest.mark.parametrize("flags", [[], ["-C", "3"], ["-C", "ns/op"]])
def test_each_go_benchmark_is_a_metric(cli, flags):
    metrics = compared(cli, INPUTS / "go-bench.old.txt", INPUTS / "go-bench.new.txt", *flags)
    assert {name: (each["percent"], each["significant"]) for name, each in metrics.items()} == {
        "Small-8.ns/op": (pytest.approx(100), True),
        "Large-8.ns/op": (0, False),
    }


def test_runs_that_failed_get_no_verdict_unless_all_exit_alike(cli, tmp_path):
    assert compared(cli, INPUTS / "failed-runs.json")["real"]["significant"] is None
    assert "No verdict: some runs failed" in cli("compare", INPUTS / "failed-runs.json").out
    alike = (INPUTS / "failed-runs.json").read_text().replace("[0, 0, 0]", "[1, 1, 1]")
    (tmp_path / "diff.json").write_text(alike)
    assert compared(cli, tmp_path / "diff.json")["real"]["significant"] is True


def test_two_files_in_different_units(cli, tmp_path):
    for name, text in {"ms": "950ms\n980 ms\n", "s": "1 s\n2 s\n", "rate": "3 MB/s\n"}.items():
        (tmp_path / name).write_text(text)
    assert compared(cli, tmp_path / "ms")["value"]["a"]["values"] == [950, 980]
    assert compared(cli, tmp_path / "ms", tmp_path / "s")["value"]["a"]["values"] == [0.95, 0.98]
    cli("compare", tmp_path / "ms", tmp_path / "rate").assert_refused("mixes ms and MB/s")


@pytest.mark.parametrize("column", ["seconds", "2"])
def test_a_spreadsheet_with_semicolons_and_decimal_commas(cli, tmp_path, column):
    (tmp_path / "runs.csv").write_bytes("run;seconds\r\n1;72,5\r\n2;70,1\r\n".encode("utf-8-sig"))
    assert compared(cli, tmp_path / "runs.csv", "-C", column)["value"]["a"]["values"] == [
        72.5,
        70.1,
    ]


def test_a_comma_that_may_be_a_decimal_mark_is_not_guessed_at(cli, tmp_path):
    (tmp_path / "runs").write_text("72,5\n70,1\n")
    cli("compare", tmp_path / "runs", "-C", "1").assert_refused("'72,5'", "--delimiter")


def test_stored_files_are_known_by_content(cli, tmp_path):
    spool = tmp_path / "x.spool.gz"
    spool.write_bytes(gzip.compress(spool_bytes(request(5, 0), request(6, 800))))
    assert compared(cli, spool)["seeks"]["a"]["values"] == [1]
    scored = cli("score", REPOSITORY / "contrib/captures/together.seek", "--json").json
    assert scored["layout"]["files"] == 3467
    (tmp_path / "pk.csv").write_text("PK,R,0,4096\n")
    columns = ["--columns", "disk,op,offset:bytes,size:bytes"]
    assert cli("report", tmp_path / "pk.csv", *columns, "--json").json["io"]["reads"] == 1


def test_an_ordinary_directory_is_no_trace(cli, tmp_path):
    (tmp_path / "notes.md").write_bytes((INPUTS / "pasted.md").read_bytes())
    (tmp_path / "image").write_bytes(b"x" * (5 << 20))
    cli("report", tmp_path).assert_refused("holds no block trace", "seekscope score")


def test_a_set_that_lacks_the_file_of_a_cpu_is_incomplete(cli, tmp_path):
    for cpu in (0, 2):
        (tmp_path / f"sda.blktrace.{cpu}").write_bytes(record(cpu + 1, 800 * cpu))
    report = cli("report", tmp_path / "sda", "--json").json
    assert (report["complete"], "sda.blktrace.1" in report["warnings"][0]) == (False, True)
    (tmp_path / "sda.blktrace.1").touch()
    assert cli("report", tmp_path / "sda", "--json").json["complete"]


def test_the_largest_inode_number(cli, tmp_path):
    ino = (1 << 64) - 1
    events = (
        line("alloc", 5, 7, "db", "inode", ino, ino, 8),
        line("alloc", 6, 7, "db", "blocks", ino, "", 8, 0, 4096, 4096, 0),
        request(7, 8, 8, "W", ino),
        line("name", 8, 7, "db", ino, "x", ino, 100),
    )
    (tmp_path / "x.spool").write_bytes(spool_bytes(*events))
    assert cli("report", tmp_path / "x.spool", "--json").json["io"]["writes"] == 1


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["score", ""], "a path is empty"),
        (["report", "a.seek", ""], "is empty"),
        (["score", "/srv", "--host", "a.invalid", "--host=b.invalid"], "more than once"),
    ],
)
def test_arguments_that_nobody_means(cli, arguments, problem):
    cli(*arguments).assert_refused(problem)


@pytest.mark.parametrize(("redirect", "problem"), [(">&-", "closed"), (">/dev/full", "No space")])
def test_a_stdout_that_takes_nothing(redirect, problem):
    command = ["sh", "-c", f'"$@" {redirect}', "sh", *SEEKSCOPE, "--version"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), problem in done.stderr) == (2, 1, True)
