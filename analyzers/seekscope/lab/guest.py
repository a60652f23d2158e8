# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running a shell script under another Linux kernel, in QEMU.

The job runs as root and sees:

    /            this machine's root, read-only, under an overlay in memory
    /mnt/shared  a directory of the caller's, writable; the job starts there
    /dev/vda     the first blank scratch disk, gone afterwards

It has no network but its own loopback. It can read what the caller can, so it is no sandbox.
"""

import os
import re
import subprocess
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from seekscope.base.directories import temporary_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.output import write_error
from seekscope.base.programs import find_tool
from seekscope.base.units import format_seconds
from seekscope.lab.initramfs import read_modules, write_initramfs
from seekscope.lab.kernels import Kernel
from seekscope.lab.qemu import GuestError, Hardware, kvm_offered, quoted

SHARED = "/mnt/shared"

# Where KVM works, a guest boots in a second or two.
_KVM_BOOT_SECONDS = 15
_POLL_SECONDS = 0.1
# An oops or a panic ends the guest at once. The timer check would fail on a busy host.
_KERNEL_ARGUMENTS = "console=ttyS0 quiet oops=panic panic=-1 mitigations=off no_timer_check"
# At fixed addresses, QEMU reuses its translation of a program, which then starts much sooner.
_EMULATED_KERNEL_ARGUMENTS = f"{_KERNEL_ARGUMENTS} norandmaps"
_FAULT = re.compile(r"^.*(?:seekscope: |ERROR|insmod: |mount: |BUG|Oops|Kernel panic).*$", re.M)


@dataclass(frozen=True)
class GuestResult:
    """A job's exit status and output. The files that it wrote are in the shared directory."""

    status: int
    output: str  # Its stdout and stderr together.
    console: str  # The kernel's messages.


class ModuleError(GuestError):
    """The kernel did not load a module that was to replace one of its own."""


@dataclass
class _GuestRun:
    work: Path  # Holds the initramfs, the console's log and control/, which the guest mounts.
    shared: Path
    timeout: float
    cancel: threading.Event

    @property
    def booted(self) -> bool:
        return (self.work / "control/booted").exists()


@dataclass(kw_only=True)
class Guest:
    """A virtual machine. Each `run` boots it afresh."""

    kernel: Kernel
    modules: Sequence[Path] = ()  # Loaded in place of the kernel's own of the same name.
    hardware: Hardware = field(default_factory=Hardware)
    more_arguments: Sequence[str] = ()  # For QEMU.
    emulated: bool | None = None  # None: try KVM, and remember whether it worked.

    def run(
        self,
        script: str,
        shared: Path,
        *,
        timeout: float = 600,
        cancel: threading.Event | None = None,
    ) -> GuestResult:
        """Run `script` with sh, in the existing directory `shared`.

        Another thread can set `cancel`, which ends the guest as a time-out does.
        """
        find_tool("qemu-system-x86_64")
        if not shared.is_dir():
            raise SeekscopeError(f"no directory {printable(shared)} to share", "Create it first.")
        with temporary_directory() as work:
            job = _GuestRun(work, shared, timeout, cancel or threading.Event())
            try:
                self._prepare(script, job.work)
            except OSError as error:
                raise write_error(job.work.parent, error) from error
            if self.emulated is None and kvm_offered():
                # /dev/kvm can open and yet run no guest, as in some nested virtual machines.
                in_time = self._boot(job, min(_KVM_BOOT_SECONDS, timeout), emulated=False)
                if job.booted:
                    self.emulated = False
                    return self._result(job, in_time=in_time)
            self.emulated = self.emulated is not False
            return self._result(job, in_time=self._boot(job, timeout, emulated=self.emulated))

    def _prepare(self, script: str, work: Path) -> None:
        replacements = read_modules(self.modules)
        write_initramfs(self.kernel, replacements, work)
        (work / "control/modules").mkdir(parents=True)
        (work / "control/job").write_bytes(os.fsencode(script))
        for name, raw in replacements.items():
            (work / f"control/modules/{name}.ko").write_bytes(raw)

    def _boot(self, job: _GuestRun, boot_timeout: float, *, emulated: bool) -> bool:
        """Run QEMU. Return False if it had to be killed, after a time-out or a cancellation."""
        started, arguments = time.monotonic(), self._arguments(job, emulated=emulated)
        with (
            self.hardware.command(arguments, emulated=emulated) as (command, inherited),
            (job.work / "console").open("wb") as console,
        ):
            qemu = subprocess.Popen(
                [*command, *self.more_arguments],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                pass_fds=inherited,
            )
        try:
            while qemu.poll() is None:
                limit = job.timeout if job.booted else boot_timeout
                if job.cancel.wait(_POLL_SECONDS) or time.monotonic() - started > limit:
                    return False
            return True
        finally:
            qemu.kill()
            qemu.wait()

    def _arguments(self, job: _GuestRun, *, emulated: bool) -> list[str]:
        modules = self.kernel.modules
        return [
            "-no-reboot", "-append", _EMULATED_KERNEL_ARGUMENTS if emulated else _KERNEL_ARGUMENTS,
            "-kernel", str(self.kernel.image), "-initrd", str(job.work / "initramfs.cpio"),
            *_share_arguments("root", Path("/"), ",readonly=on"),
            *_share_arguments("control", job.work / "control"),
            *_share_arguments("shared", job.shared),
            *(_share_arguments("modules", modules, ",readonly=on") if modules else []),
        ]  # fmt: skip

    def _result(self, job: _GuestRun, *, in_time: bool) -> GuestResult:
        """Return the job's result, or raise a GuestError that says how far the guest got."""
        status, output, console = (
            _read_log(job.work / name) for name in ("control/status", "control/output", "console")
        )
        if status.strip().isdecimal():
            return GuestResult(int(status), output, console)
        guest = f"the guest with kernel {self.kernel.release}"
        if job.cancel.is_set():
            raise GuestError(f"{guest} was stopped", "", output, console)
        if not in_time:
            problem = f"{guest} did not finish in {format_seconds(job.timeout)}"
            raise GuestError(problem, "Give it more time or a smaller job.", output, console)
        fault = _FAULT.search(console)
        reason = printable((fault[0] if fault else console[-200:]).strip()) or "no message"
        if (job.work / "control/output").exists():
            problem, remedy = "stopped during the job", "Suspect the kernel or its modules."
        elif job.booted:
            remedy = "Build modules against this very kernel."
            raise ModuleError(f"{guest} refused a module ({reason})", remedy, output, console)
        else:
            problem = "did not boot"
            remedy = "It needs virtio, 9p and overlayfs, built in or as modules beside the image."
        raise GuestError(f"{guest} {problem} ({reason})", remedy, output, console)


def _share_arguments(tag: str, path: Path, options: str = "") -> list[str]:
    model = "security_model=none,multidevs=remap"
    return ["-virtfs", f"local,path={quoted(path.resolve())},mount_tag={tag},{model}{options}"]


def _read_log(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="replace").replace("\r\n", "\n")
    except FileNotFoundError:
        return ""
