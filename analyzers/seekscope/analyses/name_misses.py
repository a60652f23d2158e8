# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Name-cache misses: first ones apart from repeated ones, and sums by name, parent and process."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from seekscope.analyses.accumulators import Totals
from seekscope.analyses.assessment import Assessment
from seekscope.base.escape import printable
from seekscope.base.limits import MAX_DEPTH
from seekscope.base.units import NANOSECONDS
from seekscope.capture.counters import NEGATIVE_HITS_BY_PARENT
from seekscope.capture.reader import Capture

# Past this many names, the half that cost least is forgotten. That can only lower a name's rank.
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
    """Return the sums of a capture's misses."""
    totals = MissTotals()
    for rows in _with_repeats(assessment.capture):
        totals.add(rows)
    return totals


def _with_repeats(capture: Capture) -> Iterator[pl.DataFrame]:
    """Yield the table "names" with the column again: whether the miss is a repeat.

    A repeat got the same answer for the same name earlier in its phase. Workloads remount between
    phases, and a name that has been created since is a new one.
    """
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


# Linux calls the root of every file system this.
_ROOT = b"/"


class ParentPaths:
    """The paths of the directories that names were looked up in, which probes know by number.

    It uses the scan if there is one, and else the misses that led to each directory. Get it with
    `assessment.of(ParentPaths)`.
    """

    def __init__(self, assessment: Assessment) -> None:
        capture = assessment.capture
        self._mount_point = assessment.filesystem.info.mount_point or "."
        self._scan_root = assessment.manifest.path or "."
        self._tree = assessment.tree
        self._names: dict[int, bytes] = {}
        self._above: dict[int, int] = {}
        for part in capture.parts("counters", ["name", "key", "label"]):
            self._learn(part.filter(name=NEGATIVE_HITS_BY_PARENT).select("key", "label"))
        parents = assessment.of(analyse_misses).parents.table["parent"].cast(pl.UInt64)
        searched = pl.Series([ino for ino in self._names if ino > 0], dtype=pl.UInt64)
        is_parent = pl.col("ino").is_in(pl.concat([parents, searched]).implode())
        for part in capture.parts("names", ["parent", "parent_name", "name", "ino"]):
            self._learn(part.select("parent", "parent_name"))
            found = part.filter(is_parent, pl.col("name") != b"..", pl.col("name") != b".")
            # Probes cut a parent's name short, so the name that was looked up is the better one.
            self._names.update(found.select("ino", "name").unique(maintain_order=True).iter_rows())
            self._above.update(found.select("ino", "parent").drop_nulls().unique().iter_rows())

    def _learn(self, pairs: pl.DataFrame) -> None:
        for ino, name in pairs.drop_nulls().unique(maintain_order=True).iter_rows():
            if name:
                self._names.setdefault(ino, name)

    def path(self, ino: int | None) -> str:
        """Return a printable path. It starts with ".../" if the trace does not reach the root."""
        if ino is None:
            return "(unknown)"
        file = self._tree.files["ino"].index_of(ino) if ino >= 0 else None
        if file is not None:
            return _joined(self._scan_root, [self._tree.path(file)] if file else [])
        names: list[bytes] = []
        step: int | None = ino
        while step in self._names and len(names) < MAX_DEPTH:
            if self._names[step] == _ROOT:
                return _joined(self._mount_point, names[::-1])
            names.append(self._names[step])
            step = self._above.get(step)
        return _joined("...", names[::-1]) if names else f"(inode {ino})"


def _joined(top: str, names: list[bytes]) -> str:
    return "/".join([top.rstrip("/"), *map(printable, names)]) or "/"
