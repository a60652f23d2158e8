# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Name-cache misses: first ones apart from repeated ones, and sums by name, parent and process."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.totals import Totals
from seekscope.base.units import NANOSECONDS
from seekscope.capture.reader import Capture

__all__ = ["MissTotals", "analyse_misses"]

# Past this many names, the cheaper half is forgotten. That can only lower a name's rank.
_KEPT_NAMES = 1 << 19

_SECONDS = pl.col("latency") / NANOSECONDS
_ABSENT = (pl.col("ino") == 0).fill_null(False)
_DOTDOT = (pl.col("name") == b"..").fill_null(False)
_KINDS = {
    "dotdot": _DOTDOT,
    "repeated": pl.col("again") & ~_DOTDOT,
    "absent": _ABSENT,
    "repeated_absent": pl.col("again") & _ABSENT,
}
_SUMS = {
    "misses": pl.len(),
    "seconds": _SECONDS.sum(),
    **{kind: chosen.sum() for kind, chosen in _KINDS.items()},
    **{f"{kind}_seconds": _SECONDS.filter(chosen).sum() for kind, chosen in _KINDS.items()},
}


class MissTotals:
    """Each table has `misses` and `seconds`, and KIND and KIND_seconds for the kinds of miss.

    The kinds are dotdot, repeated (never ".."), absent and repeated_absent.
    """

    def __init__(self) -> None:
        self.names = Totals("parent", "name", **_SUMS)
        self.parents = Totals("parent", **_SUMS)
        self.processes = Totals("comm", **_SUMS)
        self.timed = False  # Whether the probe gave durations.
        self.answered = False  # Whether it told absent names from present ones.

    def add(self, rows: pl.DataFrame) -> None:
        """Count rows of the table "names" that have the column `again`."""
        for totals in (self.names, self.parents, self.processes):
            totals.add(rows)
        if self.names.table.height > _KEPT_NAMES:
            self.names.table = self.names.table.top_k(_KEPT_NAMES // 2, by=["seconds", "misses"])
        self.timed |= rows["latency"].is_not_null().any()
        self.answered |= rows["ino"].is_not_null().any()


def analyse_misses(assessment: Assessment) -> MissTotals:
    """Sum up the misses of a capture."""
    totals = MissTotals()
    for rows in _with_repeats(assessment.capture):
        totals.add(rows)
    return totals


def _with_repeats(capture: Capture) -> Iterator[pl.DataFrame]:
    # A miss is a repeat if the same question got the same answer before, in the same phase:
    # workloads remount between phases, and a name that has been created since is a new one.
    marks = np.sort(capture.table("marks")["time"].drop_nulls().to_numpy())
    seen = np.empty(0, np.uint64)  # Sorted hashes: 8 bytes for each distinct name.
    for part in capture.parts("names"):
        phase = np.searchsorted(marks, part["time"].fill_null(0).to_numpy(), "right")
        hashes = part.select("parent", "name", "ino", phase=pl.Series(phase)).hash_rows().to_numpy()
        distinct, first = np.unique(hashes, return_index=True)
        places = np.searchsorted(seen, distinct)
        new = np.searchsorted(seen, distinct, "right") == places
        again = np.ones(part.height, bool)
        again[first[new]] = False
        seen = np.insert(seen, places[new], distinct[new])
        yield part.with_columns(again=pl.Series(again) & pl.col("name").is_not_null())
