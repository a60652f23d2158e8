# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the readers of io.c and summary.c share: the requests under way, and the names of IDs."""

from __future__ import annotations

import collections
import itertools
import struct
import time
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

from cgroups import bios_have_cgroups, cgroup_path
from file_names import FileNames, file_macros
from kernel import map_array, now
from queues import disks_of, queue_macros, requests_in_flight
from reader import Reader, escape

RECORD_BYTES = 64
SECOND = 1_000_000_000

_START = struct.Struct("qqQIII")  # Of struct record: time, sector, key, cgroup, file and disk.
_KEY = slice(16, 24)
_CGROUP_FIELD, _FILE_FIELD = 6, 7  # In 32-bit words.
_BEING_FILLED = 1  # A key.
# Ordinary tracepoints miss some completions, and such a request would keep its place for ever.
_FALLBACK_WAIT_NANOSECONDS = 600 * SECOND
MAX_PATH_BYTES = 900  # Escaped, a line with a path still fits in one write to a pipe.
_REMEMBERED_FILES = 1 << 15


class Waiting(NamedTuple):
    """A request that is under way."""

    place: int
    time: int
    disk: int
    record: bytes

    def with_latency(self, latency: int) -> bytes:
        """Return its record as one to send."""
        return self.record[: _KEY.start] + struct.pack("q", latency) + self.record[_KEY.stop :]


class TrackingReader(Reader):
    """Reads a program that includes tracking.h."""

    essential = b"block_rq_issue"
    lacks_without: ClassVar[dict[str, tuple[bytes, ...]]] = {
        "NAME_FILES": (b"io.files", b"io.writeback_writers"),
        "RAW_TRACEPOINTS": (b"io.unfinished", b"io.writeback_cgroups"),
    }

    @classmethod
    def macros(cls, parameters: Mapping[str, str]) -> dict[str, object]:
        return {
            "BIOS_HAVE_CGROUPS": int(bios_have_cgroups()),
            **queue_macros(parameters["queues"]),
            **file_macros(parameters),
        }

    def __init__(self, program: Any, parameters: Mapping[str, str], off: frozenset[str]) -> None:
        super().__init__(program, parameters, off)
        self._is_raw = "RAW_TRACEPOINTS" not in off
        self._files = None if "NAME_FILES" in off else FileNames(program, parameters)
        self._disks = disks_of(parameters["queues"])
        self._table = map_array(program["in_flight"])
        self._keys = memoryview(self._table).cast("Q")[_KEY.start // 8 :: RECORD_BYTES // 8]
        self._known_cgroups, self._known_files = {0}, {0}  # 0 stands for none.

    def _waiting(self, before: int) -> list[Waiting]:
        """Return the requests that were issued `before` that time, and are still under way."""
        found = []
        for place in itertools.compress(itertools.count(), self._keys.tolist()):
            span = slice(place * RECORD_BYTES, (place + 1) * RECORD_BYTES)
            record = self._table[span]
            issued, _, key, _, _, disk = _START.unpack_from(record)
            if key <= _BEING_FILLED or record != self._table[span]:  # It changed meanwhile.
                continue
            if not self._is_raw and issued < now() - _FALLBACK_WAIT_NANOSECONDS:
                self._keys[place] = 0
            elif issued < before:
                found.append(Waiting(place, issued, disk, record))
        return found

    def _let_requests_end(self) -> None:
        """Stop following new requests, and give the others a second."""
        deadline = now() + SECOND
        if self._is_raw:
            self._program.detach_raw_tracepoint(b"block_rq_issue")
        else:
            self._program.detach_tracepoint(b"block:block_rq_issue")
        while now() < deadline and any(self._keys):
            time.sleep(0.01)

    def _stuck_lines(self) -> list[bytes]:
        """Return a line for each disk that says how many requests are still under way."""
        left = collections.Counter(request.disk for request in self._waiting(now()))
        # Even a raw tracepoint is skipped if it interrupts itself, so the disk is asked too.
        counted = {disk: requests_in_flight(disk) for disk in self._disks if self._is_raw}
        return [
            b"stuck\t%d\t%d\n" % (disk, left[disk] if most is None else min(left[disk], most))
            for disk, most in counted.items()
        ]

    def _name_lines(self, records: bytes) -> Iterator[bytes]:
        """Yield a line for each cgroup and file of `records` that has had none."""
        fields, step = memoryview(records).cast("I"), RECORD_BYTES // 4
        cgroups = set(fields[_CGROUP_FIELD::step].tolist()) - self._known_cgroups
        self._known_cgroups |= cgroups
        for identity in cgroups:
            if path := cgroup_path(identity):
                yield b"cgroup\t%d\t%s\n" % (identity, escape(path[:MAX_PATH_BYTES]))
        if len(self._known_files) > _REMEMBERED_FILES:
            self._known_files = {0}
        files = set(fields[_FILE_FIELD::step].tolist()) - self._known_files
        self._known_files |= files
        for identity in sorted(files):
            if file := self._files and self._files.look_up(identity):
                path, writer = escape(file.path[:MAX_PATH_BYTES]), escape(file.writer)
                yield b"file\t%d\t%d\t%s\t%d\t%s\n" % (
                    identity,
                    file.ino,
                    path,
                    file.writer_pid,
                    writer,
                )
