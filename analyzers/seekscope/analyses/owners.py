# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Which file an inode number meant at a given time, and that file's path and creator.

Inode numbers are reused at once, so a deleted file's I/O must not go to its successor. Files are
therefore known by an id, from one of three ranges:

    0 to `scanned` - 1   a row of the table "files"
    `scanned` and up     a file that the recording saw created or looked up
    below 0              minus the number of an inode whose name is unknown
"""

import functools

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.base.escape import from_printable
from seekscope.base.limits import MAX_DEPTH
from seekscope.capture.addresses import Integers
from seekscope.capture.reader import Capture

_BEFORE_ALL = -(1 << 62)
_MAX_LOOKED_UP = 1 << 21


class Owners:
    """The files of a capture. `events` are rows of "allocs", all from before the scan."""

    def __init__(self, assessment: Assessment, events: pl.DataFrame) -> None:
        files = assessment.tree.files
        self.scanned = files.height
        self._tree, self._capture = assessment.tree, assessment.capture
        mount_point = assessment.filesystem.info.mount_point
        self._mount_prefix = from_printable(mount_point or "/").rstrip(b"/") + b"/"
        self._root_prefix = from_printable(assessment.manifest.path or "/").rstrip(b"/") + b"/"
        self._root_inode = assessment.filesystem.root_inode if mount_point else None
        self._present = (
            files.select("ino", scanned=pl.int_range(pl.len()))
            .drop_nulls()
            .unique("ino", keep="first")
        )
        created_or_freed = events.filter(pl.col("event").is_in(["inode", "free_inode"]))
        self._last_change = created_or_freed.group_by("ino").agg(changed=pl.col("time").max())
        created_files = created_or_freed.filter(event="inode").select(
            "time", "ino", "parent", "name", "kind", "comm"
        )
        self._seen = pl.concat(
            [_looked_up(assessment.capture), created_files], how="diagonal"
        ).with_columns(seen=pl.int_range(pl.len()) + self.scanned)
        seen = self._seen
        # By id: the directory, whether it is one itself, and the process that created it.
        self._parents = pl.concat(
            [
                files["parent"].cast(pl.Int64),
                self.identify(seen["parent"], seen["time"]),
            ]
        )
        self._is_directory = (pl.concat([files["kind"], seen["kind"]]) == "dir").fill_null(False)
        created = seen.drop_nulls("comm")
        self.creators = pl.DataFrame(
            {"file": self.identify(created["ino"], created["time"]), "placer": created["comm"]}
        ).drop_nulls()

    @functools.cached_property
    def _traced_paths(self) -> dict[int, bytes]:
        """The paths that the tracer gave, for each inode number that only ever had one."""
        pairs = pl.DataFrame(schema={"ino": pl.UInt64, "path": pl.Binary})
        # Another file system on the same disk has the same inode numbers.
        own = pl.col("path").bin.starts_with(self._mount_prefix)
        for part in self._capture.parts("io", ["ino", "path"]):
            pairs = pairs.vstack(part.drop_nulls().filter(own)).unique().head(_MAX_LOOKED_UP)
        unique = pairs.unique("ino", keep="none")
        return {ino: path.removeprefix(self._root_prefix) for ino, path in unique.iter_rows()}

    def _below_root(self, path: bytes) -> bytes:
        """Return an absolute `path` relative to the recorded one, or whole if it lies elsewhere."""
        if path.rstrip(b"/") + b"/" == self._root_prefix:
            return b"."
        return path.removeprefix(self._root_prefix).rstrip(b"/") or b"/"

    def identify(self, inos: pl.Series, times: pl.Series) -> pl.Series:
        """Return the id of each inode number at each time; null for a null or 0."""
        asked = pl.DataFrame({"ino": inos, "time": times.fill_null(_BEFORE_ALL)}).with_row_index()
        current = pl.col("changed").is_null() | (pl.col("changed") <= pl.col("time"))
        return (
            asked.sort("time")
            .join_asof(
                self._seen.select("time", "ino", "seen"),
                on="time",
                by="ino",
                check_sortedness=False,
            )
            .join(self._present, on="ino", how="left")
            .join(self._last_change, on="ino", how="left")
            .sort("index")
            .select(
                file=pl.when(pl.col("ino") > 0).then(
                    pl.coalesce(
                        pl.when(current).then("scanned"),
                        "seen",
                        -pl.col("ino").cast(pl.Int64, strict=False),
                    )
                )
            )
            .to_series()
        )

    def inodes(self, files: pl.Series) -> pl.Series:
        """Return the inode number of each file."""
        known = pl.concat([self._tree.files["ino"], self._seen["ino"]]).gather(_named(files))
        return known.fill_null((-files).cast(pl.UInt64, strict=False))

    def is_directory(self, files: pl.Series) -> pl.Series:
        """Return whether each file is known to be a directory."""
        return self._is_directory.gather(_named(files)).fill_null(False)

    def directories(self, files: pl.Series) -> pl.Series:
        """Return the id of each file's directory, or its own if it is one; null if unknown."""
        return files.zip_with(self.is_directory(files), self._parents.gather(_named(files)))

    def scanned_ancestors(self, files: pl.Series) -> Integers:
        """Return each file, or else its nearest ancestor that the scan found, or else -1."""
        found = files.fill_null(-1).to_numpy().copy()
        parents = self._parents.fill_null(-1).to_numpy()
        pending = np.flatnonzero(found >= self.scanned)
        for _ in range(MAX_DEPTH):
            if not len(pending):
                break
            found[pending] = parents[found[pending]]
            pending = pending[found[pending] >= self.scanned]
        return np.where((found >= 0) & (found < self.scanned), found, -1)

    def path(self, file: int) -> bytes:
        """Return the path, relative to the recorded one if it lies below that.

        A name that was never seen reads <inode N>.
        """
        names: list[bytes] = []
        current: int | None = file
        while current is not None and current >= self.scanned and len(names) < MAX_DEPTH:
            row = current - self.scanned
            if not names and (traced := self._traced_paths.get(self._seen["ino"][row])):
                return traced
            names.append(self._seen["name"][row] or b"<inode %d>" % self._seen["ino"][row])
            current = self._parents[current]
        if current is not None and -current == self._root_inode:
            return self._below_root(self._mount_prefix + b"/".join(reversed(names)))
        if current is not None and current < 0:
            names.append(self._traced_paths.get(-current) or b"<inode %d>" % -current)
        elif current is not None and current < self.scanned and (current or not names):
            names.append(self._tree.path(current))
        return b"/".join(reversed(names))


def _named(files: pl.Series) -> pl.Series:
    """Return `files` with null for those that have no name."""
    return pl.select(pl.when(files >= 0).then(files)).to_series()


def _looked_up(capture: Capture) -> pl.DataFrame:
    """Return the files that name-cache misses name. They were there before the recording."""
    columns = ["ino", "parent", "name"]
    known = pl.DataFrame(schema={"ino": pl.UInt64, "parent": pl.UInt64, "name": pl.Binary})
    for part in capture.parts("names", columns):
        found = part.filter(pl.col("ino") > 0, pl.col("name") != b"..", pl.col("name") != b".")
        known = known.vstack(found).unique("ino", keep="first", maintain_order=True)
        if known.height > _MAX_LOOKED_UP:
            break
    return known.with_columns(time=pl.lit(_BEFORE_ALL, pl.Int64))
