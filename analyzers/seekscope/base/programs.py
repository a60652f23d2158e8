# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running the system's programs, with failures that say what to install or what went wrong."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable

# Debian's package for each program that is not in a package of its own name.
_PACKAGES = {
    "busybox": "busybox-static",
    "depmod": "kmod",
    "losetup": "mount",
    "mkfs.btrfs": "btrfs-progs",
    "mkfs.ext2": "e2fsprogs",
    "mkfs.ext3": "e2fsprogs",
    "mkfs.ext4": "e2fsprogs",
    "mkfs.xfs": "xfsprogs",
    "modprobe": "kmod",
    "partx": "util-linux",
    "qemu-system-x86_64": "qemu-system-x86",
    "setpriv": "util-linux",
    "sfdisk": "fdisk",
    "umount": "mount",
}


def find_tool(name: str) -> str:
    """Return the path of a program. An ordinary user's PATH often lacks sbin, so look there too."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
    if not path:
        raise SeekscopeError(
            f"{name} is not installed", f"On Debian: apt-get install {_PACKAGES.get(name, name)}"
        )
    return path


def run_tool(
    command: Sequence[str | os.PathLike[str]],
    remedy: str = "",
    *,
    stdin: str = "",
    pass_fds: Sequence[int] = (),
) -> str:
    """Run `command` and return its output, or fail with the start of its complaint."""
    name = os.fspath(command[0])
    done = subprocess.run(
        [find_tool(name), *command[1:]],
        input=stdin.encode(),
        capture_output=True,
        pass_fds=pass_fds,
        check=False,
    )
    if done.returncode:
        complaint = (done.stderr or done.stdout).split(b"Usage:")[0].split()
        reason = printable(b" ".join(complaint)[:300]).rstrip(".") or f"status {done.returncode}"
        raise SeekscopeError(f"{name} failed: {reason}", remedy)
    return os.fsdecode(done.stdout)


SSH_FAILED = 255  # ssh's own exit status.

_PLAIN = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _./:,=-")


def check_host_name(host: str) -> None:
    """Refuse what ssh would not take for a destination."""
    if not re.fullmatch(r"[\w\[:][\w.@:%/\[\]+\\-]*", host):
        raise SeekscopeError(
            f"'{printable(host)}' is not a host name",
            "Give HOST or USER@HOST, and put ssh's options in ~/.ssh/config.",
        )


def ssh_command(host: str, argv: Sequence[str]) -> list[str]:
    """The local command that runs `argv` on `host`. SEEKSCOPE_SSH can replace "ssh"."""
    check_host_name(host)
    try:
        program = shlex.split(os.environ.get("SEEKSCOPE_SSH", "")) or ["ssh"]
    except ValueError as error:
        raise SeekscopeError(f"SEEKSCOPE_SSH is not a command: {error}") from error
    if not shutil.which(program[0]):
        raise SeekscopeError(
            f"{printable(program[0])} is not installed", "Install it (Debian: openssh-client)."
        )
    return [*program, "-T", "--", host, _for_any_shell(argv)]


def _for_any_shell(argv: Sequence[str]) -> str:
    # The login shell may be csh or fish, whose quoting differs. Octal escapes pass through all.
    command = os.fsencode(f"exec {shlex.join(argv)}")
    encoded = "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in command)
    return f"""sh -c 'eval "$(printf "{encoded}")"'"""


def last_message(stderr: bytes | str) -> str:
    """The last line that a program printed, safe to show."""
    lines = os.fsencode(stderr).strip().splitlines()
    return printable(lines[-1][:300].rstrip(b".")) if lines else "no reason was given"


def ssh_error(host: str, stderr: bytes | str) -> SeekscopeError:
    """Explain why ssh to `host` failed."""
    return SeekscopeError(
        f"the connection to {host} failed: {last_message(stderr)}",
        f"Check that `ssh {host} true` works.",
    )
