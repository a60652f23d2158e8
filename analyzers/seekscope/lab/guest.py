# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running a shell script under another Linux kernel, in QEMU.

The job runs as root and sees:

    /            this machine's root, read-only, under an overlay in memory
    /mnt/shared  a directory of the caller's, writable; the job starts there
    /dev/vda     a blank scratch disk, gone afterwards

It has no network but its own loopback. It can read what the caller can, so it is no sandbox.
"""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.names import printable
from seekscope.base.output import write_error
from seekscope.base.units import format_seconds
from seekscope.lab.initramfs import read_modules, write_initramfs
from seekscope.lab.kernels import Kernel
from seekscope.lab.tools import find_tool

__all__ = ["SCRATCH_DISK", "SHARED", "Guest", "GuestError", "GuestResult"]

SCRATCH_DISK = "/dev/vda"
SHARED = "/mnt/shared"

# Under a KVM that works, a guest boots in a second or two.
_KVM_BOOT_SECONDS = 15
_POLL_SECONDS = 0.1
# A fault ends the guest at once. On a busy host the timer check fails with no fault.
_ARGUMENTS = "console=ttyS0 quiet oops=panic panic=-1 mitigations=off no_timer_check"
_FAULT = re.compile(r"^.*(?:seekscope: |ERROR|insmod: |mount: |BUG|Oops|Kernel panic).*$", re.M)


@dataclass(frozen=True)
class GuestResult:
    """What became of a job. Its files are in the shared directory."""

    status: int
    output: str  # Its stdout and stderr together.
    console: str  # The kernel's messages.
    emulated: bool  # Times taken under emulation say little about a real machine.


class GuestError(SeekscopeError):
    """The guest did not boot, crashed or ran out of time, so the job has no status."""

    def __init__(self, problem: str, remedy: str, output: str, console: str) -> None:
        super().__init__(problem, remedy)
        self.output = output
        self.console = console


@dataclass(kw_only=True)
class Guest:
    """A virtual machine. Each `run` boots it afresh."""

    kernel: Kernel
    modules: Sequence[Path] = ()  # Loaded in place of the kernel's own of the same name.
    disk_size: int = 2 << 30
    memory: int = 2 << 30
    cpus: int = 1
    arguments: str = ""  # For the kernel's command line.
    emulated: bool | None = None  # None: try KVM, and remember whether it worked.

    def run(self, script: str, shared: Path, *, timeout: float = 600) -> GuestResult:
        """Run `script` with sh, in the existing directory `shared`."""
        find_tool("qemu-system-x86_64")
        if not shared.is_dir():
            raise SeekscopeError(f"no directory {printable(shared)} to share", "Create it first.")
        with tempfile.TemporaryDirectory(prefix="seekscope-") as name:
            work = Path(name)
            try:
                self._prepare(script, work)
            except OSError as error:
                raise write_error(work.parent, error) from error
            if self.emulated is None and _kvm_offered():
                # /dev/kvm can open and yet run no guest, as in some nested virtual machines.
                in_time = self._boot(work, shared, timeout, _KVM_BOOT_SECONDS, emulated=False)
                if (work / "control/booted").exists():
                    self.emulated = False
                    return self._result(work, timeout, in_time=in_time, emulated=False)
            emulated = self.emulated is not False
            in_time = self._boot(work, shared, timeout, timeout, emulated=emulated)
            result = self._result(work, timeout, in_time=in_time, emulated=emulated)
            self.emulated = emulated
            return result

    def _prepare(self, script: str, work: Path) -> None:
        replacements = read_modules(self.modules)
        write_initramfs(self.kernel, replacements, work)
        (work / "control/modules").mkdir(parents=True)
        (work / "control/job").write_bytes(os.fsencode(script))
        for name, raw in replacements.items():
            (work / f"control/modules/{name}.ko").write_bytes(raw)

    def _boot(
        self, work: Path, shared: Path, timeout: float, boot_timeout: float, *, emulated: bool
    ) -> bool:
        # Returns whether QEMU ended by itself. The disk has no name, so it cannot be left behind.
        started = time.monotonic()
        with (
            tempfile.TemporaryFile(dir=os.environ.get("TMPDIR") or "/var/tmp") as disk,
            (work / "console").open("wb") as console,
        ):
            disk.truncate(self.disk_size)
            qemu = subprocess.Popen(
                self._command(work, shared, disk.fileno(), emulated=emulated),
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                pass_fds=[disk.fileno()],
            )
        try:
            while qemu.poll() is None:
                limit = timeout if (work / "control/booted").exists() else boot_timeout
                if time.monotonic() - started > min(limit, timeout):
                    return False
                time.sleep(_POLL_SECONDS)
            return True
        finally:
            qemu.kill()
            qemu.wait()

    def _command(self, work: Path, shared: Path, disk: int, *, emulated: bool) -> list[str]:
        arguments = f"{_ARGUMENTS} {self.arguments}"
        processor = (
            ["-accel", "tcg", "-cpu", "qemu64"] if emulated else ["-enable-kvm", "-cpu", "host"]
        )
        modules = self.kernel.modules
        return [
            # QEMU dies with us, even of a kill -9.
            find_tool("setpriv"), "--pdeathsig", "KILL", find_tool("qemu-system-x86_64"),
            *processor, "-smp", str(self.cpus), "-m", f"{self.memory >> 20}M",
            "-nodefaults", "-display", "none", "-nic", "none", "-no-reboot", "-serial", "stdio",
            "-kernel", str(self.kernel.image), "-initrd", str(work / "initramfs.cpio"),
            "-append", arguments,
            "-drive", f"file=/dev/fd/{disk},format=raw,if=virtio,cache=unsafe,discard=unmap",
            *_share("root", Path("/"), ",readonly=on"),
            *_share("control", work / "control"),
            *_share("shared", shared),
            *(_share("modules", modules, ",readonly=on") if modules else []),
        ]  # fmt: skip

    def _result(self, work: Path, timeout: float, *, in_time: bool, emulated: bool) -> GuestResult:
        status, output, console = (
            _text(work / name) for name in ("control/status", "control/output", "console")
        )
        if status.strip().isdecimal():
            return GuestResult(int(status), output, console, emulated)
        guest = f"the guest with kernel {self.kernel.release}"
        if not in_time:
            problem = f"{guest} did not finish in {format_seconds(timeout)}"
            raise GuestError(problem, "Give it more time or a smaller job.", output, console)
        fault = _FAULT.search(console)
        reason = printable((fault[0] if fault else console[-200:]).strip()) or "no message"
        if (work / "control/output").exists():
            problem, remedy = "stopped during the job", "Suspect the kernel or its modules."
        elif (work / "control/booted").exists():
            problem, remedy = "refused a module", "Build modules against this very kernel."
        else:
            problem = "did not boot"
            remedy = "It needs virtio, 9p and overlayfs, built in or as modules beside the image."
        raise GuestError(f"{guest} {problem} ({reason})", remedy, output, console)


def _kvm_offered() -> bool:
    # A /dev/kvm without the processor's help (PVM) runs only kernels that were built for it.
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    return bool(re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()))


def _share(tag: str, path: Path, options: str = "") -> list[str]:
    quoted = str(path.resolve()).replace(",", ",,")
    model = "security_model=none,multidevs=remap"
    return ["-virtfs", f"local,path={quoted},mount_tag={tag},{model}{options}"]


def _text(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="replace").replace("\r\n", "\n")
    except FileNotFoundError:
        return ""
