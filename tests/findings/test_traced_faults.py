# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Faults of a real mount, found in its recording with no scan."""

import shutil
import subprocess

import pytest

from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tree
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.session import recording

pytestmark = pytest.mark.live


@pytest.mark.parametrize(
    ("fs", "options", "scatter", "expected"),
    [
        ("ext4", ["noatime"], False, set()),
        ("ext4", ["strictatime"], False, {"atime-writes"}),
        ("ext4", ["noatime", "dirsync"], True, {"sync-metadata", "dir-scatter"}),
        # XFS spreads directories over four groups, and a drive's cache follows that many streams.
        pytest.param("xfs", ["noatime"], False, set(), marks=pytest.mark.extended),
        pytest.param(
            "xfs",
            ["strictatime", "dirsync"],
            False,
            {"atime-writes", "sync-metadata"},
            marks=pytest.mark.extended,
        ),
    ],
)
def test_unpack_read_and_remove(cli, tmp_path, fs, options, scatter, expected):
    output, probes = tmp_path / "a.seek", RecordOptions(probes=("io", "alloc"), mode="full")
    with (
        scratch_filesystem(fs, 16 << 30, mount_options=options) as scratch,
        recording(scratch.path, output, probes) as session,
    ):
        top = write_tree(ports_tree(0.04), scratch.path, scatter=scatter)
        scratch.remount()
        session.mark("read")
        subprocess.run(["tar", "-C", top, "-cf", "/dev/zero", "."], check=True)
        scratch.remount()
        session.mark("remove")
        shutil.rmtree(top)
    found = cli("report", output, "--json").json["findings"]
    assert {each["id"] for each in found} == expected
    assert cli("report", output, "--fail-on", "any").status == bool(expected)


@pytest.mark.parametrize("scan", [False, True])
def test_sync_metadata_names_the_busiest_directories(cli, tmp_path, scan):
    output, counts = tmp_path / "a.seek", {"mail/new": 211, "mail/cur": 101}
    options = RecordOptions(probes=("io", "alloc"), mode="full", scan=scan)
    with scratch_filesystem("ext4", 1 << 30, mount_options=["dirsync"]) as scratch:
        for name in counts:
            (scratch.path / name).mkdir(parents=True)
        by_number = [f"<inode {(scratch.path / name).stat().st_ino}>" for name in counts]
        with recording(scratch.path, output, options):
            for name, count in counts.items():
                for number in range(count):
                    (scratch.path / name / str(number)).touch()
    found = cli("report", output, "--disk", "hdd", "--json").json["findings"]
    (paths,) = [each["paths"] for each in found if each["id"] == "sync-metadata"]
    assert paths == ([*counts] if scan else by_number)
