# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running other programs, on this machine or on a host over ssh.

ssh is the system's own, with the user's configuration. SEEKSCOPE_SSH can name another command.
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Self, cast

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable

_SSH_FAILED = 255
# Bytes that mean the same inside single quotes to sh, csh and fish.
_PLAIN = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 _./:,=-")
# Login scripts may print a banner. What follows this line is the program's own output.
_END_OF_BANNER = "seekscope: end of banner"
# A line before that one may start with this, and go on with what sudo and doas said.
_NOT_ROOT = "seekscope: not root: "
# With -n, sudo and doas fail instead of asking for a password, for which there is no terminal.
_BECOME_ROOT = f"""
refusals=
[ "$(id -u)" = 0 ] || for helper in sudo doas; do
    command -v $helper >/dev/null || continue
    if said=$($helper -n sh -c : </dev/null 2>&1); then
        set -- $helper -n "$@"
        refusals=
        break
    fi
    said=${{said#"$helper: "}}
    refusals="$refusals $helper refused: ${{said%.}}."
done
[ -z "$refusals" ] || {{ printf %s "{_NOT_ROOT}$refusals" | tr '\\r\\n' '  '; echo; }}"""
# ssh keeps the terminal, to ask for passphrases, but only seekscope should act on Ctrl-C.
_IGNORE_INTERRUPT = ["/bin/sh", "-c", 'trap "" INT; exec "$@"', "sh"]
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
    "pahole": "dwarves",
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
    """Run `command` and return its output, or fail with the start of its error message."""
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


class Program:
    """A running program with unbuffered pipes to its stdin and stdout. Its stderr is kept.

    Ctrl-C does not reach it: leaving the `with` block ends it. On a `host`, `as_root` runs it
    through sudo or doas if one of them needs no password. If they refuse, it runs as the user who
    logs in, and `root_refusal` has their words.
    """

    def __init__(
        self, argv: Sequence[str], host: str | None = None, *, as_root: bool = False
    ) -> None:
        self.host = host
        self.root_refusal = ""  # Whole sentences, safe to print.
        if host:
            script = f'echo{_BECOME_ROOT if as_root else ""}\necho {_END_OF_BANNER}; exec "$@"'
            argv = [*_IGNORE_INTERRUPT, *ssh_command(host, ["sh", "-c", script, "sh", *argv])]
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it.
        self._process = subprocess.Popen(
            argv,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            start_new_session=not host,
        )
        self.stdin = cast(io.FileIO, self._process.stdin)
        self.stdout = cast(io.FileIO, self._process.stdout)
        if host:
            self._skip_banner()

    def _skip_banner(self) -> None:
        try:
            for line in self.stdout:
                if line == f"{_END_OF_BANNER}\n".encode():
                    return
                if line.startswith(_NOT_ROOT.encode()):
                    self.root_refusal = printable(b" ".join(line[len(_NOT_ROOT) :].split())[:300])
        except BaseException:
            self.close()
            raise

    def send(self, data: bytes) -> None:
        """Write all of `data` to its stdin. If it has ended, `failure` says why."""
        rest = memoryview(data)
        with contextlib.suppress(BrokenPipeError):
            while rest:
                rest = rest[self.stdin.write(rest) :]

    def wait(self, seconds: float | None = None) -> int | None:
        """Return its exit status, or None if it still runs after `seconds`."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode

    def last_complaint(self) -> str:
        """Return the last line of its stderr, escaped."""
        self._errors.seek(max(os.fstat(self._errors.fileno()).st_size - 4096, 0))
        return last_message(self._errors.read())

    def failure(self, what: str) -> SeekscopeError:
        """Return an error that says why the program ended, calling it `what`."""
        status = self.wait(5)
        reason = self.last_complaint()
        if self.host and (status == _SSH_FAILED or (status or 0) < 0):
            return SeekscopeError(
                f"the connection to {self.host} failed: {reason}",
                f"Check that `ssh {self.host} true` works.",
            )
        place = f" on {self.host}" if self.host else ""
        if status is not None and status < 0:
            return SeekscopeError(f"{what} was killed by signal {-status}")
        return SeekscopeError(f"{what}{place} ended with status {status}: {reason}")

    def kill(self) -> None:
        """End it at once, with no chance to clean up."""
        self._process.kill()

    def close(self) -> None:
        """Ask it to end if it still runs, and wait until it has cleaned up."""
        if self._process.poll() is None:
            (os.kill if self.host else os.killpg)(self._process.pid, signal.SIGTERM)
        for file in (self.stdin, self.stdout, self._errors):
            file.close()
        self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def with_refusal(remedy: str, root_refusal: str) -> str:
    """Return `remedy`, followed by a `Program.root_refusal` if there is one."""
    return f"{remedy} {root_refusal}".strip()


def check_host_name(host: str) -> None:
    """Refuse a `host` that ssh would not read as a destination."""
    if not re.fullmatch(r"[\w\[:][\w.@:%/\[\]+\\-]*", host):
        raise SeekscopeError(
            f"'{printable(host)}' is not a host name",
            "Give HOST or USER@HOST, and put ssh's options in ~/.ssh/config.",
        )


def ssh_command(host: str, argv: Sequence[str]) -> list[str]:
    """Return the local command that runs `argv` on `host`."""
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
    """Return the last line that a program printed, escaped."""
    lines = os.fsencode(stderr).strip().splitlines()
    return printable(lines[-1][:300].rstrip(b".")) if lines else "no reason was given"
