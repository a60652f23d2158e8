# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One recording of one host, from attaching the probes to the finished capture."""

import contextlib
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from seekscope.base.directories import temporary_directory, work_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable, shell_word
from seekscope.base.output import check_output
from seekscope.base.units import NANOSECONDS, format_seconds
from seekscope.capture.manifest import Command, Manifest
from seekscope.capture.notices import Notice, NoticeCode
from seekscope.capture.reader import open_capture
from seekscope.capture.redact import Redactor
from seekscope.capture.schema import Table
from seekscope.capture.writer import AddRows, CaptureWriter, write_capture
from seekscope.filesystems.known import filesystem_of
from seekscope.render.console import notice
from seekscope.sources.agent.connection import Connection, describe
from seekscope.sources.agent.script import COMMAND_SECONDS, RecordOptions
from seekscope.sources.record.command import run_command
from seekscope.sources.record.flight import FlightSpool
from seekscope.sources.record.spooling import BaseSpool, Spool, check_spool, spool_path
from seekscope.sources.scan.program import ScanOptions
from seekscope.sources.scan.scan import scan_tree
from seekscope.sources.spool.parser import Parser

_CHECK_SECONDS = 0.1
# A pause after each read lets lines gather, which saves the tracers many wake-ups.
_IDLE_PAUSE_SECONDS = 0.02
_BUSY_PAUSE_SECONDS = 0.002
_BUSY_READ_BYTES = 1 << 14


class Recording:
    """A recording whose probes are attached."""

    def __init__(
        self, connection: Connection, header: bytes, spool: BaseSpool, options: RecordOptions
    ) -> None:
        self._began = time.monotonic_ns()
        spool.write(header)
        parser = Parser(printable(spool.path))
        parser.feed(header)
        self.omissions = parser.facts.omissions
        # What is known at the start. `recording` replaces it with the finished capture's.
        self.manifest: Manifest = parser.manifest()
        self.notices: list[Notice] = []  # Those that this side adds to the agent's.
        self.lossy_probes: list[str] = []  # Those that lost events, if it is known of every loss.
        self.agent_finished = _has_end_line(header)  # Whether its `end` line has come.
        self._start_time = parser.facts.clock or 0
        self._connection = connection
        self._spool = spool
        self._options = options
        self._stopping = threading.Event()
        self._ended = threading.Event()
        self._ran_command = False
        threading.Thread(target=self._copy_to_spool, daemon=True).start()

    def mark(self, label: str) -> None:
        """Start a phase of the workload."""
        self._spool.add("mark", self._now(), label)

    def _now(self) -> int:
        """Return the time on the probes' clock."""
        estimate = self._start_time + time.monotonic_ns() - self._began
        if self._options.host or not hasattr(time, "CLOCK_BOOTTIME"):
            return estimate
        # CLOCK_BOOTTIME is that clock, unless a time namespace shifts it for this process.
        exact = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        return exact if abs(exact - estimate) < 10 * NANOSECONDS else estimate

    def run(self, argv: Sequence[str]) -> Command:
        """Run a workload on the traced host. The capture keeps the first one's times and status."""
        first, self._ran_command = not self._ran_command, True
        if first:
            for word in argv:
                self._spool.add("fact", "command.argv", word)
        command = run_command(argv, self._options.host)
        if self._stopping.is_set() or self.agent_finished:
            self.warn(
                NoticeCode.TIME_LIMIT,
                "The recording ended before the command did, so it covers only a part of it.",
            )
        for name in ("status", "real", "user", "sys"):
            if first and (value := getattr(command, name)) is not None:
                self._spool.add("fact", f"command.{name}", value)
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

    def _copy_to_spool(self) -> None:
        checked = 0.0
        try:
            while self._connection.open:
                lines = self._connection.read(_CHECK_SECONDS)
                self._spool.write(lines)
                self.agent_finished |= _has_end_line(lines)
                if self._stopping.is_set():
                    self._connection.stop()
                    continue
                if time.monotonic() > checked + _CHECK_SECONDS:
                    checked = time.monotonic()
                    self._check_limits()
                busy = len(lines) > _BUSY_READ_BYTES
                time.sleep(_BUSY_PAUSE_SECONDS if busy else _IDLE_PAUSE_SECONDS)
        finally:
            self._ended.set()

    def _check_limits(self) -> None:
        """Stop the recording if it has reached its limit on space or on time."""
        duration = self._options.duration
        elapsed = (time.monotonic_ns() - self._began) / NANOSECONDS
        if reason := self._spool.reason_to_stop():
            self.warn(NoticeCode.STOPPED_EARLY, reason)
        elif reason := self._spool.trigger():
            self.warn(NoticeCode.TRIGGERED, reason)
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
    spool_disks = (
        set() if options.host else _disks_below(work_directory() if options.last else output.parent)
    )
    with Connection(path, options, "record") as connection, contextlib.ExitStack() as stack:
        header = connection.read_header(until_start=True)
        # The spool is created after the agent has started, so a refusal touches no file.
        spool = _open_spool(stack, output, options, force=force)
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
            with _naming_spool(spool, options):
                session.stop()
                session.wait()
                failure = None if session.agent_finished else connection.failure()
                session.manifest = _finish_capture(
                    spool, path, output, options, session.notices, force=force
                )
    if session.manifest.lost_events:
        session.lossy_probes = _lossy_probes(output)
    if failure:
        raise SeekscopeError(
            failure.problem, f"What was recorded until then is in {shell_word(output)}."
        )


