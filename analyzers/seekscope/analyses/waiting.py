# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The time during which at least one of several overlapping waits was under way."""

import numpy as np

from seekscope.base.units import NANOSECONDS
from seekscope.capture.addresses import Integers

__all__ = ["Waiting"]


class Waiting:
    """Takes batches in time order. A wait counts only from where the batches before it ended."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._covered = int(np.iinfo(np.int64).min)

    def add(self, starts: Integers, ends: Integers) -> None:
        """Count waits given in nanoseconds."""
        if not len(starts):
            return
        order = np.argsort(starts, kind="stable")
        starts, ends = starts[order], ends[order]
        covered = np.maximum.accumulate(np.concatenate(([self._covered], ends)))
        fresh = np.maximum(ends - np.maximum(starts, covered[:-1]), 0)
        self.seconds += float(fresh.sum(dtype=np.float64)) / NANOSECONDS
        self._covered = int(covered[-1])
