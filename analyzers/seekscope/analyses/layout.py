# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How well a tree is laid out: its scores, what a walk costs and why. See docs/scores.md."""

import dataclasses
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.file_reads import stored_extents
from seekscope.analyses.walk import SEEK_CAUSES, analyse_walk
from seekscope.base.escape import printable
from seekscope.capture.schema import FileFlag, has_flag
from seekscope.capture.tree import Tree

_LISTED = 10
_STATES = ("inline", "delayed", "preallocated", "sparse", "unmapped")


@dataclasses.dataclass(frozen=True)
class DirectoryCost:
    """What the walk spends on seeking to the files of a directory, or of a whole subtree."""

    path: str  # Printable, and relative to the tree's root.
    files: int
    seeks: int
    seek_seconds: float


@dataclasses.dataclass(frozen=True)
class Layout:
    """The layout figures of one tree. Times are modelled seconds."""

    files: int
    dirs: int
    bytes: int
    extents: int  # Runs of adjacent blocks in regular files.
    fragmented_files: int
    layout_score: float | None
    dir_locality: float | None
    groups_used: int | None  # Groups that hold one of the tree's inodes.
    walk_seconds: float
    slowdown: float | None
    seeks: int
    causes: dict[str, float]  # "transfer" and SEEK_CAUSES. They add up to `walk_seconds`.
    costliest: list[DirectoryCost]
    subtrees: list[DirectoryCost]
    file_states: dict[str, int]  # Counts of files that are empty, sparse, further hard links...


def analyse_layout(assessment: Assessment) -> Layout | None:
    """Return the figures of the capture's tree, or None if it has none."""
    walk = assessment.of(analyse_walk)
    if walk is None:
        return None
    files = assessment.tree.files
    counted = files.select((pl.col("kind") == "file") & ~has_flag(FileFlag.LINK)).to_series()
    regular = files.select("size", "flags").filter(counted)
    causes = {"transfer": float(walk["transfer"].sum()), **dict.fromkeys(SEEK_CAUSES, 0.0)}
    causes |= dict(walk.group_by("cause").agg(pl.col("positioning").sum()).iter_rows())
    seconds = sum(causes.values())
    extents, fragmented, score = _fragmentation(assessment)
    costliest, subtrees = _directory_costs(assessment.tree, counted, walk)
    return Layout(
        files=regular.height,
        dirs=int((files["kind"] == "dir").sum()),
        bytes=int(regular["size"].cast(pl.Int128).sum()),
        extents=extents,
        fragmented_files=fragmented,
        layout_score=score,
        dir_locality=_locality(files),
        groups_used=files["group"].drop_nulls().n_unique() or None,
        walk_seconds=seconds,
        slowdown=seconds / causes["transfer"] if causes["transfer"] else None,
        seeks=int((walk["distance"] != 0).sum()),
        causes=causes,
        costliest=costliest,
        subtrees=subtrees,
        file_states={
            "empty": int((regular["size"] == 0).sum()),
            **regular.select(
                has_flag(FileFlag[state.upper()]).sum().alias(state) for state in _STATES
            ).row(0, named=True),
            "hard_links": int((files["kind"] == "file").sum()) - regular.height,
        },
    )


def _fragmentation(assessment: Assessment) -> tuple[int, int, float | None]:
    """Return the runs of adjacent blocks, the files that have several, and the layout score."""
    data = stored_extents(assessment).filter(role="data")
    if not data.height:
        return 0, 0, None
    file, offset, length = (data[name].to_numpy() for name in ("file", "offset", "length"))
    same_file = file[1:] == file[:-1]
    gaps = same_file & (offset[1:] != offset[:-1] + length[:-1])
    firsts = np.flatnonzero(np.concatenate(([True], ~same_file)))
    block = assessment.filesystem.block_bytes
    # A UFS fragment, or a compressed extent, is a block of its own.
    pairs = int((-(-length // block)).sum()) - len(firsts)
    gap_count = int(gaps.sum())
    fragmented = len(np.unique(file[1:][gaps]))
    return len(firsts) + gap_count, fragmented, 1 - gap_count / pairs if pairs else None


def _locality(files: pl.DataFrame) -> float | None:
    """Return the share of directories that lie in their parent's group."""
    directories = files.select("kind", "parent", "group").filter(kind="dir")
    beside = (directories["group"] == files["group"].gather(directories["parent"])).drop_nulls()
    return int(beside.sum()) / len(beside) if len(beside) else None


def _directory_costs(
    tree: Tree, counted: pl.Series, walk: pl.DataFrame
) -> tuple[list[DirectoryCost], list[DirectoryCost]]:
    """Return the costliest directories, each with its own files, and the costliest subtrees."""
    directories, is_seek = walk["directory"].to_numpy(), walk["distance"].fill_null(0) != 0
    files = np.bincount(tree.parents[counted.fill_null(False).to_numpy()], minlength=len(tree))
    seeks = np.bincount(directories[is_seek.to_numpy()], minlength=len(tree))
    seconds = np.bincount(directories, walk["positioning"].to_numpy(), len(tree))

    def costs(rows: list[int], *figures: NDArray[Any]) -> list[DirectoryCost]:
        return [
            DirectoryCost(printable(tree.path(row)), *(figure.item(row) for figure in figures))
            for row in rows[:_LISTED]
        ]

    with_seeks = np.flatnonzero(seconds)
    costliest = with_seeks[np.argsort(-seconds[with_seeks], kind="stable")].tolist()
    files_below, seeks_below, seconds_below = map(tree.subtree_totals, (files, seeks, seconds))
    return (
        costs(costliest, files, seeks, seconds),
        costs(tree.main_branches(seconds_below), files_below, seeks_below, seconds_below),
    )
