# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running a shell script on a FreeBSD disk image, in QEMU. The image is never written.

The guest is driven through its serial console into single-user mode, so the image needs no
network, password or key. The script runs as root and sees:

    /dev/vtbd1   a file of the caller's, as a disk
    /dev/vtbd2   the first blank scratch disk, gone afterwards
"""

import io
import math
import re
import subprocess
import tarfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pexpect
from pexpect.fdpexpect import fdspawn

from seekscope.base.escape import printable
from seekscope.lab.qemu import GuestError, Hardware, drive, kvm_offered

MAILBOX = "/dev/vtbd1"

_MAILBOX_BYTES = 64 << 30  # It is sparse.
_POLL_SECONDS = 0.2
_LOADER_SECONDS, _KEY_SECONDS = 120, 5
_FAULT = re.compile(rb"((?:panic: |seekscope: |Failed to load |Mounting from )[^\r\n]*)\r")

# One line of Lua, as the loader may not hear another once it has changed its console.
_BOOT = b'loader.setenv("console", "comconsole") cli_execute("boot", "-s")'
_MOUNT = """set -e
trap 'echo "seekscope: $(tail -n 1 /tmp/log)"' EXIT
mount -t tmpfs tmp /tmp
exec 2>/tmp/log
mount -uw /
mount -a -t ufs
[ ! -e /dev/zfs ] || zfs mount -a
mount -t tmpfs tmp /var/tmp
"""
_INSTALL = f"""mkdir /var/tmp/new
tar -xof {MAILBOX} -C /var/tmp/new
if [ -d /var/tmp/new/whole ]; then
    rm -rf /boot/kernel
    cp -R /var/tmp/new/whole /boot/kernel
fi
[ ! -d /var/tmp/new/parts ] || cp /var/tmp/new/parts/* /boot/kernel/
kldxref /boot/kernel
trap - EXIT
reboot
"""
# kldload succeeds only for a module that is neither built in nor loaded already.
_START = """/etc/rc.d/ldconfig start >/dev/null
for module in {modules}; do kldstat -qn $module || kldload /boot/kernel/$module; done
export PATH=$PATH:/usr/local/sbin:/usr/local/bin HOME=/root
"""


class _LoaderError(GuestError):
    """The boot loader could not be told what to boot."""


@dataclass(kw_only=True)
class FreeBSDGuest:
    """A virtual machine that boots `image`, with another kernel or modules if they are given."""

    image: Path
    kernel: Path | None = None  # The file, or a directory such as /boot/kernel.
    modules: Sequence[Path] = ()
    hardware: Hardware = field(default_factory=Hardware)
    emulated: bool = field(default_factory=lambda: not kvm_offered())

    def serve(self, script: str, mailbox: Path, cancel: threading.Event) -> None:
        """Run `script` until `cancel` is set. Raise a GuestError once it or the guest ends."""
        self._fill(mailbox, script)
        disks = [*drive(self.image.resolve(), "snapshot=on"), *drive(mailbox, "format=raw")]
        try:
            # Most images use the BIOS's screen and keyboard, which this puts on the serial port.
            self._run([*disks, "-machine", "graphics=off"], cancel)
        except _LoaderError:
            # The BIOS then takes the keys from a loader that reads that port itself.
            self._run(disks, cancel)

    def _run(self, own: Sequence[str], cancel: threading.Event) -> None:
        with (
            self.hardware.command(own, emulated=self.emulated) as (command, descriptors),
            subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=descriptors,
            ) as qemu,
        ):
            try:
                console = _Console(qemu, cancel, printable(self.image))
                if self.kernel or self.modules:
                    console.boot_and_run("install.sh")
                console.boot_and_run("job.sh")
                console.expect(None, "stopped during the job", "Suspect the kernel or its modules.")
            finally:
                qemu.kill()

    def _fill(self, mailbox: Path, script: str) -> None:
        """Make `mailbox` a disk that holds a tar file of the scripts, kernel and modules."""
        start = _START.format(modules=" ".join(module.name for module in self.modules))
        scripts = {"install.sh": _MOUNT + _INSTALL, "job.sh": _MOUNT + start + script}
        with mailbox.open("wb") as file:
            with tarfile.open(fileobj=file, mode="w", dereference=True) as archive:
                for name, text in scripts.items():
                    member = tarfile.TarInfo(name)
                    member.size = len(text.encode())
                    archive.addfile(member, io.BytesIO(text.encode()))
                if self.kernel:
                    archive.add(self.kernel, "whole" if self.kernel.is_dir() else "parts/kernel")
                for module in self.modules:
                    archive.add(module, f"parts/{module.name}")
            file.truncate(_MAILBOX_BYTES)


class _Console:
    def __init__(self, qemu: "subprocess.Popen[bytes]", cancel: threading.Event, name: str) -> None:
        assert qemu.stdin
        assert qemu.stdout
        self._keyboard = qemu.stdin
        self._log = io.BytesIO()
        self._screen = fdspawn(qemu.stdout.fileno(), timeout=_POLL_SECONDS, use_poll=True)
        self._screen.logfile_read = self._log
        self._cancel = cancel
        self._name = name

    def boot_and_run(self, script: str) -> None:
        """Stop the loader, boot to a shell, and start a script of the mailbox."""
        try:
            self.expect(rb"Autoboot in|Hit \[Enter\]", "showed no loader", "", _LOADER_SECONDS)
            self._keyboard.write(b"3")  # In the menu, that is "Escape to loader prompt".
            self.expect(rb"OK ", "gave no loader prompt", "", _KEY_SECONDS)
            # It drops a key that comes before the echo of the last.
            for key in _BOOT:
                self._keyboard.write(bytes([key]))
                self.expect(re.escape(bytes([key])), "took no keys", "", _KEY_SECONDS)
            self._keyboard.write(b"\r")
            self.expect(rb"\n", "took no keys", "", _KEY_SECONDS)
        except GuestError as error:
            remedy = "It must be for amd64, boot from a BIOS, and have an autoboot_delay above 0."
            raise _LoaderError(error.problem, remedy, "", error.console) from error
        remedy = "Its kernel needs virtio disks, and /etc/ttys must mark its console as secure."
        self.expect(rb"RETURN for /bin/sh: ", "did not boot", remedy)
        self._keyboard.write(b"\r")
        self.expect(rb"# ", "gave no shell", remedy)
        self._keyboard.write(f'sh -c "$(tar -qxOf {MAILBOX} {script})"\r'.encode())

    def expect(
        self, pattern: bytes | None, problem: str, remedy: str, seconds: float = math.inf
    ) -> None:
        """Wait for `pattern`. If something else happens, raise an error that says `problem`."""
        wanted: list[Any] = [_FAULT, pexpect.EOF, pexpect.TIMEOUT, *([pattern] if pattern else [])]
        deadline = time.monotonic() + seconds
        while (found := wanted[self._screen.expect(wanted)]) is pexpect.TIMEOUT:
            if self._cancel.is_set() or time.monotonic() > deadline:
                break
        if found is pattern:
            return
        console = self._log.getvalue()
        last = (_FAULT.findall(console) or console[-200:].strip().split(b"\n"))[-1]
        reason = printable(last.strip().removeprefix(b"seekscope: ")) or "no message"
        raise GuestError(
            f"the guest of {self._name} {problem} ({reason})",
            remedy,
            "",
            console.decode(errors="replace"),
        )
