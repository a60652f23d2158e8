# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Empties the rings of rings.h into lines of binary records, with no Python call for each."""

from __future__ import annotations

import binascii
import bisect
import os
from collections.abc import Iterator
from typing import Any

from kernel import map_array

# The words of struct cursors.
_RESERVED, _WRITTEN, _TAKEN, _LOST, _LOST_FROM, _LOST_TO = range(6)
_CURSOR_WORDS = 8
_MAX_RINGS = 32
_USUAL_BYTES = 32 << 20  # Of all rings: a second of requests at the highest rate that is traced.
_LEAST_RING_BYTES = 2 << 20  # One CPU may take every interrupt.
_BATCH_BYTES = 1 << 17  # It fits in the CPU's cache.
_LINE_BYTES = 3040  # In base64 they fit in the 4096 bytes that a pipe writes atomically.
# After a delay, the rings take turns by this much of their time, as readers sort over only 3 s.
_TURN_NANOSECONDS = 500_000_000
_TRIES = 100


def ring_macros(ring_bytes: int | None = None) -> dict[str, object]:
    """Return the macros that rings.h needs, by default for a program that sends every event."""
    rings = min(os.cpu_count() or 1, _MAX_RINGS)
    share = 1 << ((_USUAL_BYTES // rings).bit_length() - 1)
    return {"RINGS": rings, "RING_BYTES": ring_bytes or max(share, _LEAST_RING_BYTES)}


def binary_lines(tag: bytes, records: bytes, width: int) -> Iterator[bytes]:
    """Yield the lines that hold `records`, each of which has `width` bytes."""
    head, step, view = (
        b"%s+\t%d\t" % (tag, width),
        _LINE_BYTES // width * width,
        memoryview(records),
    )
    for start in range(0, len(records), step):
        yield head + binascii.b2a_base64(view[start : start + step])


class _Ring:
    """One ring. The first word of each record is its time."""

    def __init__(self, memory: memoryview, cursors: memoryview, width: int) -> None:
        self.cursors = cursors
        self.reported_lost = 0
        self._memory = memory
        self._width = width
        self._times = memory.cast("q")[:: width // 8]
        self._end = 0

    def find_end(self) -> None:
        """Note how far the records are whole. If senders never pause, the last answer stays."""
        for _ in range(_TRIES):
            written = self.cursors[_WRITTEN]
            if written == self.cursors[_RESERVED]:
                self._end = written
                return

    @property
    def next_time(self) -> int | None:
        """The time of the next record to take, or None if there is none."""
        taken = self.cursors[_TAKEN]
        return self._times[taken % len(self._times)] if taken < self._end else None

    def take(self, until: int) -> Iterator[bytes]:
        """Yield and free the records up to the time `until`, in batches."""
        while (time := self.next_time) is not None and time < until:
            taken = self.cursors[_TAKEN]
            first = taken % len(self._times)
            count = min(self._end - taken, len(self._times) - first, _BATCH_BYTES // self._width)
            last = bisect.bisect(self._times, until, first + 1, first + count)
            records = bytes(self._memory[first * self._width : last * self._width])
            self.cursors[_TAKEN] = taken + last - first
            yield records


class Rings:
    """The rings of one program."""

    def __init__(self, maps: Any, width: int) -> None:
        memory = memoryview(map_array(maps["records"]))
        cursors = memoryview(map_array(maps["cursors"])).cast("q")
        count = len(cursors) // _CURSOR_WORDS
        size = len(memory) // count
        self._rings = [
            _Ring(memory[index * size :][:size], cursors[index * _CURSOR_WORDS :], width)
            for index in range(count)
        ]

    def take(self) -> Iterator[bytes]:
        """Yield batches of the records that have been sent, roughly in order of time."""
        for ring in self._rings:
            ring.find_end()
        while times := [time for ring in self._rings if (time := ring.next_time) is not None]:
            for ring in self._rings:
                yield from ring.take(min(times) + _TURN_NANOSECONDS)

    def losses(self, probe: bytes) -> Iterator[bytes]:
        """Yield a `lost` line for each ring that has been full since the last call."""
        for ring in self._rings:
            lost = ring.cursors[_LOST]
            if lost > ring.reported_lost:
                last = ring.cursors[_LOST_TO]
                first, ring.cursors[_LOST_FROM] = min(ring.cursors[_LOST_FROM] or last, last), 0
                yield b"lost\t%d\t%d\t%s\t%d\n" % (first, last, probe, lost - ring.reported_lost)
                ring.reported_lost = lost

    @property
    def sent(self) -> int:
        """How many records have been taken or reported as lost."""
        return sum(ring.cursors[_TAKEN] + ring.reported_lost for ring in self._rings)
