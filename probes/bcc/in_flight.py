# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reads io.c: the requests that have completed, and those that have been in flight for long.

Readers of the spool sort requests over 3 s. So one that is still in flight after a second is sent
at once with no latency, and again when it completes.
"""

from __future__ import annotations

import collections
import itertools
import struct
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from cgroups import bios_have_cgroups, cgroup_path
from kernel import map_array, now
from queues import disks_of, queue_macros, requests_in_flight
from reader import RecordReader, escape

_START = struct.Struct("qqQQI")  # Of struct record: time, sector, key, cgroup and disk.
_KEY_WORD, _CGROUP_WORD, _WORDS = 2, 3, 8
_BEING_FILLED = 1  # A key.
_IN_FLIGHT = struct.pack("q", -2)  # A latency.
_SECOND = 1_000_000_000
_SCAN_NANOSECONDS = _SECOND // 2
# Ordinary tracepoints miss some completions, and such a request would keep its place for ever.
_FALLBACK_WAIT_NANOSECONDS = 600 * _SECOND
_MAX_PATH_BYTES = 1000


class _Waiting(NamedTuple):
    place: int
    time: int
    disk: int
    record: bytes  # With the latency that says that it is in flight.


class RequestReader(RecordReader):
    """Reads io.c."""

    probe, tag, width = b"io", b"io", 8 * _WORDS
    essential = b"block_rq_issue"
    fallback_lacks = (b"io.unfinished", b"io.writeback_cgroups")

    @classmethod
    def macros(cls, parameters: Mapping[str, str]) -> dict[str, object]:
        own = {"BIOS_HAVE_CGROUPS": int(bios_have_cgroups()), **queue_macros(parameters["queues"])}
        return {**super().macros({}), **own}

    def __init__(self, program: Any, parameters: Mapping[str, str], *, fallback: bool) -> None:
        super().__init__(program, parameters, fallback=fallback)
        self._fallback = fallback
        self._disks = disks_of(parameters["queues"])
        self._table = map_array(program["in_flight"])
        self._keys = memoryview(self._table).cast("Q")[_KEY_WORD::_WORDS]
        self._last_scan = 0
        self._reported: set[tuple[int, int]] = set()  # The places and times of those in flight.
        self._cgroups = {0}  # Those that have been named. 0 is unknown.

    def read(self) -> Iterator[bytes]:
        yield from super().read()
        if now() > self._last_scan + _SCAN_NANOSECONDS:
            self._last_scan = now()
            yield from self._report_in_flight(self._last_scan - _SECOND)

    def close(self) -> Iterator[bytes]:
        """Stop following new requests, give the others a second, and say how many are left."""
        deadline = now() + _SECOND
        if self._fallback:
            self._program.detach_tracepoint(b"block:block_rq_issue")
        else:
            self._program.detach_raw_tracepoint(b"block_rq_issue")
        while now() < deadline and any(self._keys):
            time.sleep(0.01)
        yield from self._report_in_flight(now())
        left = collections.Counter(request.disk for request in self._in_flight())
        yield from super().read()
        for disk in () if self._fallback else self._disks:
            # Even a raw tracepoint is skipped if it interrupts itself, so the disk is asked too.
            most = requests_in_flight(disk)
            yield b"stuck\t%d\t%d\n" % (disk, left[disk] if most is None else min(left[disk], most))

    def _in_flight(self) -> Iterator[_Waiting]:
        for place in itertools.compress(itertools.count(), self._keys.tolist()):
            span = slice(place * self.width, (place + 1) * self.width)
            record = self._table[span]
            issued, _, key, _, disk = _START.unpack_from(record)
            if key > _BEING_FILLED and record == self._table[span]:  # It did not change meanwhile.
                record = record[: 8 * _KEY_WORD] + _IN_FLIGHT + record[8 * _CGROUP_WORD :]
                yield _Waiting(place, issued, disk, record)

    def _report_in_flight(self, before: int) -> Iterator[bytes]:
        """Yield the requests that were issued `before` that time, each only once."""
        old = [request for request in self._in_flight() if request.time < before]
        new = [each.record for each in old if (each.place, each.time) not in self._reported]
        self._reported = {(each.place, each.time) for each in old}
        for request in old:
            if self._fallback and request.time < before - _FALLBACK_WAIT_NANOSECONDS:
                self._keys[request.place] = 0
        if new:
            yield from self._lines(b"".join(new))

    def _lines(self, records: bytes) -> Iterator[bytes]:
        unnamed = set(memoryview(records).cast("Q")[_CGROUP_WORD::_WORDS].tolist()) - self._cgroups
        self._cgroups |= unnamed
        for identity in unnamed:
            if path := cgroup_path(identity):
                yield b"cgroup\t%d\t%s\n" % (identity, escape(path[:_MAX_PATH_BYTES]))
        yield from super()._lines(records)
