# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One recording of one host, from attaching the probes to the finished capture."""

import contextlib
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable, shell_word
from seekscope.base.output import check_output
from seekscope.base.units import NANOSECONDS, format_seconds
from seekscope.capture.manifest import Command, Manifest
from seekscope.capture.notices import Notice, NoticeCode
from seekscope.sources.agent.connection import Connection
from seekscope.sources.agent.options import COMMAND_SECONDS, RecordOptions
from seekscope.sources.agent.queries import describe
from seekscope.sources.record.command import run_command
from seekscope.sources.record.finish import write_recording
from seekscope.sources.record.spooling import Spool, check_spool, spool_path
from seekscope.sources.spool.parser import Parser

_CHECK_SECONDS = 0.1
# A pause after each read, small or large, lets lines gather and saves the tracers many wake-ups.
_PAUSE_SECONDS = (0.02, 0.002)
_SMALL_READ = 1 << 14


class Recording:
    """A recording whose probes are attached."""

    def __init__(
        self, connection: Connection, header: bytes, spool: Spool, options: RecordOptions
    ) -> None:
        self._began = time.monotonic_ns()
        spool.write(header)
        parser = Parser(printable(spool.path))
        parser.feed(header)
        self.omissions = parser.facts.omissions
        # What is known at the start, and once the `with` block has ended, the capture's.
        self.manifest: Manifest = parser.manifest()
        self.notices: list[Notice] = []  # The recorder's own.
        self.agent_finished = _has_end(header)  # Whether its `end` line has come.
        self._clock = parser.facts.clock or 0
        self._connection = connection
        self._spool = spool
        self._options = options
        self._stopping = threading.Event()
        self._ended = threading.Event()
        self._commands = 0
        threading.Thread(target=self._copy, daemon=True).start()

    def mark(self, label: str) -> None:
        """Start a phase of the workload."""
        self._spool.add("mark", self._now(), label)

    def _now(self) -> int:
        reckoned = self._clock + time.monotonic_ns() - self._began
        if self._options.host or not hasattr(time, "CLOCK_BOOTTIME"):
            return reckoned
        # The probes' own clock, unless this process is in a time namespace.
        exact = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        return exact if abs(exact - reckoned) < 10 * NANOSECONDS else reckoned

    def run(self, argv: Sequence[str]) -> Command:
        """Run a workload on the traced host. The capture keeps the first one's times and status."""
        self._commands += 1
        first = self._commands == 1
        for word in argv if first else ():
            self._spool.add("fact", "command.argv", word)
        command = run_command(argv, self._options.host)
        if self._stopping.is_set() or self.agent_finished:
            self.warn(
                NoticeCode.TIME_LIMIT,
                "The recording ended before the command did, so it covers only a part of it.",
            )
        for name in ("status", "real", "user", "sys") if first else ():
            if getattr(command, name) is not None:
                self._spool.add("fact", f"command.{name}", getattr(command, name))
        return command

    def wait(self, seconds: float | None = None) -> bool:
        """Wait until the recording has ended, or for `seconds`. Return whether it has."""
        return self._ended.wait(seconds)

    def stop(self) -> None:
        """End the recording. Any thread may call this."""
        self._stopping.set()

    def warn(self, code: NoticeCode, sentence: str) -> None:
        """Put a notice in the capture."""
        self.notices.append(Notice(code, sentence))
        self._spool.add("warning", sentence, code)

    def _copy(self) -> None:
        checked = 0.0
        try:
            while self._connection.open:
                lines = self._connection.read(_CHECK_SECONDS)
                self._spool.write(lines)
                self.agent_finished |= _has_end(lines)
                if self._stopping.is_set():
                    self._connection.stop()
                    continue
                if time.monotonic() > checked + _CHECK_SECONDS:
                    checked = time.monotonic()
                    self._check_limits()
                time.sleep(_PAUSE_SECONDS[len(lines) > _SMALL_READ])
        finally:
            self._ended.set()

    def _check_limits(self) -> None:
        duration = self._options.duration
        elapsed = (time.monotonic_ns() - self._began) / NANOSECONDS
        if reason := self._spool.reason_to_stop():
            self.warn(NoticeCode.STOPPED_EARLY, reason)
        elif duration is None and elapsed >= COMMAND_SECONDS:
            limit = format_seconds(elapsed)
            self.warn(
                NoticeCode.TIME_LIMIT,
                f"The recording stopped at its default limit of {limit} (-d).",
            )
        elif not duration or elapsed < duration:
            return
        self.stop()


@contextlib.contextmanager
def recording(
    path: Path, output: Path, options: RecordOptions | None = None, *, force: bool = False
) -> Iterator[Recording]:
    """Record the file system that holds `path` while the block runs, into the capture `output`.

    Whatever ends the block, what was recorded is kept: as the capture, or else as its spool.
    """
    options = options or RecordOptions()
    check_output(output, force=force)
    check_spool(spool_path(output), options, force=force)
    spool_disks = set() if options.host else _disks_below(output.parent)
    with Connection(path, options, "record") as connection, contextlib.ExitStack() as stack:
        header = connection.read_header(until_start=True)
        # Only now, so that a refusal leaves no file and replaces none.
        spool = Spool(spool_path(output), options, force=force)
        stack.enter_context(spool.file)
        session = Recording(connection, header, spool, options)
        try:
            if any(disk.name in spool_disks for disk in session.manifest.disks):
                session.warn(
                    NoticeCode.SPOOL_TRACED,
                    "The spool lay on a traced disk, so the trace includes its writes. "
                    "Write it to another disk to avoid that.",
                )
            yield session
        finally:
            session.stop()
            session.wait()
            failure = None if session.agent_finished else connection.failure()
            session.manifest = write_recording(
                spool, path, output, options, session.notices, force=force
            )
    if failure:
        raise SeekscopeError(
            failure.problem, f"What was recorded until then is in {shell_word(output)}."
        )


def _has_end(lines: bytes) -> bool:
    return b"\nend\t" in b"\n" + lines[-64:]


def _disks_below(directory: Path) -> set[str]:
    try:
        return {disk.name for disk in describe(directory).disks}
    except SeekscopeError:
        return set()
