# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reads the ring of io.c into `packed` lines, with no Python call for each request."""

from __future__ import annotations

import binascii
import collections
from collections.abc import Iterator
from typing import Any

from kernel import map_array, now, queue_capacity

# The layout of struct record.
_RECORD_BYTES = 64
_RECORD_WORDS = 8
_LATENCY_WORD = 2
_PENDING, _UNKNOWN = 0, -1  # Latencies.
_LINE_RECORDS = 47  # In base64 they fit in the 4096 bytes that a pipe writes atomically.
_LINE_BYTES = _LINE_RECORDS * _RECORD_BYTES
# A batch fits in the CPU's cache, and bounds how far past a pending record is read in vain.
_BATCH_RECORDS = 32 * _LINE_RECORDS
_HEAD, _TAIL, _LOST, _LOST_FROM, _LOST_TO = range(5)  # The words of struct cursors.
# How long a record waits for its latency. It must leave within the 3 s over which readers sort.
_MAX_WAIT_NANOSECONDS = 2_000_000_000


class Ring:
    """Takes records from the ring in order of issue, each once it has its latency."""

    period = 0.05  # Seconds between reads.
    _RECORDS = 1 << 19  # 32 MiB: a second of requests at the highest rate that is traced.

    @classmethod
    def defines(cls, disks: list[int]) -> dict[str, object]:
        """Return the macros that io.c needs."""
        # 16 pairs of slots for each request in flight. Fewer lose latencies; more miss the cache.
        bits = (16 * sum(map(queue_capacity, disks)) - 1).bit_length()
        return {"RING_RECORDS": cls._RECORDS, "SLOT_BITS": min(max(bits, 10), 15)}

    def __init__(self, program: Any) -> None:
        self._bytes = map_array(program["ring"])
        self._words = memoryview(self._bytes).cast("q")
        self._cursors = memoryview(map_array(program["cursors"])).cast("q")
        self._heads: collections.deque[tuple[int, int]] = collections.deque()  # (time, head)
        self._lost = 0

    def read(self) -> Iterator[bytes]:
        """Yield the requests that have completed, and those that have waited too long."""
        time, head = now(), self._cursors[_HEAD]
        self._heads.append((time, head))
        # A record is overdue if it is half the ring behind, or has waited for the longest time.
        overdue = head - self._RECORDS // 2
        while self._heads[0][0] < time - _MAX_WAIT_NANOSECONDS:
            overdue = max(overdue, self._heads.popleft()[1])
        yield from self._take(overdue, head)

    def close(self) -> Iterator[bytes]:
        """Yield all that is left, and the count of requests. Call it once no more are issued."""
        head = self._cursors[_HEAD]
        yield from self._take(head, head)
        yield b"@sent_io: %d\n" % (head + self._lost)

    def _take(self, overdue: int, head: int) -> Iterator[bytes]:
        """Yield and free the records before `head`, up to a pending one that is not `overdue`."""
        tail = self._cursors[_TAIL]
        while tail < head:
            first = tail % self._RECORDS
            count = min(head - tail, self._RECORDS - first, _BATCH_RECORDS)
            count = self._count_finished(first, count, overdue - tail)
            if not count:
                break
            start, end = first * _RECORD_BYTES, (first + count) * _RECORD_BYTES
            records = self._bytes[start:end]
            self._bytes[start:end] = bytes(end - start)  # So they are pending when reused.
            tail += count
            self._cursors[_TAIL] = tail
            for at in range(0, len(records), _LINE_BYTES):
                yield b"packed\t" + binascii.b2a_base64(records[at : at + _LINE_BYTES])
        yield from self._losses()

    def _count_finished(self, first: int, count: int, overdue: int) -> int:
        """Return how many of `count` records, from index `first`, precede the first pending one.

        Pending ones among the first `overdue` are given an unknown latency, and so are finished.
        """
        start = first * _RECORD_WORDS + _LATENCY_WORD
        latencies = self._words[start : start + count * _RECORD_WORDS : _RECORD_WORDS].tolist()
        latencies.append(_PENDING)  # So that a search always finds one.
        pending = latencies.index(_PENDING)
        while pending < min(overdue, count):
            self._words[start + pending * _RECORD_WORDS] = _UNKNOWN
            pending = latencies.index(_PENDING, pending + 1)
        return pending

    def _losses(self) -> Iterator[bytes]:
        """Yield a `lost` line if requests have found the ring full since the last call."""
        cursors = self._cursors
        lost = cursors[_LOST]
        if lost > self._lost:
            first, last = cursors[_LOST_FROM], cursors[_LOST_TO]
            cursors[_LOST_FROM] = 0
            yield b"lost\t%d\t%d\tio\t%d\n" % (first or last, last, lost - self._lost)
            self._lost = lost
