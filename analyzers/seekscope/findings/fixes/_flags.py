# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the fixes that clear chattr flags share."""

import os
from typing import Literal

import polars as pl

from seekscope.base.escape import from_printable, printable
from seekscope.capture.schema import FileFlag
from seekscope.capture.tree import Paths
from seekscope.findings.predictor import Predictor
from seekscope.findings.proposal import Change


def has(tree: pl.DataFrame, flag: FileFlag) -> bool:
    """Whether anything in `tree` has `flag`."""
    return bool((tree["flags"] & int(flag) != 0).any())


def without(tree: pl.DataFrame, flag: FileFlag) -> pl.DataFrame:
    """`tree` with `flag` cleared throughout."""
    return tree.with_columns(pl.col("flags") - (pl.col("flags") & int(flag)))


def clearing(
    predictor: Predictor, flag: FileFlag, *kinds: Literal["flag +T", "flag +S", "flag +D"]
) -> list[Change]:
    """The changes that clear `kinds` from everything in the tree that has `flag`."""
    if not (predictor.scenario and predictor.manifest.path) or predictor.manifest.redacted:
        return []
    tree, top = predictor.scenario.workload.tree, from_printable(predictor.manifest.path)
    paths = Paths(tree)
    marked = tree.with_row_index().filter(pl.col("flags") & int(flag) != 0)
    return [
        Change(
            kind, printable(os.path.join(top, paths.relative(row) if row else b"")), "off", str(ino)
        )
        for row, ino in marked.select("index", "ino").iter_rows()
        for kind in kinds
    ]
