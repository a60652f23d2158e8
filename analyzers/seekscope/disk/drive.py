# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One disk of a model: its head and its cache, and so how long each request must wait."""

import numpy as np

from seekscope.capture.addresses import Integers
from seekscope.disk.aligned_cache import AlignedCache
from seekscope.disk.models import DiskModel, Mask, Seconds, Travel
from seekscope.disk.sliding_cache import SlidingCache


class Drive:
    """It keeps its state from one batch of requests to the next."""

    def __init__(self, model: DiskModel, disk: int = 0) -> None:
        self._model, self._disk, spec = model, disk, model.spec
        cache = AlignedCache if spec.aligned_segments else SlidingCache
        self._cache = cache(spec) if spec.cache_segments else None
        self._head: int | None = None
        self._reading_ahead = 0.0  # For so many seconds more, it will not leave its place.

    def travel(self, starts: Integers, lengths: Integers, writes: Mask) -> Travel:
        """Return how far the next requests make it go."""
        ends = starts + lengths
        if self._cache:
            return self._cache.serve(starts, ends, writes)
        heads = np.concatenate(([starts[0] if self._head is None else self._head], ends[:-1]))
        self._head = int(ends[-1])
        return Travel(starts - heads, np.zeros_like(writes))

    def positioning(self, travel: Travel, writes: Mask, transfer: Seconds) -> Seconds:
        """Return the wait before each request's `transfer`."""
        seconds = self._model.positioning_cost(*travel, writes, self._disk)
        if not self._model.spec.least_look_ahead_ms:
            return seconds
        # After a miss it reads ahead for a while, and only hits can be served meanwhile.
        moves = np.flatnonzero(~travel.cached)
        served = np.cumsum((seconds + transfer) * travel.cached)
        between = np.diff(served[moves], prepend=0, append=served[-1])
        promised = self._model.spec.least_look_ahead_ms / 1e3 * ~writes[moves]
        left = np.maximum(np.concatenate(([self._reading_ahead], promised)) - between, 0)
        self._reading_ahead = float(left[-1])
        seconds[moves] += left[:-1]
        return seconds
