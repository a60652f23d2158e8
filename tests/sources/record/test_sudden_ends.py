# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""kill -9, a full disk and a cut connection, with the real tracers on a busy file system."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from seekscope import open_input
from tests.support.processes import alive, below, eventually
from tests.support.sshd import sshd

pytestmark = [
    pytest.mark.live,
    pytest.mark.parametrize(
        "backend", ["bcc", pytest.param("bpftrace", marks=pytest.mark.extended)]
    ),
]

_LOAD = """until [ -e stop ]; do
    dd if=/dev/zero of=busy oflag=direct bs=4096 count=211 status=none; sleep 0.05
done; rm stop"""


@pytest.fixture(autouse=True)
def _load(scratch):
    with subprocess.Popen(["sh", "-c", _LOAD], cwd=scratch.path):
        yield
        (scratch.path / "stop").touch()


def tracers(backend):
    """The tracers that descend from this process, and the directory of their agent."""
    program = r"([^\0]*\.c)\0" if backend == "bcc" else r"([^\0]*\.bt)\0"
    return {pid: Path(file[1]).parents[1] for pid, file in below(os.getpid(), program).items()}


@contextlib.contextmanager
def recorder(path, output, backend, *more):
    """A recorder whose spool has requests. No tracer may outlive the block."""
    spool = Path(f"{output}.spool")
    command = [sys.executable, "-m", "seekscope", "record", path, "-o", output, *more]
    command += ["--backend", backend, "--probes", "io,alloc", "--mode", "full"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("Recording io, alloc" in line for line in process.stderr)
            running = tracers(backend)
            eventually(lambda: b"\nio" in spool.read_bytes().partition(b"\nstart\t")[2])
            yield process
        finally:
            process.kill()
    assert len(running) == 2
    eventually(lambda: not any(alive(pid) or home.exists() for pid, home in running.items()))


def test_after_kill_9_the_spool_opens(scratch, tmp_path, backend):
    spool = tmp_path / "x.seek.spool"
    with recorder(scratch.path, tmp_path / "x.seek", backend) as process:
        size = spool.stat().st_size
        eventually(lambda: spool.stat().st_size > size + 20_000)
        process.kill()
    with open_input(spool) as capture:
        assert capture.table("io").filter(comm=b"dd").height
        assert "cut short" in capture.manifest.warnings[-1]


def test_a_full_disk_keeps_the_spool(scratch, tmp_path, backend):
    small = tmp_path / "small"
    small.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "small", small], check=True)
    try:
        with recorder(scratch.path, small / "x.seek", backend, "--min-free", "0") as process:
            size = (small / "x.seek.spool").stat().st_size
            eventually(lambda: (small / "x.seek.spool").stat().st_size > size + 20_000)
            subprocess.run(["cp", "/dev/zero", small / "filler"], capture_output=True)
            message = process.stderr.read()
            assert process.wait() == 2
        assert "No space left" in message
        assert "x.seek.spool` reads it" in message
        with open_input(small / "x.seek.spool") as capture:
            assert capture.table("io").filter(comm=b"dd").height
    finally:
        subprocess.run(["umount", "-l", small], check=True)


def test_a_cut_connection_keeps_what_came(scratch, tmp_path, monkeypatch, backend):
    output, spool = tmp_path / "x.seek", tmp_path / "x.seek.spool"
    with sshd(tmp_path) as ssh:
        monkeypatch.setenv("SEEKSCOPE_SSH", ssh)
        with recorder(scratch.path, output, backend, "--host", "one") as process:
            size = spool.stat().st_size
            eventually(lambda: spool.stat().st_size > size + 20_000)
            (client,) = psutil.Process(process.pid).children()
            client.kill()
            assert "connection to one failed" in process.stderr.read()
            assert process.wait() == 2
    with open_input(output) as capture:
        assert capture.table("io").filter(comm=b"dd").height
        assert not capture.manifest.complete
