# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reads files.h: the path and the writer behind a file's ID. It also pauses the naming."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import typed_tracepoints
from kernel import map_array, now
from reader import escape

_PAUSED, _DIRTIED = 0, 2  # Words of struct naming.
_NAMED_FILE = struct.Struct("IIQ16sIHH512s")
# Naming costs some 0.4 us for a request, and a quarter of that for a dirtied page.
_MAX_RATE = 50_000
_PAGES_FOR_A_REQUEST = 4
_MAX_BURST = 25_000  # Requests beyond that rate, as a checkpoint makes. They cost 10 ms.
_QUIET_NANOSECONDS = 5_000_000_000  # With no such burst, before it resumes.
_OWN_EVENTS = (b"iomap_dio_rw_begin", b"iomap_iter", b"writeback_dirty_folio")
_PAUSE_WARNING = (
    b"Naming files is cheap only up to 50,000 requests a second, so it paused while there were "
    b"more. Those requests have no file and no writer. --mode full never pauses."
)


class NamedFile(NamedTuple):
    """A file, and the process that dirtied some of its pages if there was one."""

    ino: int
    path: bytes
    writer_pid: int
    writer: bytes


def mounts_of(parameters: Mapping[str, str]) -> dict[int, tuple[bytes, bytes]]:
    """Return each file system's directory that is mounted, and where, by its device.

    The parameter `mounts` has these three words for each, escaped as in /proc/self/mountinfo.
    """
    words = [
        re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), word)
        for word in os.fsencode(parameters["mounts"]).split()
    ]
    return {int(words[at]): (words[at + 1], words[at + 2]) for at in range(0, len(words), 3)}


def file_macros(parameters: Mapping[str, str]) -> dict[str, object]:
    """Return the macros that files.h needs."""
    return {"FOR_EACH_FILESYSTEM(X)": " ".join(f"X({dev})" for dev in mounts_of(parameters))}


class FileNames:
    """The files that a program has seen lately."""

    def __init__(self, program: Any, parameters: Mapping[str, str]) -> None:
        self._program = program
        self._mounts = mounts_of(parameters)
        self._state = memoryview(map_array(program["naming"])).cast("Q")
        self._files = map_array(program["named_files"])
        self._events = [event for event in _OWN_EVENTS if event in program.raw_tracepoint_fds]
        self._may_pause = parameters["mode"] != "full"
        self._last_sample = self._last_busy = now()
        self._last_load = 0
        self._excess = 0.0

    def look_up(self, identity: int) -> NamedFile | None:
        """Return the file that has this ID, or None if thousands of others have come since."""
        start = identity % (len(self._files) // _NAMED_FILE.size) * _NAMED_FILE.size
        found, dev, ino, writer, pid, length, is_whole, names = _NAMED_FILE.unpack_from(
            self._files, start
        )
        if found != identity or dev not in self._mounts:
            return None
        path = b"/".join(reversed(names[:length].split(b"\0")))  # It starts with a slash.
        return NamedFile(
            ino, self._on_host(dev, ino, path, is_whole=is_whole), pid, writer.partition(b"\0")[0]
        )

    def _on_host(self, dev: int, ino: int, path: bytes, *, is_whole: bool) -> bytes:
        """Return a `path` from the file system's root as one from its mount point."""
        root, point = (each.rstrip(b"/") for each in self._mounts[dev])
        if not path:  # It has left the name cache, or was opened by a handle.
            return b"%s/<inode %d>" % (point, ino)
        if is_whole and path.startswith(root + b"/"):
            return point + path[len(root) :]
        return point + b"/..." + path  # It is too deep, or lies outside of what is mounted here.

    def regulate(self, requests: int) -> Iterator[bytes]:
        """Pause or resume the naming, given the `requests` so far. Yield a warning on a pause."""
        if not self._may_pause:
            return
        time, load = now(), requests + self._state[_DIRTIED] // _PAGES_FOR_A_REQUEST
        allowed = _MAX_RATE * (time - self._last_sample) / 1e9
        self._excess = min(max(self._excess + load - self._last_load - allowed, 0), _MAX_BURST)
        self._last_sample, self._last_load = time, load
        if self._excess > _MAX_BURST / 2:
            self._last_busy = time
        if self._excess == _MAX_BURST and not self._state[_PAUSED]:
            self._state[_PAUSED] = True
            for event in self._events:
                self._program.detach_raw_tracepoint(event)
            yield b"warning\t%s\tfiles-paused\tio\n" % escape(_PAUSE_WARNING)
        elif self._state[_PAUSED] and time > self._last_busy + _QUIET_NANOSECONDS:
            for table in ("writers", "direct_ios"):  # They have missed what happened meanwhile.
                memory = map_array(self._program[table])
                memory[:] = bytes(len(memory))
            for event in self._events:
                typed_tracepoints.attach(self._program, event)
            self._state[_PAUSED] = False
