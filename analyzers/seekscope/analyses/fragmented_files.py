# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The files whose own gaps slow a read of them enough to be worth a rewrite."""

import dataclasses

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.walk import analyse_walk
from seekscope.base.escape import printable

_LISTED = 100
# Less than this is within the model's error, or not worth reading and writing the whole file for.
_LEAST_SECONDS = 0.05
_LEAST_SHARE = 0.2


@dataclasses.dataclass(frozen=True)
class FragmentedFile:
    """One file. Its times are modelled seconds for a read from its start to its end."""

    path: str
    bytes: int
    pieces: int
    seconds: float
    seek_seconds: float  # Between its own pieces: what defragmenting it would save.


def worth_defragmenting(assessment: Assessment) -> list[FragmentedFile]:
    """Return the files that would gain most, the worst first."""
    files = assessment.of(fragmented_by_id).values()
    return [each for each in files if each.seek_seconds >= _LEAST_SECONDS]


def fragmented_by_id(assessment: Assessment) -> dict[int, FragmentedFile]:
    """Return by id the files whose gaps take much of their time, however short, worst first."""
    walk, tree = assessment.of(analyse_walk), assessment.tree
    if walk is None:
        return {}
    is_gap = (pl.col("cause") == "inside_files") & (pl.col("distance") != 0)
    data = walk.filter(pl.col("role").is_in(["data", "indirect"]))
    seeking = pl.col("seek_seconds")
    files = (
        data.filter(pl.col("file").is_in(data.filter(is_gap)["file"].implode()))
        .group_by("file")
        .agg(
            pieces=is_gap.sum() + 1,
            transfer=pl.col("transfer").sum(),
            seek_seconds=pl.col("positioning").filter(is_gap).sum(),
        )
        .with_columns(seconds=pl.col("transfer") + seeking)
        .filter(seeking > 0, seeking >= _LEAST_SHARE * pl.col("seconds"))
        .sort(seeking, "file", descending=[True, False])
    )
    return {
        file: FragmentedFile(printable(tree.path(file)), tree.files["size"][file], *figures)
        for file, *figures in files.select("file", "pieces", "seconds", seeking)
        .head(_LISTED)
        .rows()
    }
