# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reads io.c: the requests that have completed, and those that have been in flight for long.

Readers of the spool sort requests over 3 s. So one that is still in flight after a second is sent
at once with no latency, and again when it completes.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from in_flight import RECORD_BYTES, SECOND, TrackingReader
from kernel import now
from reader import RecordReader
from rings import ring_macros

_IN_FLIGHT = -2  # A latency.
_SCAN_NANOSECONDS = SECOND // 2


class RequestReader(TrackingReader, RecordReader):
    """Reads io.c."""

    probe, tag, width = b"io", b"io", RECORD_BYTES

    @classmethod
    def macros(cls, parameters: Mapping[str, str]) -> dict[str, object]:
        return {**super().macros(parameters), **ring_macros()}

    def __init__(self, program: Any, parameters: Mapping[str, str], off: frozenset[str]) -> None:
        super().__init__(program, parameters, off)
        self._last_scan = 0
        self._reported: set[tuple[int, int]] = set()  # The places and times of those in flight.

    def read(self) -> Iterator[bytes]:
        yield from super().read()
        if self._files:
            yield from self._files.regulate(self._rings.sent)
        if now() > self._last_scan + _SCAN_NANOSECONDS:
            self._last_scan = now()
            yield from self._report_in_flight(self._last_scan - SECOND)

    def close(self) -> Iterator[bytes]:
        self._let_requests_end()
        yield from self._report_in_flight(now())
        stuck = self._stuck_lines()
        yield from super().read()
        yield from stuck

    def _report_in_flight(self, before: int) -> Iterator[bytes]:
        """Yield the requests that were issued `before` that time, each only once."""
        old = self._waiting(before)
        new = [each for each in old if (each.place, each.time) not in self._reported]
        self._reported = {(each.place, each.time) for each in old}
        if new:
            yield from self._lines(b"".join(each.with_latency(_IN_FLIGHT) for each in new))

    def _lines(self, records: bytes) -> Iterator[bytes]:
        yield from self._name_lines(records)
        yield from super()._lines(records)
