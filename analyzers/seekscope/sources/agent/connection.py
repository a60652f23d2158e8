# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A running agent, on this host or at the other end of ssh."""

import contextlib
import fcntl
import os
import re
import select
import time
from pathlib import Path
from typing import Self

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.programs import Program
from seekscope.sources.agent.options import RecordOptions
from seekscope.sources.agent.script import AgentTask, controlled_script
from seekscope.sources.spool.convert import is_spool
from seekscope.sources.spool.fields import text, unescape

_PIPE_BYTES = 1 << 20
# The agent gives its tracers a minute to stop.
_STOP_SECONDS = 90
_ERROR = re.compile(rb"^error\t([^\t\n]*)\t(.*)$", re.MULTILINE)
_START = re.compile(rb"^start\t", re.MULTILINE)
_MAX_HEADER_BYTES = 1 << 28


class Connection:
    """The agent stops its tracers and removes its files when this closes or its owner dies."""

    def __init__(self, path: Path, options: RecordOptions, action: AgentTask) -> None:
        self._script = controlled_script(path, options, action)
        self._agent = Program(["/bin/sh", "-s"], options.host, as_root=action != "describe")
        self._input, self._output = self._agent.stdin, self._agent.stdout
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
                self._agent.kill()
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
        header = b"".join(blocks)
        if refusal := _ERROR.search(header):
            place = f"{self._agent.host}: " if self._agent.host else ""
            raise SeekscopeError(place + printable(unescape(refusal[1])), text(refusal[2]))
        if not started and (until_start or not is_spool(header) or self._agent.wait()):
            raise self.failure()
        return header

    def failure(self) -> SeekscopeError:
        """Return an error that says why the agent's output ended before its `end` line."""
        self.stop()
        return self._agent.failure("the agent")

    def stop(self) -> None:
        """Ask the agent to stop. Its last lines are still to be read."""
        self._input.close()
        self._deadline = self._deadline or time.monotonic() + _STOP_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        if self._script:  # It never got to run, so it has nothing to clean up.
            self._agent.kill()
        try:
            while self.open and not self._script:
                self.read(1)
        finally:
            if self._agent.wait(5) is None:
                self._agent.kill()
            self._agent.close()
