# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Writing the spool, within its limits."""

import abc
import contextlib
import fcntl
import os
import threading
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.output import check_output, write_error
from seekscope.base.units import format_bytes
from seekscope.capture.manifest import Manifest
from seekscope.capture.writer import AddRows
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.spool.fields import escape
from seekscope.sources.spool.parser import read_spool

# A capture is at most about this share of its spool, and needs room beside it.
_CAPTURE_SHARE = 0.25


def spool_path(output: Path) -> Path:
    """Return the path of the spool for the capture `output`."""
    return output.with_name(f"{output.name}.spool")


def check_spool(path: Path, options: RecordOptions, *, force: bool) -> None:
    """Refuse a spool that could not be written, before any probe is attached."""
    _check_not_in_use(path)
    if path.is_file() and not force:
        raise SeekscopeError(
            f"{printable(path)} is left from a recording that was cut short",
            "`seekscope report` reads it. Pass --force to replace it.",
        )
    check_output(path, force=force)
    if (free := _free_space(path)) < options.min_free:
        raise SeekscopeError(
            f"the disk of {printable(path)} is full: it has {format_bytes(free)} free, "
            f"and a recording leaves {format_bytes(options.min_free)}",
            "Free some space, write to another disk, or lower --min-free.",
        )
    if not os.access(path.parent, os.W_OK):
        raise SeekscopeError(f"cannot write in {printable(path.parent)}", "Choose another place.")


def _check_not_in_use(path: Path) -> None:
    if not path.is_file():
        return
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise SeekscopeError(
            f"another recording is writing {printable(path)}", "Stop it, or choose another -o."
        ) from error
    except OSError:
        return  # It is another user's, or its file system has no locks.


def _free_space(path: Path) -> int:
    status = os.statvfs(path.parent)
    return status.f_bavail * status.f_frsize


def why_disk_is_too_full(path: Path, reserve: int, more: float = 0) -> str | None:
    """Return the sentence of a notice if the disk of `path` lacks `reserve` and `more` bytes."""
    if not reserve or _free_space(path) >= reserve + more:
        return None
    return (
        f"The recording stopped early, as the spool's disk must keep {format_bytes(reserve)} free "
        "(--min-free)."
    )


class BaseSpool(abc.ABC):
    """Where a recording's lines go until its capture is written. Several threads may add lines."""

    def __init__(self, path: Path, options: RecordOptions) -> None:
        self.path = path
        self.size = 0
        self.error: OSError | None = None  # Of a write that failed.
        self._options = options

    @abc.abstractmethod
    def write(self, lines: bytes) -> None:
        """Append whole `lines`."""

    def add(self, tag: str, *fields: object) -> None:
        """Append the line that has `tag` and `fields`."""
        escaped = (escape(os.fsencode(str(field))) for field in (tag, *fields))
        self.write(b"\t".join(escaped) + b"\n")

    @abc.abstractmethod
    def reason_to_stop(self) -> str | None:
        """Return the sentence of a notice if the spool has reached a limit, or else None."""

    def trigger(self) -> str | None:
        """Return the sentence of a notice if the recording has what it was waiting for."""
        return None

    @abc.abstractmethod
    def read(self, add: AddRows) -> Manifest:
        """Pass the rows of the finished recording to `add`, and return its manifest."""

    @abc.abstractmethod
    def remove(self) -> None:
        """Remove what it has stored."""


class Spool(BaseSpool):
    """A new, locked spool file that only its owner can read."""

    def __init__(self, path: Path, options: RecordOptions, *, force: bool) -> None:
        super().__init__(path, options)
        self._lock = threading.Lock()
        _check_not_in_use(path)  # Another recorder may have started since `check_spool`.
        try:
            if force:
                path.unlink(missing_ok=True)
            self.file = open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), "rb")  # noqa: SIM115
        except OSError as error:
            raise write_error(path, error) from error
        with contextlib.suppress(OSError):
            fcntl.flock(self.file, fcntl.LOCK_EX)

    def write(self, lines: bytes) -> None:
        """Append whole `lines`, unbuffered, so that they survive if this process is killed."""
        with self._lock:
            rest = memoryview(lines)
            while rest and not self.error:
                try:
                    written = os.pwrite(self.file.fileno(), rest, self.size)
                except OSError as error:
                    self.error = error
                else:
                    self.size += written
                    rest = rest[written:]

    def reason_to_stop(self) -> str | None:
        limit = self._options.max_size
        if self.error:
            reason = f"the spool could not be written: {self.error.strerror}"
        elif limit and self.size >= limit:
            reason = f"the spool reached its limit of {format_bytes(limit)} (--max-size)"
        else:
            room = self.size * _CAPTURE_SHARE
            return why_disk_is_too_full(self.path, self._options.min_free, room)
        return f"The recording stopped early, as {reason}."

    def read(self, add: AddRows) -> Manifest:
        return read_spool(self.file, printable(self.path), add)

    def remove(self) -> None:
        self.path.unlink()
