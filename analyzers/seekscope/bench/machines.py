# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The three places where job.sh runs: this machine, a host over ssh, and a guest."""

import contextlib
import io
import math
import shutil
import sys
import tarfile
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent import futures
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable, shell_word
from seekscope.base.programs import Program, last_message
from seekscope.base.units import format_seconds
from seekscope.bench.side import Side
from seekscope.lab.guest import SCRATCH_DISK, Guest, GuestResult
from seekscope.lab.kernels import open_kernel

_POLL_SECONDS = 0.1
# A guest's time limit for one run: it catches a hung kernel, but allows for slow emulation.
_TURN_SECONDS, _TURN_SECONDS_AT_FULL_SCALE = 1200, 7200

# Runs on a host: reads the job directory from stdin as a tar file of $1 bytes, runs job.sh, then
# prints "ended" and a tar file of the results.
_HOST_SCRIPT = """
job=$(mktemp -d "${TMPDIR:-/var/tmp}/seekscope-XXXXXX") || exit
trap 'rm -rf "$job"' EXIT
trap 'exit 1' HUP INT PIPE TERM
head -c "$1" | (cd "$job" && tar -xof - && cat >/dev/null) || exit
sh "$job/job.sh"
status=$?
echo ended
(cd "$job/out" && tar -cf - .)
exit $status
"""

# Runs in a guest, which has no stdin: each "ready" of job.sh becomes a file ready-N in the shared
# directory, and each file go-N becomes the line that it waits for.
_GUEST_SCRIPT = """
turn=0
mkfifo /run/turns
exec 7<>/run/turns
{ sh job.sh <&7; echo $? >/run/status; } | while read -r _; do
    : >"ready-$turn"
    until [ -e "go-$turn" ]; do sleep 1; done
    echo >&7
    turn=$((turn + 1))
done
exit "$(cat /run/status)"
"""


class JobResult(NamedTuple):
    """How a job ended. Its results are in its directory."""

    failure: SeekscopeError | None
    emulated: bool = False
    root_refusal: str = ""  # Why sudo and doas did not make it root on a host.


class RunningJob(Protocol):
    """A job.sh that has been started."""

    def wait(self) -> bool:
        """Wait until it prints "ready". Return False if it ends instead."""

    def go(self) -> None:
        """Let it do its next run, or finish if there is none."""

    def end(self) -> JobResult:
        """Wait for its end."""


class Machine(Protocol):
    """Somewhere to run jobs."""

    device: str | None  # The disk to format, or None for an image that the job makes.

    def start(
        self, directory: Path, *, size: int, scale: float
    ) -> AbstractContextManager[RunningJob]:
        """Start the job in `directory`. Leaving the block stops it, if it has not ended."""


class _PipedJob:
    """A job that prints "ready" on stdout, and gets its turns on stdin."""

    def __init__(self, program: Program, out: Path) -> None:
        self._program = program
        self._output = io.BufferedReader(program.stdout)
        self._out = out
        self._ready = True

    def wait(self) -> bool:
        self._ready = self._output.readline() == b"ready\n"
        return self._ready

    def go(self) -> None:
        self._program.send(b"\n")

    def end(self) -> JobResult:
        while self._ready:
            self.wait()
        if self._program.host:
            # If the archive is cut, the exit status says why.
            with contextlib.suppress(tarfile.TarError):
                _unpack(self._output, self._out)
        self._output.read()
        failure = self._program.failure("the run") if self._program.wait() else None
        return JobResult(failure, root_refusal=self._program.root_refusal)


def _unpack(stream: IO[bytes], out: Path) -> None:
    """Extract a tar stream's files into `out` by base name: the host may not choose paths."""
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                with (out / Path(member.name).name).open("wb") as copy:
                    shutil.copyfileobj(content, copy)


