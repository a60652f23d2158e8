# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A running agent, on this host or at the other end of ssh."""

import contextlib
import fcntl
import os
import re
import select
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO, Self, cast

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.programs import SSH_FAILED, last_message, ssh_command, ssh_error
from seekscope.sources.agent.options import RecordOptions
from seekscope.sources.agent.script import Action, controlled_script
from seekscope.sources.spool.convert import MAGIC
from seekscope.sources.spool.fields import text, unescape

_PIPE_BYTES = 1 << 20
# The agent gives its tracers a minute to stop.
_STOP_SECONDS = 90
_ERROR = re.compile(rb"^error\t([^\t\n]*)\t(.*)$", re.MULTILINE)
_START = re.compile(rb"^start\t", re.MULTILINE)
_MAX_HEADER_BYTES = 1 << 28
# Neither asks for a password: there is no terminal to ask on.
_AS_ROOT = """
[ "$(id -u)" = 0 ] || for helper in sudo doas; do
    ! $helper -n sh -c : </dev/null >/dev/null 2>&1 || exec $helper -n sh -s
done
exec sh -s"""
# ssh stays on the terminal to ask for passphrases, but Ctrl-C is for the recorder to act on.
_DEAF_TO_INTERRUPT = ["/bin/sh", "-c", 'trap "" INT; exec "$@"', "sh"]


class Connection:
    """The agent stops its tracers and removes its files when this closes or its owner dies."""

    def __init__(self, path: Path, options: RecordOptions, action: Action) -> None:
        self._host = options.host
        self._script = controlled_script(path, options, action)
        command = ["/bin/sh", "-s"]
        if self._host:
            remote = ["sh", "-s"] if action == "describe" else ["sh", "-c", _AS_ROOT]
            command = [*_DEAF_TO_INTERRUPT, *ssh_command(self._host, remote)]
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            start_new_session=not self._host,
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._output = cast(IO[bytes], self._process.stdout)
        os.set_blocking(self._input.fileno(), False)
        with contextlib.suppress(AttributeError, OSError):  # Only Linux can size a pipe.
            fcntl.fcntl(self._output, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._tail = b""
        self._spoke = 0.0
        self._deadline: float | None = None
        self.open = True

    def read(self, seconds: float) -> bytes:
        """Wait up to `seconds`, and return the whole lines that have come."""
        self._speak()
        poll = select.poll()
        poll.register(self._output, select.POLLIN)
        if self._script and not self._input.closed:
            poll.register(self._input, select.POLLOUT)
        if self._output.fileno() not in dict(poll.poll(min(seconds, 1) * 1000)):
            if self._deadline and time.monotonic() > self._deadline:
                self._process.kill()
                self.open = False
            return b""
        block = self._output.read(_PIPE_BYTES)
        self.open = bool(block)
        if not self._tail and block.endswith(b"\n"):
            return block
        whole, newline, self._tail = (self._tail + block).rpartition(b"\n")
        return whole + newline

    def _speak(self) -> None:
        # First the script, then a line a second to show that the recorder is still there.
        if self._input.closed or not (self._script or time.monotonic() > self._spoke + 1):
            return
        self._spoke = time.monotonic()
        try:
            written = self._input.write(self._script or b"\n")
        except BrokenPipeError:
            self._script = b""
        else:
            self._script = self._script[written or 0 :]

    def read_header(self, *, until_start: bool) -> bytes:
        """Return the spool up to the start of the recording, or all of it. Raise a refusal."""
        blocks, size, started = [], 0, False
        while self.open and not started and size < _MAX_HEADER_BYTES:
            blocks.append(self.read(1))
            size += len(blocks[-1])
            started = until_start and bool(_START.search(blocks[-1]))
        # A login script may have printed something first.
        _, magic, header = b"".join(blocks).partition(MAGIC)
        if refusal := _ERROR.search(header):
            raise self._refusal(printable(unescape(refusal[1])), text(refusal[2]))
        if not started and (until_start or not magic or self._process.wait()):
            raise self.failure()
        return magic + header

    def _refusal(self, problem: str, remedy: str) -> SeekscopeError:
        if self._host and problem == "tracing needs root":
            remedy = "Connect as root, or as a user whose sudo or doas needs no password."
        return SeekscopeError(f"{self._host}: {problem}" if self._host else problem, remedy)

    def failure(self) -> SeekscopeError:
        """Explain why the agent's output ended when it should not have."""
        self.stop()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self._errors.seek(max(os.fstat(self._errors.fileno()).st_size - 4096, 0))
        errors, status = self._errors.read(), self._process.returncode
        if self._host and (status == SSH_FAILED or (status or 0) < 0):
            return ssh_error(self._host, errors)
        place = f" on {self._host}" if self._host else ""
        return SeekscopeError(
            f"the agent{place} ended with status {status}: {last_message(errors)}"
        )

    def stop(self) -> None:
        """Ask the agent to stop. Its last lines are still to be read."""
        self._input.close()
        self._deadline = self._deadline or time.monotonic() + _STOP_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        if self._script:  # It never got to run, so it has nothing to clean up.
            self._process.kill()
        try:
            while self.open and not self._script:
                self.read(1)
        finally:
            self._output.close()
            self._errors.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
            self._process.kill()
            self._process.wait()
