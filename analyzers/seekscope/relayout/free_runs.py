# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Where in a scan's free space a file system is likely to put each batch."""

import numpy as np

from seekscope.analyses.assessment import Assessment
from seekscope.capture.addresses import Integers

_MOST_RUNS = 100_000  # Only the longest are of any use.


class FreeRuns:
    """The free extents. Where the scan has none, as on ZFS, there is one after the tree."""

    def __init__(self, scan: Assessment) -> None:
        free = scan.capture.table("free").drop_nulls().top_k(_MOST_RUNS, by="length").sort("offset")
        self._offsets, self._lengths = (free[name].to_numpy().copy() for name in free.columns)
        if "free" in scan.manifest.not_recorded or "metaslabs" in scan.capture.tables:
            last = scan.capture.table("extents", ["offset"])["offset"].to_numpy().max(initial=0)
            self._offsets, self._lengths = np.array([last]), np.array([1 << 62])
        self._goal = scan.tree.files["inode_offset"][0] or 0  # A donor's inode is near the top's.

    def take(self, lengths: Integers) -> tuple[Integers | None, int]:
        """Return an offset for each of `lengths`, or None if they do not fit, and the runs used.

        They go in the nearest run that holds them all, or else in the longest runs.
        """
        total = int(lengths.sum())
        fitting = np.flatnonzero(self._lengths >= total)
        if len(fitting):
            runs = fitting[[np.abs(self._offsets[fitting] - self._goal).argmin()]]
        else:
            longest = np.argsort(-self._lengths)
            runs = np.sort(longest[: np.searchsorted(self._lengths[longest].cumsum(), total) + 1])
        if self._lengths[runs].sum() < total:
            return None, 0
        ends = np.minimum(self._lengths[runs].cumsum(), total)
        taken, places = np.diff(ends, prepend=0), lengths.cumsum() - lengths
        offsets = (self._offsets[runs] - ends + taken)[np.searchsorted(ends, places, "right")]
        self._offsets[runs] += taken
        self._lengths[runs] -= taken
        return offsets + places, len(runs)
