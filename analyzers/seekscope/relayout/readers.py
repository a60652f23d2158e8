# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The reader that a tree is to be laid out for: a walk, a walk by name, or a recorded workload."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.attribution import COLUMNS, analyse_labels
from seekscope.analyses.readers import by_name
from seekscope.analyses.walk import Walk
from seekscope.base.arrays import places_in
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.streams import open_stream
from seekscope.capture.views import view_holding
from seekscope.sources.open import is_stored, open_input

_WALKS = {"walk": Walk.of_tar, "name": by_name}
_RECORD_AGAIN = "Record a cold run of the workload with `record --mode full --scan`."


class Reader:
    """What --order names."""

    def __init__(self, order: str = "walk") -> None:
        self.name = printable(order)
        self._walk = _WALKS.get(order)
        self._recording = Path(order)
        if not (self._walk or self._recording.is_file()):
            raise SeekscopeError(f"no order {self.name!r}", "Give walk, name or a recording.")
        self._inodes: pl.Series | None = None

    def walk(self, scan: Assessment) -> Walk:
        """Return its pass over the scanned tree. It lacks the files that it does not read."""
        if self._walk:
            return scan.of(self._walk)
        if self._inodes is None:
            self._inodes = _inodes_read(self._recording, scan)
        files = (
            scan.tree.files.with_row_index("file").filter(kind="file").unique("ino", keep="first")
        )
        read = self._inodes.to_frame("ino").join(files, on="ino", maintain_order="left")["file"]
        if read.is_empty():
            raise SeekscopeError(f"{self.name} shows no read of a file of this tree", _RECORD_AGAIN)
        whole, is_read = scan.of(Walk.of_tar), pl.col("file").is_in(read.implode())
        others = np.setdiff1d(np.arange(len(scan.tree)), read.to_numpy())
        return replace(
            whole,
            files=whole.files.with_columns(pl.when(is_read).then("inode_offset")),
            blocks=whole.blocks.filter(is_read),
            turns=places_in(np.concatenate([read.to_numpy(), others])),
        )


def _inodes_read(path: Path, scan: Assessment) -> pl.Series:
    """Return the inodes whose data a recording reads, in the order of their first reads."""
    with open_stream(path) as stream:
        if not is_stored(stream):
            raise SeekscopeError(f"{printable(path)} is no recording of seekscope's", _RECORD_AGAIN)
    with open_input(path) as capture:
        if capture.manifest.filesystems:
            capture = view_holding(capture, scan.manifest.path or "/")
        recording = Assessment(capture)
        then, now = recording.filesystem.info, scan.filesystem.info
        if then.type != now.type or (
            then.device != now.device and then.mount_point != now.mount_point
        ):
            raise SeekscopeError(f"{printable(path)} is not of this file system", _RECORD_AGAIN)
        labeller = recording.of(analyse_labels)
        if labeller is None:
            raise SeekscopeError(f"{printable(path)} ties no request to a file", _RECORD_AGAIN)
        files = pl.Series(dtype=pl.Int64)
        for part in capture.parts("io", [*{*COLUMNS, "op"}]):
            named = labeller.label(part.filter(op="read")).filter(label="file data")["file"]
            files = pl.concat([files, named.drop_nulls()]).unique(maintain_order=True)
        return labeller.owners.inodes(files).unique(maintain_order=True)
