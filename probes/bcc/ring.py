# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Emptying the ring of io.c into `packed` lines, with no Python call per request."""

from __future__ import annotations

import binascii
import collections
from collections.abc import Iterator
from typing import Any

from kernel import mapped, now, queue_capacity

__all__ = ["Ring"]

_RECORD_BYTES = 64
_RECORD_WORDS = 8
_LATENCY_WORD = 2
_LINE_RECORDS = 47
_LINE_BYTES = _LINE_RECORDS * _RECORD_BYTES
# A batch stays in the CPU's cache, and bounds the work that a pending request wastes.
_BATCH_RECORDS = 32 * _LINE_RECORDS
_HEAD, _TAIL, _LOST, _LOST_FROM, _LOST_TO = range(5)
# How long a request may wait for its latency. Readers sort events over three seconds.
_PATIENCE = 2_000_000_000


class Ring:
    """The reader of io.c."""

    period = 0.05
    _RECORDS = 1 << 19  # 32 MiB: a second at the rate where recordings fall back.

    @classmethod
    def defines(cls, disks: list[int]) -> dict[str, object]:
        """The macros that the program needs."""
        # Too few slots cost latencies, and too many cost cache misses.
        bits = (16 * sum(map(queue_capacity, disks)) - 1).bit_length()
        return {"RING_RECORDS": cls._RECORDS, "SLOT_BITS": min(max(bits, 10), 15)}

    def __init__(self, program: Any) -> None:
        self._bytes = mapped(program["ring"])
        self._words = memoryview(self._bytes).cast("q")
        self._cursors = memoryview(mapped(program["cursors"])).cast("q")
        self._heads: collections.deque[tuple[int, int]] = collections.deque()  # (time, head)
        self._lost = 0

    def read(self) -> Iterator[bytes]:
        """Yield the requests that have completed, and those that have been waited for enough."""
        time, head = now(), self._cursors[_HEAD]
        self._heads.append((time, head))
        overdue = head - self._RECORDS // 2
        while self._heads[0][0] < time - _PATIENCE:
            overdue = max(overdue, self._heads.popleft()[1])
        yield from self._take(overdue, head)

    def close(self) -> Iterator[bytes]:
        """Yield all that is left, once the probes are detached."""
        head = self._cursors[_HEAD]
        yield from self._take(head, head)
        yield b"@sent_io: %d\n" % (head + self._lost)

    def _take(self, overdue: int, head: int) -> Iterator[bytes]:
        tail = self._cursors[_TAIL]
        while tail < head:
            first = tail % self._RECORDS
            count = min(head - tail, self._RECORDS - first, _BATCH_RECORDS)
            count = self._settle(first, count, overdue - tail)
            if not count:
                break
            start, end = first * _RECORD_BYTES, (first + count) * _RECORD_BYTES
            records = self._bytes[start:end]
            self._bytes[start:end] = bytes(end - start)  # A latency of 0 means pending.
            tail += count
            self._cursors[_TAIL] = tail
            for at in range(0, len(records), _LINE_BYTES):
                yield b"packed\t" + binascii.b2a_base64(records[at : at + _LINE_BYTES])
        yield from self._losses()

    def _settle(self, first: int, count: int, overdue: int) -> int:
        """Give up on pending records among the first `overdue`; return how many are whole."""
        start = first * _RECORD_WORDS + _LATENCY_WORD
        latencies = self._words[start : start + count * _RECORD_WORDS : _RECORD_WORDS].tolist()
        latencies.append(0)
        pending = latencies.index(0)
        while pending < min(overdue, count):
            self._words[start + pending * _RECORD_WORDS] = -1
            pending = latencies.index(0, pending + 1)
        return pending

    def _losses(self) -> Iterator[bytes]:
        cursors = self._cursors
        lost = cursors[_LOST]
        if lost > self._lost:
            first, last = cursors[_LOST_FROM], cursors[_LOST_TO]
            cursors[_LOST_FROM] = 0
            yield b"lost\t%d\t%d\tio\t%d\n" % (first or last, last, lost - self._lost)
            self._lost = lost
