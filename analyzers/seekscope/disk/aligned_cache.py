# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A read cache whose segments are aligned stretches of the disk, like tracks or stripes.

A read that misses opens the segment of its last byte, from a little before the read to the
segment's end. The segment used longest ago makes room. One sort finds all the hits of a batch.
"""

import numpy as np

from seekscope.capture.addresses import Integers
from seekscope.disk.models import DiskSpec, Mask, Travel

# Between batches, the cache is rebuilt from this many earlier requests for each segment.
_HISTORY_PER_SEGMENT = 256


class AlignedCache:
    """The cache of one disk. It keeps its state from one batch of requests to the next."""

    def __init__(self, spec: DiskSpec) -> None:
        self._spec = spec
        self._history = np.zeros((3, 0), np.int64)

    def serve(self, starts: Integers, ends: Integers, writes: Mask) -> Travel:
        """Return the travel for the next requests. Writes move the head and leave the cache."""
        earlier = self._history.shape[1]
        requests = np.concatenate([self._history, [starts, ends, writes]], axis=1)
        self._history = requests[:, -self._spec.cache_segments * _HISTORY_PER_SEGMENT :].copy()
        distance, cached = _travel(self._spec, requests[0], requests[1], requests[2] == 0)
        return Travel(distance[earlier:], cached[earlier:])


def _travel(spec: DiskSpec, starts: Integers, ends: Integers, reads: Mask) -> Travel:
    size = int(spec.segment_kib * 1024)
    cached, skipped = np.zeros_like(reads), np.zeros_like(starts)
    if reads.any():
        skipped[reads], cached[reads] = _look_up(spec, starts[reads], ends[reads])
    # The head goes on with the segment of the last miss, as far as the host reads it.
    last_move = np.maximum.accumulate(np.where(cached, 0, np.arange(len(starts))))
    segment = (ends - 1) // size
    follows = reads[last_move] & (segment == segment[last_move])
    advance = np.maximum(ends - ends[last_move], 0) * follows
    head = ends[last_move] + _running_max(advance, last_move, size)
    from_head = starts - np.concatenate((starts[:1], head[:-1]))
    return Travel(np.where(cached, skipped, from_head), cached)


def _look_up(spec: DiskSpec, starts: Integers, ends: Integers) -> Travel:
    """Return for each read whether it hits, and how much its segment must first read ahead."""
    size = int(spec.segment_kib * 1024)
    segments = (ends - 1) // size
    order = np.argsort(segments, kind="stable")
    kept = _still_cached(segments, order, spec.cache_segments)
    # From here on the reads are sorted by segment, and count from one segment before their own.
    stay, base = np.cumsum(~kept, dtype=np.int64), (segments[order] - 1) * size
    start, end = np.maximum(starts[order] - base, 0), ends[order] - base
    # It looks back to a multiple of twice the look-behind, which is that far on average.
    block = start // max(int(spec.look_behind_kib * 2048), 1)
    lowest = 2 * size - _running_max(2 * size - block, stay, 2 * size)
    furthest = _running_max(end, stay, 2 * size)
    skipped, hit = np.empty_like(starts), np.empty_like(kept)
    hit[order] = kept & (block >= np.roll(lowest, 1))
    skipped[order] = np.maximum(start - np.roll(furthest, 1), 0)
    return Travel(skipped, hit)


def _still_cached(segments: Integers, order: Integers, room: int) -> Mask:
    """Return, for the reads in `order`, whether their segment has stayed since its last read.

    An exact count of the segments read in between would need a loop. This counts the newcomers:
    those that were not among the `room` last visited either.
    """
    read_before = np.concatenate(([False], np.diff(segments[order]) == 0))
    visit = np.cumsum(np.diff(segments, prepend=segments[0]) != 0)[order]
    is_newcomer = ~read_before | (np.diff(visit, prepend=0) > room)
    in_turn = np.empty_like(is_newcomer)
    in_turn[order] = is_newcomer
    in_between = np.diff(np.cumsum(in_turn)[order], prepend=0) - is_newcomer
    kept: Mask = read_before & (in_between < room)
    return kept


def _running_max(values: Integers, groups: Integers, limit: int) -> Integers:
    """Return the maximum so far within each of the rising `groups`. Values are 0 to `limit`."""
    shifts = groups * (limit + 1)
    return np.maximum.accumulate(values + shifts) - shifts
