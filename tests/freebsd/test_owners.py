# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The latency, file, writer and jail of requests, against a workload of known size and iostat."""

import pytest

MODES = pytest.mark.parametrize("mode", ["full", "summary"])


def moved(rows, top=""):
    return {row["name"].removeprefix(top): (row["read_bytes"], row["write_bytes"]) for row in rows}


@MODES
def test_files_writers_and_jails_have_the_workloads_bytes(results, cli, mode):
    report = cli("report", results("owners") / f"{mode}.spool", "--json").json
    io, log, jailed = (
        report["io"],
        pytest.approx(101 << 16, rel=0.01),
        pytest.approx(11 << 16, rel=0.1),
    )
    assert moved(io["files"], f"{report['source']['path']}/{mode}/") == {
        "deep/old": (5 << 16, 0),
        "app.log": (0, log),
        "jailed": (0, jailed),
    }
    assert moved(io["writers"])["logspam"] == (0, log)
    (jail,) = [row for row in io["cgroups"] if row.get("container") == "www"]
    assert 11 << 16 <= jail["write_bytes"] < 16 << 16


@MODES
def test_the_busy_time_is_that_of_iostat(results, cli, mode):
    before, after = (
        (results("owners") / f"{mode}.{when}").read_text().split() for when in ("before", "after")
    )
    io = cli("report", results("owners") / f"{mode}.spool", "--json").json["io"]
    assert io["busy_seconds"] == pytest.approx(
        float(after[-1]) - float(before[-1]), rel=0.1, abs=0.11
    )
    assert io["busy_seconds"] > 0.5  # iostat gives tenths.
    assert io["latency"]["requests"] == io["requests"]
    assert io["latency"]["max"] == io["slowest"][0]["seconds"]


def test_a_file_that_is_filled_first_stays_whole_when_written_out_of_order(results, cli):
    findings = cli("score", results("owners") / "disk", "--json").json["findings"]
    assert [(each["id"], each["paths"], each["fixes"][0]["id"]) for each in findings] == [
        ("out-of-order-writes", ["download"], "fill-first")
    ]