def _open_spool(
    stack: contextlib.ExitStack, output: Path, options: RecordOptions, *, force: bool
) -> BaseSpool:
    if options.last:
        return FlightSpool(stack.enter_context(temporary_directory()), options)
    spool = Spool(spool_path(output), options, force=force)
    stack.enter_context(spool.file)
    return spool


@contextlib.contextmanager
def _naming_spool(spool: BaseSpool, options: RecordOptions) -> Iterator[None]:
    """Say where the recording is kept, if an error or a second Ctrl-C prevents its capture."""
    if options.last:  # A flight recording is kept nowhere else.
        yield
        return
    kept = f"The recording is kept, and `seekscope report {shell_word(spool.path)}` reads it."
    kept += " That file is not redacted." if options.redact else ""
    try:
        yield
    except KeyboardInterrupt:
        if spool.path.exists():
            notice(kept)
        raise
    except SeekscopeError as error:
        if not spool.size:
            spool.path.unlink()
            raise
        raise SeekscopeError(error.problem, f"{error.remedy} {kept}".strip()) from error


def _lossy_probes(output: Path) -> list[str]:
    with open_capture(output) as capture:
        probes = capture.table("losses")["probe"].unique(maintain_order=True)
    return [] if probes.has_nulls() else probes.to_list()


def _has_end_line(lines: bytes) -> bool:
    return b"\nend\t" in b"\n" + lines[-64:]


def _disks_below(directory: Path) -> set[str]:
    try:
        return {disk.name for disk in describe(directory).disks}
    except SeekscopeError:
        return set()


def _finish_capture(
    spool: BaseSpool,
    path: Path,
    output: Path,
    options: RecordOptions,
    notices: list[Notice],
    *,
    force: bool,
) -> Manifest:
    """Turn the spool into the capture, with a scan and redacted if asked, and remove the spool."""
    redactor = Redactor() if options.redact else None

    def produce(writer: CaptureWriter) -> Manifest:
        def add(table: Table, rows: pl.DataFrame) -> None:
            writer.add(table, redactor.rows(table, rows) if redactor else rows)

        manifest = spool.read(add)
        # A spool on a full disk lacks the recorder's last notices.
        manifest.notices = list(dict.fromkeys([*notices, *manifest.notices]))
        if options.scan:
            _add_scan(path, options.host, manifest, add)
        return redactor.manifest(manifest, printable(path)) if redactor else manifest

    manifest = write_capture(output, produce, force=force)
    spool.remove()
    return manifest


def _check_same_filesystem(path: Path, host: str | None, manifest: Manifest) -> None:
    """Refuse to scan another file system than the recorded one, whose addresses would not fit."""
    described = describe(path, host)
    then, now = manifest.filesystem, described.filesystem
    if not then or not now or (then.type, then.device) == (now.type, now.device):
        return
    if filesystem_of(described).shows_another:
        raise SeekscopeError(f"{printable(path)} lies on {now.type}, so scan what it shows instead")
    raise SeekscopeError(
        f"{printable(path)} no longer lies on the {then.type} of {then.device}, which was recorded"
    )


def _add_scan(path: Path, host: str | None, manifest: Manifest, add: AddRows) -> None:
    """Add a scan of the tree to the capture. If the scan fails, say so in the manifest."""
    try:
        _check_same_filesystem(path, host, manifest)
        scan = scan_tree(path, ScanOptions(host=host))
    except SeekscopeError as error:
        manifest.not_recorded["layout"] = error.problem
        return
    with scan:
        for table in scan.tables:
            for part in scan.parts(table):
                add(table, part)
    scanned = scan.manifest
    manifest.probes.append("layout")
    manifest.not_recorded |= scanned.not_recorded
    manifest.skipped |= scanned.skipped
    manifest.settings |= scanned.settings
    manifest.notices += scanned.notices
    if manifest.filesystem and scanned.filesystem:
        manifest.filesystem.free = scanned.filesystem.free
        # Only a scan finds btrfs's chunks. They lie on volumes that the recording knows too.
        if all(segment.volume for segment in scanned.filesystem.segments):
            manifest.filesystem.segments = (
                manifest.filesystem.segments or scanned.filesystem.segments
            )
        manifest.filesystem.geometry = manifest.filesystem.geometry or scanned.filesystem.geometry
