# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running the agent, on this host or over ssh, and reading its spool."""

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
from seekscope.base.programs import Program, with_refusal
from seekscope.capture.manifest import Manifest
from seekscope.sources.agent.script import AgentTask, RecordOptions, controlled_script
from seekscope.sources.spool.facts import Omission
from seekscope.sources.spool.fields import text, unescape
from seekscope.sources.spool.parser import Parser, is_spool

_PIPE_BYTES = 1 << 20
# The agent gives its tracers a minute to stop.
_STOP_SECONDS = 90
_HEARTBEAT_SECONDS = 1
_ERROR = re.compile(rb"^error\t([^\t\n]*)\t(.*)$", re.MULTILINE)
_START = re.compile(rb"^start\t", re.MULTILINE)
_MAX_HEADER_BYTES = 1 << 28


class Connection:
    """A running agent. It cleans up after itself when this closes or this process dies."""

    def __init__(self, path: Path, options: RecordOptions, action: AgentTask) -> None:
        self._unsent_script = controlled_script(path, options, action)
        self._agent = Program(["/bin/sh", "-s"], options.host, as_root=action != "describe")
        self.root_refusal = self._agent.root_refusal
        self._input, self._output = self._agent.stdin, self._agent.stdout
        os.set_blocking(self._input.fileno(), False)
        with contextlib.suppress(AttributeError, OSError):  # Only Linux can size a pipe.
            fcntl.fcntl(self._output, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._partial_line = b""
        # A new buffer for each read, cut down to what came, would fragment the heap without end.
        self._buffer = memoryview(bytearray(_PIPE_BYTES))
        self._last_write = 0.0
        self._kill_at: float | None = None
        self.open = True  # Whether more output may come.

    def read(self, seconds: float) -> bytes:
        """Wait up to `seconds`, and return the whole lines that have come."""
        self._write_input()
        poll = select.poll()
        poll.register(self._output, select.POLLIN)
        if self._unsent_script and not self._input.closed:
            poll.register(self._input, select.POLLOUT)
        ready = dict(poll.poll(min(seconds, _HEARTBEAT_SECONDS) * 1000))
        if self._output.fileno() not in ready:
            if self._kill_at and time.monotonic() > self._kill_at:
                self._agent.kill()
                self.open = False
            return b""
        block = bytes(self._buffer[: self._output.readinto(self._buffer) or 0])
        self.open = bool(block)
        if not self._partial_line and block.endswith(b"\n"):
            return block
        whole, newline, self._partial_line = (self._partial_line + block).rpartition(b"\n")
        return whole + newline

    def _write_input(self) -> None:
        """Send the rest of the script, or else a heartbeat, without which the agent stops."""
        heartbeat_due = time.monotonic() > self._last_write + _HEARTBEAT_SECONDS
        if self._input.closed or not (self._unsent_script or heartbeat_due):
            return
        self._last_write = time.monotonic()
        try:
            written = self._input.write(self._unsent_script or b"\n")
        except BrokenPipeError:
            self._unsent_script = b""
        else:
            self._unsent_script = self._unsent_script[written or 0 :]

    def read_header(self, *, until_start: bool) -> bytes:
        """Return the spool up to its `start` line if `until_start`, or else all of it.

        If the agent prints an `error` line instead, raise that.
        """
        blocks, size, started = [], 0, False
        while self.open and not started and size < _MAX_HEADER_BYTES:
            blocks.append(self.read(1))
            size += len(blocks[-1])
            started = until_start and bool(_START.search(blocks[-1]))
        header = b"".join(blocks)
        if refusal := _ERROR.search(header):
            place = f"{self._agent.host}: " if self._agent.host else ""
            remedy = with_refusal(text(refusal[2]), self.root_refusal)
            raise SeekscopeError(place + printable(unescape(refusal[1])), remedy)
        succeeded = started if until_start else is_spool(header) and self._agent.wait() == 0
        if not succeeded:
            raise self.failure()
        return header

    def failure(self) -> SeekscopeError:
        """Return an error that says why the agent's output ended before its `end` line."""
        self.stop()
        return self._agent.failure("the agent")

    def stop(self) -> None:
        """Ask the agent to stop. Its last lines are still to be read."""
        self._input.close()
        self._kill_at = self._kill_at or time.monotonic() + _STOP_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        if self._unsent_script:  # It never got to run, so it has nothing to clean up.
            self._agent.kill()
        try:
            while self.open and not self._unsent_script:
                self.read(1)
        finally:
            if self._agent.wait(5) is None:
                self._agent.kill()
            self._agent.close()


def describe(path: Path, host: str | None = None) -> Manifest:
    """Return the host, file system and disks of `path`. Without root it may lack the geometry."""
    return _query(path, RecordOptions(host=host), "describe").manifest()


def plan_probes(path: Path, options: RecordOptions) -> tuple[Manifest, dict[str, Omission]]:
    """Return what `describe` does plus the probes that would be tried, and why the rest would not.

    Nothing is attached. Each back end appears as "backend.NAME": with its version in the manifest's
    settings if it can run, and among the omissions if not.
    """
    parser = _query(path, options, "plan")
    return parser.manifest(), parser.facts.omissions


def _query(path: Path, options: RecordOptions, action: AgentTask) -> Parser:
    with Connection(path, options, action) as connection:
        spool = connection.read_header(until_start=False)
    parser = Parser(printable(path))
    parser.feed(spool)
    if no_root := parser.facts.omissions.get("root"):  # An omission's remedy has no full stop.
        remedy = with_refusal(f"{no_root.remedy}.", connection.root_refusal).removesuffix(".")
        parser.facts.omissions["root"] = no_root._replace(remedy=remedy)
    return parser
