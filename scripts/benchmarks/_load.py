# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The worst case for a block tracer: small random reads from a loop device in memory."""

import contextlib
import json
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.harness import UnavailableError, require
from seekscope.base.errors import SeekscopeError
from seekscope.lab.scratch import Scratch, check_scratch, scratch_filesystem

_FILE_BYTES = 256 << 20


@contextlib.contextmanager
def loaded_disk() -> Iterator[Scratch]:
    """Yield an ext4 file system in memory, with the file that `fio_command` reads."""
    require("fio", "bpftrace")
    try:
        check_scratch()
    except SeekscopeError as error:
        raise UnavailableError(error.problem) from error
    with scratch_filesystem("ext4", 2 * _FILE_BYTES, directory=Path("/dev/shm")) as scratch:
        (scratch.path / "data").write_bytes(os.urandom(_FILE_BYTES))
        scratch.remount(["noatime"])
        yield scratch


def fio_command(scratch: Scratch, seconds: float, report: Path, *more: str) -> list[str]:
    """Return a command for direct random reads of 4 KiB, 32 at a time, that writes `report`."""
    return [
        *("fio", "--name=load", f"--filename={scratch.path / 'data'}", "--rw=randread", "--bs=4k"),
        *("--direct=1", "--ioengine=libaio", "--iodepth=32", "--time_based"),
        *(f"--runtime={round(seconds * 1000)}ms", "--output-format=json", f"--output={report}"),
        *more,
    ]


def fio_iops(report: Path) -> tuple[float, int]:
    """Return the reads a second, and the total reads, of a finished run."""
    reads = json.loads(report.read_text())["jobs"][0]["read"]
    return reads["iops"], reads["total_ios"]


@contextlib.contextmanager
def running(command: Sequence[str | Path], log: Path, ready: bytes) -> Iterator[int]:
    """Yield the process id of `command` once it has printed `ready`, and stop it after."""
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as child:
        try:
            while ready not in log.read_bytes():
                if child.poll() is not None:
                    last = log.read_text(errors="replace").strip().rpartition("\n")[2]
                    raise UnavailableError(last)
                time.sleep(0.1)
            yield child.pid
        finally:
            child.terminate()
            try:
                child.wait(600)
            except subprocess.TimeoutExpired:
                child.kill()


def mebibytes(pid: int | str) -> float:
    """Return the resident memory of a process and its descendants, without file pages."""
    total = 0.0
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith(("RssAnon:", "RssShmem:")):
                total += int(line.split()[1]) / 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(mebibytes(child) for child in children.read_text().split())
    return total