class _GuestJob:
    def __init__(self, result: "futures.Future[GuestResult]", shared: Path, limit: float) -> None:
        self._result = result
        self._shared = shared
        self._limit = limit
        self._turn = 0

    def wait(self) -> bool:
        deadline = time.monotonic() + self._limit
        while not (self._shared / f"ready-{self._turn}").exists():
            if futures.wait([self._result], _POLL_SECONDS).done:
                return False
            if time.monotonic() > deadline:
                raise SeekscopeError(
                    f"the guest did not finish a run in {format_seconds(self._limit)}",
                    "Suspect its kernel, or lower --scale.",
                )
        return True

    def go(self) -> None:
        (self._shared / f"go-{self._turn}").touch()
        self._turn += 1

    def end(self) -> JobResult:
        self.wait()
        result = self._result.result()
        failure = SeekscopeError(f"the run failed: {last_message(result.output)}")
        return JobResult(failure if result.status else None, result.emulated)


class _LocalMachine:
    def __init__(self, device: str | None) -> None:
        self.device = device

    @contextlib.contextmanager
    def start(self, directory: Path, *, size: int, scale: float) -> Iterator[RunningJob]:
        with Program(["sh", str(directory / "job.sh")]) as program:
            yield _PipedJob(program, directory / "out")


class _HostMachine:
    def __init__(self, host: str, device: str | None) -> None:
        self._host = host
        self.device = device

    @contextlib.contextmanager
    def start(self, directory: Path, *, size: int, scale: float) -> Iterator[RunningJob]:
        with tempfile.TemporaryFile(dir=directory) as file:
            with tarfile.open(fileobj=file, mode="w", format=tarfile.GNU_FORMAT) as archive:
                for path in directory.iterdir():
                    archive.add(path, path.name)
            command = ["sh", "-c", _HOST_SCRIPT, "sh", str(file.tell())]
            with Program(command, self._host, as_root=True) as program:
                file.seek(0)
                while chunk := file.read(1 << 20):
                    program.send(chunk)
                yield _PipedJob(program, directory / "out")


class GuestMachine:
    """A guest that boots once for each job."""

    device: str | None = SCRATCH_DISK

    def __init__(self, guest: Guest) -> None:
        self.guest = guest

    @contextlib.contextmanager
    def start(self, directory: Path, *, size: int, scale: float) -> Iterator[RunningJob]:
        """Boot with a disk of `size`, and allow each turn as much time as `scale` may need."""
        self.guest.disk_size = size
        cancel = threading.Event()
        with futures.ThreadPoolExecutor(1) as thread:
            result = thread.submit(
                self.guest.run, _GUEST_SCRIPT, directory, timeout=math.inf, cancel=cancel
            )
            try:
                limit = max(_TURN_SECONDS, _TURN_SECONDS_AT_FULL_SCALE * scale)
                yield _GuestJob(result, directory, limit)
            finally:
                cancel.set()


@contextlib.contextmanager
def open_machine(side: Side, device: str | None = None) -> Iterator[Machine]:
    """Yield the machine that `side` names. `device` is a real one, which every run will erase."""
    if side.kernel:
        with open_kernel(Path(side.kernel)) as kernel:
            yield GuestMachine(Guest(kernel=kernel, modules=side.module_paths))
    else:
        yield _HostMachine(side.host, device) if side.host else _LocalMachine(device)


def confirm_erasure(device: str, confirmation: str | None, side: Side) -> None:
    """Refuse `device` unless its path is repeated, in `confirmation` or else at a prompt."""
    if side.kernel or side.size:
        raise SeekscopeError("a real device goes with neither a guest nor a size", "Drop one.")
    if not device.startswith("/"):
        raise SeekscopeError(f"{printable(device)} is not a full path", "Write it like /dev/sdb1.")
    if confirmation is None and sys.stdin.isatty():
        place = printable(device) + (f" on {printable(side.host)}" if side.host else "")
        print(f"This erases {place}. Type its path to go on: ", end="", file=sys.stderr, flush=True)
        confirmation = sys.stdin.readline().strip()
    if confirmation != device:
        raise SeekscopeError(
            f"erasing {printable(device)} was not confirmed",
            f"Nothing was written. To go on, add --confirm {shell_word(device)}",
        )
