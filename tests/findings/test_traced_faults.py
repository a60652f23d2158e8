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


def touch(directory, count):
    for number in range(count):
        (directory / str(number)).touch()


def empty(directory):
    for path in [*directory.iterdir()]:
        path.unlink()


@pytest.fixture
def mail():
    """Two directories on a file system where each create and delete waits for the disk."""
    with scratch_filesystem("ext4", 1 << 30, mount_options=["dirsync"]) as scratch:
        directories = scratch.path / "mail/new", scratch.path / "mail/cur"
        for directory in directories:
            directory.mkdir(parents=True)
        yield scratch.path, *directories


def sync_metadata_paths(cli, capture):
    found = cli("report", capture, "--disk", "hdd", "--json").json["findings"]
    (paths,) = [each["paths"] for each in found if each["id"] == "sync-metadata"]
    return paths


@pytest.mark.parametrize("scan", [False, True])
def test_sync_metadata_ranks_directories_by_creates_and_deletes(cli, tmp_path, mail, scan):
    (top, new, cur), output = mail, tmp_path / "a.seek"
    with recording(top, output, RecordOptions(probes=("io", "alloc"), mode="full", scan=scan)):
        touch(new, 101)
        empty(new)
        touch(cur, 151)
    by_number = [f"<inode {directory.stat().st_ino}>" for directory in (new, cur)]
    assert sync_metadata_paths(cli, output) == (["mail/new", "mail/cur"] if scan else by_number)


def test_sync_metadata_names_no_directory_if_most_are_unknown(cli, tmp_path, mail):
    (top, new, cur), output = mail, tmp_path / "a.seek"
    touch(cur, 401)
    with recording(top, output, RecordOptions(probes=("io", "alloc"), mode="full", scan=True)):
        empty(cur)
        touch(new, 3)
    assert sync_metadata_paths(cli, output) == []
