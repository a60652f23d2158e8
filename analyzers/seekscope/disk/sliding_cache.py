# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A read cache whose segments start where a read missed, and follow the head.

Each hit depends on the misses before it, so this is a loop, and slower than `AlignedCache`.
"""

from dataclasses import dataclass

import numpy as np

from seekscope.capture.addresses import Integers
from seekscope.disk.models import DiskSpec, Mask, Travel


@dataclass(slots=True, eq=False)
class _Segment:
    start: int
    end: int
    fetched: int  # The host has read up to here.


class SlidingCache:
    """The cache of one disk. It keeps its state from one batch of requests to the next."""

    def __init__(self, spec: DiskSpec) -> None:
        self._room = spec.cache_segments
        self._ahead, self._behind = int(spec.segment_kib * 1024), int(spec.look_behind_kib * 1024)
        self._growth = int(spec.growth_kib * 1024)
        self._segments: list[_Segment] = []  # The last one used comes first.
        self._under_head: _Segment | None = None
        self._head: int | None = None

    def serve(self, starts: Integers, ends: Integers, writes: Mask) -> Travel:
        """Return the travel for the next requests. Writes move the head and leave the cache."""
        rows = map(self._serve_one, starts.tolist(), ends.tolist(), writes.tolist())
        distance, cached = np.fromiter(rows, np.dtype((np.int64, 2)), len(starts)).T
        return Travel(distance, cached != 0)

    def _serve_one(self, start: int, end: int, is_write: bool) -> tuple[int, bool]:
        for segment in () if is_write else self._segments:
            if segment.start <= start <= segment.end and (
                end <= segment.end or segment is self._under_head
            ):
                return self._hit(segment, start, end), True
        distance = 0 if self._head is None else start - self._head
        self._head, self._under_head = end, None
        if not is_write:
            self._under_head = _Segment(start - self._behind, end + self._ahead, end)
            self._segments.insert(0, self._under_head)
            del self._segments[self._room :]
        return distance, False

    def _hit(self, segment: _Segment, start: int, end: int) -> int:
        skipped = max(start - segment.fetched, 0)
        segment.fetched = max(segment.fetched, end)
        if segment is self._under_head:
            self._head = segment.fetched
            segment.end = segment.fetched + self._ahead + self._growth
            segment.start = max(segment.start, start - self._ahead - self._growth - self._behind)
        self._segments.remove(segment)
        self._segments.insert(0, segment)
        return skipped
