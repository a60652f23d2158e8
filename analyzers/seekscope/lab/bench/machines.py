# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The three places where a job runs: this machine, a guest, and a host over ssh."""

import contextlib
import os
import shutil
import signal
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from seekscope.base.errors import SeekscopeError
from seekscope.lab.bench.side import Side
from seekscope.lab.guest import SCRATCH_DISK, SHARED, Guest
from seekscope.lab.kernels import open_kernel
from seekscope.sources.ssh import ssh_command, ssh_error

__all__ = ["Ending", "GuestMachine", "Machine", "open_machine"]

_SSH_FAILED = 255
# A hung kernel must end the run, and a full-size workload under emulation must not.
_GUEST_SECONDS, _GUEST_SECONDS_AT_FULL_SCALE = 900, 7200

# The job arrives as a tar file on stdin, and its results leave as one on stdout.
_REMOTE = """
job=$(mktemp -d "${TMPDIR:-/var/tmp}/seekscope-XXXXXX") || exit
root=
[ "$(id -u)" = 0 ] || ! sudo -n true 2>/dev/null || root="sudo -n"
trap '$root rm -rf "$job"' EXIT
trap 'exit 1' HUP INT PIPE TERM
tar -xof - -C "$job" || exit
$root sh "$job/job.sh" >&2 </dev/null
status=$?
$root tar -cf - -C "$job/out" .
exit $status
"""


class Ending(NamedTuple):
    """How a job ended. Its results are in the job's directory."""

    status: int
    output: str
    emulated: bool = False


class Machine(Protocol):
    """Somewhere to run jobs."""

    device: str | None  # The disk to format, or None for an image that the job makes.

    def run(self, job: Path, *, size: int, scale: float) -> Ending:
        """Run job.sh in the directory `job`, and leave what it wrote in job/out."""


class _Local:
    def __init__(self, device: str | None) -> None:
        self.device = device

    def run(self, job: Path, *, size: int, scale: float) -> Ending:
        return _run(["sh", str(job / "job.sh")], subprocess.DEVNULL, None)


class _Host:
    def __init__(self, host: str, device: str | None) -> None:
        self._host = host
        self.device = device

    def run(self, job: Path, *, size: int, scale: float) -> Ending:
        with tempfile.TemporaryFile(dir=job.parent) as sent, tempfile.TemporaryFile() as received:
            with tarfile.open(fileobj=sent, mode="w") as archive:
                for path in job.iterdir():
                    archive.add(path, path.name)
            sent.seek(0)
            ending = _run(ssh_command(self._host, ["sh", "-c", _REMOTE]), sent, received)
            if ending.status == _SSH_FAILED:
                raise ssh_error(self._host, os.fsencode(ending.output))
            if received.tell() or not ending.status:
                received.seek(0)
                _unpack(received, job / "out")
            return ending


class GuestMachine:
    """A guest that boots afresh for each job."""

    device: str | None = SCRATCH_DISK

    def __init__(self, guest: Guest) -> None:
        self.guest = guest

    def run(self, job: Path, *, size: int, scale: float) -> Ending:
        """Boot with a disk of `size`, and allow as much time as `scale` may need."""
        self.guest.disk_size = size
        timeout = max(_GUEST_SECONDS, _GUEST_SECONDS_AT_FULL_SCALE * scale)
        result = self.guest.run(f"sh {SHARED}/job.sh", job, timeout=timeout)
        return Ending(result.status, result.output, result.emulated)


@contextlib.contextmanager
def open_machine(side: Side, device: str | None = None) -> Iterator[Machine]:
    """Yield the machine that `side` names. `device` is a real one, which every job will erase."""
    if side.kernel:
        with open_kernel(Path(side.kernel)) as kernel:
            yield GuestMachine(Guest(kernel=kernel, modules=side.module_paths))
    else:
        yield _Host(side.host, device) if side.host else _Local(device)


def _run(command: list[str], stdin: IO[bytes] | int, stdout: IO[bytes] | None) -> Ending:
    # A file, since a pipe would stay open for as long as any daemon that the job started.
    with tempfile.TemporaryFile() as output:
        # A group of its own can be stopped whole. ssh stays in ours, where it can ask questions.
        group = 0 if stdout is None else None
        process = subprocess.Popen(
            command, stdin=stdin, stdout=stdout or output, stderr=output, process_group=group
        )
        try:
            process.wait()
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                (os.kill if group is None else os.killpg)(process.pid, signal.SIGTERM)
            process.wait()
            raise
        output.seek(0)
        return Ending(process.returncode, os.fsdecode(output.read()))


def _unpack(file: IO[bytes], out: Path) -> None:
    # The host is not trusted to choose paths here.
    try:
        with tarfile.open(fileobj=file, mode="r:") as archive:
            for member in archive:
                if member.isfile() and (content := archive.extractfile(member)):
                    with (out / Path(member.name).name).open("wb") as copy:
                        shutil.copyfileobj(content, copy)
    except tarfile.TarError as error:
        raise SeekscopeError(
            f"the host's results are damaged ({error})",
            "Check that its login scripts print nothing.",
        ) from error
