# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Paths for the directories in which names were looked up, which probes know only by number."""

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.misses import analyse_misses
from seekscope.base.limits import MAX_DEPTH
from seekscope.base.names import printable
from seekscope.capture.lookups import NEGATIVE_HITS_BY_PARENT
from seekscope.capture.paths import Paths

__all__ = ["ParentPaths"]

# Linux calls the root of every file system this.
_ROOT = b"/"


class ParentPaths:
    """Uses the capture's scan if it has one, and else the misses that led to each directory.

    It is an analysis: get it with `assessment.of(ParentPaths)`.
    """

    def __init__(self, assessment: Assessment) -> None:
        capture, filesystem = assessment.capture, assessment.manifest.filesystem
        self._mount_point = (filesystem and filesystem.mount_point) or "."
        self._scan_root = assessment.manifest.path or "."
        self._files = capture.table("files", ["parent", "name", "ino"])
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
        """A printable path. It starts with ".../" where the trace does not reach the root."""
        if ino is None:
            return "(unknown)"
        file = self._files["ino"].index_of(ino) if ino >= 0 else None
        if file is not None:
            return _joined(self._scan_root, [Paths(self._files).relative(file)] if file else [])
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
