# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The file, the writer and the file system of each request, with no scan."""

import mmap
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from seekscope import open_input
from seekscope.lab.scratch import scratch_filesystem
from seekscope.sources.agent import script
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.session import recording
from tests.support.needs import need_tools

pytestmark = pytest.mark.live
NAME = os.fsdecode(b"a b\n\\\xff")


def by_name(rows):
    return {row["name"]: (row["read_bytes"], row["write_bytes"]) for row in rows}


def read_directly(file, size):
    descriptor = os.open(file, os.O_RDONLY | os.O_DIRECT)
    with mmap.mmap(-1, size) as buffer:  # Shared memory, as a database has.
        buffer.write(bytes(size))  # btrfs would read into absent pages through its cache.
        os.readv(descriptor, [buffer])
    os.close(descriptor)


def dd(program, *operands):
    subprocess.run([program, "bs=64k", "status=none", *operands], check=True)


@pytest.mark.parametrize(
    ("fs", "mode"),
    [
        ("ext4", "full"),
        ("xfs", "summary"),
        pytest.param("xfs", "full", marks=pytest.mark.extended),
        pytest.param("btrfs", "full", marks=pytest.mark.extended),
    ],
)
def test_files_and_writers_have_the_workloads_bytes(cli, tmp_path, fs, mode):
    logspam, output = shutil.copy(shutil.which("dd"), tmp_path / "logspam"), tmp_path / "x.seek"
    with scratch_filesystem(fs, 320 << 20) as scratch:
        top = scratch.path
        (top / "deep" / NAME).mkdir(parents=True)
        (top / "deep" / NAME / "old").write_bytes(os.urandom(17 << 16))
        scratch.remount()
        with (
            (top / "deep" / NAME / "old").open("rb") as opened_before,
            recording(top, output, RecordOptions(probes=("io",), mode=mode)),
        ):
            opened_before.read()
            dd(logspam, "if=/dev/zero", f"of={top}/app.log", "count=101")
            subprocess.run(["sync", "-f", top], check=True)
            (top / "app.log").rename(top / "app.1")
            read_directly(top / "app.1", 7 << 16)
            dd("dd", "if=/dev/zero", f"of={top}/direct", "oflag=direct", "count=11")
    io = cli("report", output, "--json").json["io"]
    assert by_name(io["files"]) == {
        f"{top}/deep/a b\\x0a\\\\\\xff/old": (17 << 16, 0),
        f"{top}/app.log": (0, 101 << 16),
        f"{top}/app.1": (7 << 16, 0),
        f"{top}/direct": (0, 11 << 16),
    }
    assert by_name(io["writers"]) == {"logspam": (0, 101 << 16), "dd": (0, 11 << 16)}
    if mode == "full":
        for flags in (["--process", "logspam"], ["--path", "app.log"]):
            assert cli("report", output, *flags, "--json").json["io"]["write_bytes"] == 101 << 16
        assert "11 requests" in cli("heatmap", output, "--path", top / "direct").out


def test_a_further_file_system_has_its_own_report_and_is_redacted_too(cli, tmp_path):
    output = tmp_path / "x.seek"
    with (
        scratch_filesystem("ext4", 32 << 20) as quiet,
        scratch_filesystem("ext2", 32 << 20) as busy,
    ):
        write = "dd if=/dev/zero oflag=direct bs=4k status=none of={}/payroll count={}"
        work = ["--", "sh", "-c", f"{write.format(quiet.path, 7)}; {write.format(busy.path, 701)}"]
        cli("record", quiet.path, "--also", busy.path, "-o", output, *work)
        cli("record", quiet.path, "--also", busy.path, "-o", tmp_path / "r.seek", "--redact", *work)
        twice = cli("record", quiet.path, "--also", quiet.path / "lost+found", "-o", tmp_path / "y")
        twice.assert_refused("named twice")
        cli("record", quiet.path, "--also", "/proc", "-o", tmp_path / "y").assert_refused("no disk")
    first, second = cli("report", output, "--json").json["reports"]
    assert by_name(first["io"]["files"]) == {f"{busy.path}/payroll": (0, 701 << 12)}
    assert by_name(second["io"]["files"]) == {f"{quiet.path}/payroll": (0, 7 << 12)}
    assert [each["name"] for each in first["io"]["devices"]] == [busy.disk.name]
    assert (first["alloc"], second["alloc"]["inodes"]) == (None, 1)
    assert cli("report", output, "--filesystem", quiet.path / "payroll", "--json").json == second
    with open_input(tmp_path / "r.seek") as capture:
        everything = repr(
            [capture.manifest, *(capture.table(each).rows() for each in capture.tables)]
        )
    assert not any(name in everything for name in ("payroll", busy.path.parent.name, "'dd'"))


@pytest.mark.extended
def test_naming_pauses_under_load_and_says_so(tmp_path, monkeypatch):
    need_tools("fio")
    # A busy machine cannot make 50,000 requests a second, so a copy of the probes has lower limits.
    probes = shutil.copytree(script.probe_directory(), tmp_path / "probes")
    naming = probes / "bcc/file_names.py"
    naming.write_text(f"{naming.read_text()}\n_MAX_RATE, _MAX_BURST = 2_000, 1_000\n")
    monkeypatch.setattr(script, "probe_directory", lambda: probes)
    with scratch_filesystem("ext4", 128 << 20, directory=Path("/dev/shm")) as scratch:
        (scratch.path / "data").write_bytes(bytes(32 << 20))
        scratch.remount()
        load = ["fio", "--name=a", f"--filename={scratch.path}/data", "--rw=randread", "--direct=1"]
        load += [
            "--ioengine=libaio",
            "--iodepth=32",
            "--runtime=4",
            "--time_based",
            "--output=/dev/null",
        ]
        with recording(scratch.path, tmp_path / "x.seek", RecordOptions(probes=("io",))):
            subprocess.run(load, check=True)
            subprocess.run(["sleep", "7"], check=True)
            dd("dd", "if=/dev/zero", f"of={scratch.path}/later", "oflag=direct", "count=11")
    with open_input(tmp_path / "x.seek") as capture:
        io, manifest = capture.table("io"), capture.manifest
    assert ([each.code for each in manifest.notices], manifest.complete) == (["files-paused"], True)
    assert io.filter(comm=b"fio")["path"].count() < io.height / 2
    assert io.filter(path=bytes(scratch.path / "later")).height == 11
