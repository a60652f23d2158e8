# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Paths of the rows of the table "files"."""

import polars as pl

__all__ = ["Paths"]


class Paths:
    """Builds the path of a file id on demand, as a tree's paths together can be very large."""

    def __init__(self, files: pl.DataFrame) -> None:
        self._parents = files["parent"].fill_null(0).to_numpy()
        self._names = files["name"].rechunk()

    def relative(self, file: int) -> bytes:
        """The path below the tree's root, or "." for the root."""
        names = []
        while file > 0:
            names.append(self._names[int(file)] or b"?")
            # Parents come first in a sound capture; min() ends the loop in a damaged one too.
            file = min(int(self._parents[file]), file - 1)
        return b"/".join(reversed(names)) or b"."
