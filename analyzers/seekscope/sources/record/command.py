# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running the workload of a recording, here or on the traced host, and timing it."""

import contextlib
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import IO, cast

import psutil

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.programs import ssh_command
from seekscope.capture.manifest import Command

# Runs a command on a host, then prints a random marker and the command's CPU times on stderr.
# If the connection closes, it kills the command and its children: sshd does that only for a session
# with a terminal.
_TIMED = """
marker=$1; shift; exec 4<&0
family() { echo $1; for child in $(pgrep -P $1); do family $child; done; }
"$@" </dev/null 4<&- & command=$!
{ read -r _ <&4; kill $(family $command); } >/dev/null 2>&1 & watcher=$!
wait $command; status=$?
kill $watcher; { printf %s "$marker"; times; } >&2; exit $status"""
_MARKER_VARIABLE = "SEEKSCOPE_COMMAND_ID"  # A local command's processes inherit it.
_TIMES = re.compile(rb"(\d+)m([\d.]+)s")


def check_command(argv: Sequence[str]) -> None:
    """Refuse a local command that cannot run, before any probe is attached."""
    if not shutil.which(argv[0]):
        raise SeekscopeError(
            f"cannot run '{printable(argv[0])}': no such program",
            "Check its name. For a shell command, write: -- sh -c '...'",
        )


def run_command(argv: Sequence[str], host: str | None) -> Command:
    """Run `argv` to its end. On a `host` it runs as the user who logs in."""
    command = Command(argv=[printable(word) for word in argv])
    began = time.monotonic()
    if host:
        _run_remotely(argv, host, command)
    else:
        _run_here(argv, command)
    command.real = time.monotonic() - began
    return command


def _run_here(argv: Sequence[str], command: Command) -> None:
    marker = secrets.token_hex(8)
    with subprocess.Popen(argv, env=os.environ | {_MARKER_VARIABLE: marker}) as process:
        try:
            _, status, usage = os.wait4(process.pid, 0)
        except BaseException:
            _terminate(process, _in_our_group_with(marker))
            raise
        code = process.returncode = os.waitstatus_to_exitcode(status)
    command.status = code if code >= 0 else 128 - code  # 128 + the signal, as in a shell.
    command.user, command.sys = usage.ru_utime, usage.ru_stime


def _in_our_group_with(marker: str) -> list[psutil.Process]:
    """Return a command's processes, even those whose parent has exited, but not its daemons."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            in_group = os.getpgid(process.pid) == os.getpgrp()
            if in_group and process.environ().get(_MARKER_VARIABLE) == marker:
                found.append(process)
    return found


def _terminate(process: subprocess.Popen[bytes], others: Sequence[psutil.Process] = ()) -> None:
    """End `process`, its children and `others`: wait, then send SIGTERM, then SIGKILL.

    Ctrl-C has usually reached them already.
    """
    family = list(others)
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        family += [
            each for each in (parent, *parent.children(recursive=True)) if each not in family
        ]
    for number in (signal.SIGTERM, signal.SIGKILL):
        _, family = psutil.wait_procs(family, 2)
        for member in family:
            with contextlib.suppress(psutil.Error):
                family += [each for each in member.children() if each not in family]
                member.send_signal(number)


def _run_remotely(argv: Sequence[str], host: str, command: Command) -> None:
    marker = secrets.token_hex(8)
    remote = ssh_command(host, ["sh", "-c", _TIMED, "sh", marker, *argv])
    times = b""
    with subprocess.Popen(remote, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        errors = cast(IO[bytes], process.stderr)
        try:
            for line in errors:
                message, found, times = line.partition(marker.encode())
                os.write(sys.stderr.fileno(), message)
                if found:
                    times += errors.read()
            process.wait()
        except BaseException:
            _terminate(process)
            raise
    command.status = process.returncode
    # `times` prints the shell's own user and system time, then its children's.
    seconds = [int(minutes) * 60 + float(rest) for minutes, rest in _TIMES.findall(times)]
    if len(seconds) >= 4:
        command.user, command.sys = seconds[2:4]
