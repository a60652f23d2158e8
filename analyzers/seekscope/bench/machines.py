# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Where relay.sh runs, and how words and files reach it: here, over ssh, or in a guest."""

import contextlib
import io
import math
import select
import shlex
import socket
import string
import sys
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, NamedTuple

from seekscope.base.directories import temporary_directory, work_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable, shell_word
from seekscope.base.programs import Program, last_message
from seekscope.base.units import format_seconds
from seekscope.bench.binaries import freebsd_binaries, linux_binaries
from seekscope.bench.job import script
from seekscope.bench.side import Side
from seekscope.lab import freebsd_guest
from seekscope.lab.guest import SHARED, Guest
from seekscope.lab.kernels import open_kernel
from seekscope.lab.qemu import GuestError, Hardware
from seekscope.render.console import notice

_POLL_SECONDS = 0.1
_NOTICE_SECONDS = 30
_RELAY = script("relay.sh").decode()
# The port forgets its settings when it is closed, so it is opened first.
_ON_SERIAL_PORT = "exec <>{port} >&0; stty raw -echo clocal 115200; sh -c {relay} sh {mailbox}"
# Keeps the kernel's writing on the CPU to which job.sh pins a phase.
_PIN_WRITEBACK = "echo 1 >/sys/bus/workqueue/devices/writeback/cpumask\n"


class HangError(SeekscopeError):
    """A machine did not answer in time."""


class Answer(NamedTuple):
    """What the relay sent."""

    job_runs: bool
    files: dict[str, bytes]


class Machine:
    """One side's machine. Each `send` gets one answer, and so does its start."""

    root_refusal = ""  # Why sudo and doas did not make it root on a host.
    binaries: dict[str, Path]  # A guest's kernel and modules, by name.

    @property
    def emulated(self) -> bool:
        """Whether its times say little about a real machine."""
        return False

    def device_for(self, size: int) -> str | None:
        """Return the disk to format, or None for an image that the job makes."""
        raise NotImplementedError

    def send(self, word: str, directory: Path | None = None) -> None:
        """Send `word`, and the files in `directory`."""
        raise NotImplementedError

    def receive(self, doing: str, limit: float) -> Answer:
        """Wait up to `limit` seconds for the answer, and say now and then what it is `doing`."""
        started, notices = time.monotonic(), 0
        while not self._has_answer():
            waited = time.monotonic() - started
            if waited > limit:
                raise HangError(
                    f"it was still {doing} after {format_seconds(limit)}{self._give_up()}",
                    "Suspect its kernel, lower --scale or raise --timeout.",
                )
            if waited // _NOTICE_SECONDS > notices:
                notices += 1
                notice(f"  still {doing}, after {format_seconds(notices * _NOTICE_SECONDS)}")
        return self._read_answer()

    def _give_up(self) -> str:
        """Stop a machine that hangs, and return what is known of it, to end a sentence with."""
        return ""

    def _has_answer(self) -> bool:
        """Wait briefly, and return whether an answer has begun to come."""
        raise NotImplementedError

    def _read_answer(self) -> Answer:
        raise NotImplementedError


