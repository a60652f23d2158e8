# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running a command on another host, through the system's ssh and the user's own configuration."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence

from seekscope.base.errors import SeekscopeError
from seekscope.base.names import printable

__all__ = ["SSH_FAILED", "check_host", "last_message", "ssh_command", "ssh_error"]

SSH_FAILED = 255  # ssh's own exit status.

_PLAIN = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _./:,=-")


def check_host(host: str) -> None:
    """Refuse what ssh would not take for a destination."""
    if not re.fullmatch(r"[\w\[:][\w.@:%/\[\]+\\-]*", host):
        raise SeekscopeError(
            f"'{printable(host)}' is not a host name",
            "Give HOST or USER@HOST, and put ssh's options in ~/.ssh/config.",
        )


def ssh_command(host: str, argv: Sequence[str]) -> list[str]:
    """The local command that runs `argv` on `host`. SEEKSCOPE_SSH can replace "ssh"."""
    check_host(host)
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
