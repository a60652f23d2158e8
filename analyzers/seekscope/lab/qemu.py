# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What Linux and FreeBSD guests share: the virtual hardware, and QEMU's command line."""

import contextlib
import os
import re
import socket
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from seekscope.base.directories import work_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.programs import find_tool


class GuestError(SeekscopeError):
    """The guest did not boot, crashed or ran out of time, so the job has no status."""

    def __init__(self, problem: str, remedy: str, output: str, console: str) -> None:
        super().__init__(problem, remedy)
        self.output = output
        self.console = console


@dataclass(frozen=True, kw_only=True)
class Hardware:
    """A guest's processors, memory and blank disks. Its first serial port is its console."""

    disk_sizes: Sequence[int] = (2 << 30,)
    cpus: int = 1
    memory: int = 2 << 30
    line: socket.socket | None = None  # Becomes the second serial port.

    @contextlib.contextmanager
    def command(
        self, own: Sequence[str], *, emulated: bool
    ) -> Iterator[tuple[list[str], list[int]]]:
        """Yield QEMU's command, and the descriptors that it must inherit.

        The guest's `own` arguments come first, so that its own disks get the first names.
        """
        command = [
            # setpriv kills QEMU when this process ends, even by kill -9.
            find_tool("setpriv"), "--pdeathsig", "KILL", find_tool("qemu-system-x86_64"),
            *(["-accel", "tcg", "-cpu", "qemu64"] if emulated else ["-enable-kvm", "-cpu", "host"]),
            "-smp", str(self.cpus), "-m", f"{self.memory >> 20}M",
            "-nodefaults", "-display", "none", "-nic", "none", "-serial", "stdio", *own,
        ]  # fmt: skip
        descriptors = []
        if self.line:
            descriptors.append(self.line.fileno())
            command += ["-chardev", f"socket,id=line,fd={descriptors[0]}"]
            command += ["-serial", "chardev:line"]
        with contextlib.ExitStack() as stack:
            for size in self.disk_sizes:
                # It has no name, so it is never left behind.
                disk = stack.enter_context(tempfile.TemporaryFile(dir=work_directory()))
                disk.truncate(size)
                descriptors.append(disk.fileno())
                command += drive(f"/dev/fd/{disk.fileno()}", "format=raw,discard=unmap")
            yield command, descriptors


def drive(path: str | Path, options: str) -> list[str]:
    """Return the arguments for a virtio disk."""
    return ["-drive", f"file={quoted(path)},if=virtio,cache=unsafe,{options}"]


def quoted(path: str | Path) -> str:
    """Return `path` as the value of an option."""
    return str(path).replace(",", ",,")


def kvm_offered() -> bool:
    """Return whether KVM is worth trying: without VT-x or AMD-V it cannot run a stock kernel."""
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    return bool(re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()))