def _pack(directory: Path, file: IO[bytes]) -> None:
    with tarfile.open(fileobj=file, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path in directory.iterdir():
            archive.add(path, path.name)


def _unpack(file: IO[bytes]) -> dict[str, bytes]:
    with tarfile.open(fileobj=file, mode="r|") as archive:
        contents = ((member, archive.extractfile(member)) for member in archive if member.isfile())
        return {Path(member.name).name: each.read() for member, each in contents if each}


class _PipedMachine(Machine):
    """This machine or a host, where the files follow each line."""

    def __init__(self, relay: Program, device: str | None) -> None:
        self.root_refusal = relay.root_refusal
        self.binaries = {}
        self._relay = relay
        self._device = device
        self._output = io.BufferedReader(relay.stdout)

    def device_for(self, size: int) -> str | None:
        return self._device

    def send(self, word: str, directory: Path | None = None) -> None:
        with tempfile.TemporaryFile(dir=work_directory()) as file:
            if directory:
                _pack(directory, file)
            self._relay.send(f"{word} {file.tell()}\n".encode())
            file.seek(0)
            while chunk := file.read(1 << 20):
                self._relay.send(chunk)

    def _has_answer(self) -> bool:
        return bool(select.select([self._output], [], [], _POLL_SECONDS)[0])

    def _read_answer(self) -> Answer:
        try:
            word, size = self._output.readline().split()
            return Answer(word == b"ready", _unpack(io.BytesIO(self._output.read(int(size)))))
        except (ValueError, tarfile.TarError):
            raise self._relay.failure("the run") from None


@dataclass
class _GuestMachine(Machine):
    """A guest, where the lines go over a serial port, and the files through a mailbox."""

    guest: Guest | freebsd_guest.FreeBSDGuest
    running: "futures.Future[None]"
    cancel: threading.Event
    line: socket.socket
    mailbox: Path
    devices: dict[int, str]  # By size.
    binaries: dict[str, Path]
    heard: bytes = b""

    @property
    def emulated(self) -> bool:
        return bool(self.guest.emulated)

    def device_for(self, size: int) -> str:
        return self.devices[size]

    def send(self, word: str, directory: Path | None = None) -> None:
        if directory:
            with self.mailbox.open("r+b") as file:
                _pack(directory, file)
        self.line.sendall(f"{word} {int(bool(directory))}\n".encode())

    def _give_up(self) -> str:
        self.cancel.set()
        error = self.running.exception()
        console = error.console.strip() if isinstance(error, GuestError) else ""
        return f" (its console ends: {last_message(console)})" if console else ""

    def _has_answer(self) -> bool:
        if self.running.done():
            self.running.result()  # It raises why the guest ended.
        if select.select([self.line], [], [], _POLL_SECONDS)[0]:
            self.heard += self.line.recv(4096)
        return self.heard.endswith(b" 1\n")  # A driver may send noise while it probes the port.

    def _read_answer(self) -> Answer:
        job_runs, self.heard = self.heard.endswith(b"ready 1\n"), b""
        with self.mailbox.open("rb") as file:
            return Answer(job_runs, _unpack(file))


@contextlib.contextmanager
def open_machine(side: Side, hardware: Hardware, device: str | None = None) -> Iterator[Machine]:
    """Start the machine that `side` names, and yield it without waiting.

    Only a guest gets `hardware`. `device` is a real one, which every run will erase.
    """
    if not side.in_guest:
        with Program(["sh", "-c", _RELAY, "sh"], side.host, as_root=True) as relay:
            yield _PipedMachine(relay, device)
        return
    line, guests_line = socket.socketpair()
    cancel = threading.Event()
    with line, guests_line, temporary_directory() as shared, contextlib.ExitStack() as stack:
        mailbox, hardware = shared / "mailbox", replace(hardware, line=guests_line)
        mailbox.touch()
        open_guest = _freebsd_guest if side.image else _linux_guest
        guest, serve, devices, binaries = stack.enter_context(open_guest(side, hardware))
        running = stack.enter_context(futures.ThreadPoolExecutor(1)).submit(serve, mailbox, cancel)
        stack.callback(cancel.set)
        by_size = dict(zip(hardware.disk_sizes, devices, strict=False))
        yield _GuestMachine(guest, running, cancel, line, mailbox, by_size, binaries)


class _PreparedGuest(NamedTuple):
    guest: Guest | freebsd_guest.FreeBSDGuest
    serve: Callable[[Path, threading.Event], None]  # Runs the relay, given the mailbox.
    devices: Sequence[str]  # The names of its scratch disks.
    binaries: dict[str, Path]


def _relay_on(port: str, mailbox: str) -> str:
    return _ON_SERIAL_PORT.format(port=port, relay=shlex.quote(_RELAY), mailbox=mailbox)


@contextlib.contextmanager
def _linux_guest(side: Side, hardware: Hardware) -> Iterator[_PreparedGuest]:
    with open_kernel(Path(side.kernel or "")) as kernel:
        guest = Guest(kernel=kernel, modules=side.module_paths, hardware=hardware)

        def serve(mailbox: Path, cancel: threading.Event) -> None:
            job = _PIN_WRITEBACK + _relay_on("/dev/ttyS1", f"{SHARED}/{mailbox.name}")
            result = guest.run(job, mailbox.parent, timeout=math.inf, cancel=cancel)
            raise SeekscopeError(f"the run failed: {last_message(result.output)}")

        devices = [f"/dev/vd{letter}" for letter in string.ascii_lowercase]
        yield _PreparedGuest(guest, serve, devices, linux_binaries(side, kernel))


@contextlib.contextmanager
def _freebsd_guest(side: Side, hardware: Hardware) -> Iterator[_PreparedGuest]:
    binaries = freebsd_binaries(side)
    guest = freebsd_guest.FreeBSDGuest(
        image=Path(side.image or ""),
        kernel=Path(side.kernel) if side.kernel else None,
        modules=side.module_paths,
        hardware=hardware,
    )

    def serve(mailbox: Path, cancel: threading.Event) -> None:
        guest.serve(_relay_on("/dev/cuau1", freebsd_guest.MAILBOX), mailbox, cancel)

    devices = [f"/dev/vtbd{2 + number}" for number in range(len(hardware.disk_sizes))]
    yield _PreparedGuest(guest, serve, devices, binaries)


def confirm_erasure(device: str, confirmation: str | None, side: Side) -> None:
    """Refuse `device` unless its path is repeated, in `confirmation` or else at a prompt."""
    if side.in_guest or side.size:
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
