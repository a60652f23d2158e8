# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reports on part of a capture, and on one that is made of parts: filters, file systems, modes."""

import pytest

from seekscope.capture.redact import Redactor
from tests.support.spools import SECOND, line, spool, spool_bytes, timed

MILLISECOND = SECOND // 1000
# For five seconds the disk is always busy, and a database in a container makes 20 of the requests.
BUSY = [
    line("cgroup", 5, "/lxc.payload.billing-database"),
    *(timed(10 + n * MILLISECOND, 8 * n, MILLISECOND, comm="hog") for n in range(5000)),
    *(timed(15 + n * SECOND // 4, 8 * n, MILLISECOND, comm="db", cgroup=5) for n in range(20)),
]
TWO_DISKS = [
    line("fact", "path", "/a"),
    line("disk", 9, "sdb", 1 << 40, "rotating"),
    *(line("filesystem", "/b"), line("fact", "filesystem.type", "xfs"), line("uses", 9)),
    *(line("filesystem", ""), line("uses", 8)),
]


@pytest.fixture
def report(cli, tmp_path):
    def run(lines, *flags):
        (tmp_path / "x.spool").write_bytes(spool_bytes(*lines, line("end", 9 * SECOND), end=False))
        return cli("report", tmp_path / "x.spool", *flags)

    return run


def test_a_filtered_report_does_not_clear_the_disk(report):
    filtered = report(BUSY, "--cgroup", "billing-database", "--json").json
    assert filtered["io"]["requests"] == 20
    assert "among these requests" in filtered["verdict"]
    assert "does not bound" not in filtered["verdict"]


def test_a_filter_that_matches_nothing_passes_no_gate(report):
    report(BUSY, "--process", "typo", "--fail-on", "any").assert_refused("no request passes")


def test_after_a_fall_back_to_summary_mode_both_parts_count(report):
    counted = {"read_offsets": 0, "read_latencies": 1 << 20, "flushes": ""}
    later = [
        line("count", 7 * SECOND, f"io.{name}", 8, key, "", 11) for name, key in counted.items()
    ]
    later.append(line("count", 7 * SECOND, "io.busy_nanoseconds", 8, "", "", SECOND // 2))
    lines = [*BUSY, timed(20, 0, 10, "F"), line("probe", "io", "summary", "bcc"), *later]
    io = report(lines, "--json").json["io"]
    assert (io["latency"]["requests"], io["flushes"]) == (5031, 12)
    assert io["busy_seconds"] == pytest.approx(5.5)


def test_a_file_system_has_only_its_own_disks_unfinished_requests(report):
    lines = [*TWO_DISKS, *BUSY[:9], line("stuck", 8, 0), line("stuck", 9, 1)]
    reports = report(lines, "--json").json["reports"]
    found = {each["source"]["path"]: each for each in reports}
    assert {path: each["io"]["unfinished"] for path, each in found.items()} == {"/a": 0, "/b": 1}
    assert "unfinished" not in [notice["code"] for notice in found["/a"]["notices"]]


def test_a_heatmap_can_show_one_file_system(report, cli, tmp_path):
    report([*TWO_DISKS, *BUSY[:9], timed(SECOND, 0, 9, disk=9), timed(SECOND + 9, 80, 9, disk=9)])
    assert "2 requests" in cli("heatmap", tmp_path / "x.spool", "--filesystem", "/b").out


def test_a_page_needs_one_file_system(report, tmp_path):
    report(TWO_DISKS, "--html", tmp_path / "x.html").assert_refused("--filesystem")


def test_a_mount_point_with_spaces_is_redacted_whole():
    warning = line("warning", "A file system has no disk: /media/Acme Merger", "left-out")
    with spool(warning) as capture:
        assert Redactor().manifest(capture.manifest).warnings == [
            "A file system has no disk: (redacted)"
        ]
