# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""How well a tree is laid out: its scores, what a walk costs and why. See docs/scores.md."""

import dataclasses

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.walk import SEEK_CAUSES, analyse_walk, block_bytes, stored_extents
from seekscope.base.escape import printable
from seekscope.capture.schema import FileFlag
from seekscope.capture.tree import Paths, main_branches, subtree_totals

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
    """Score the tree in the capture, if it has one."""
    walk = assessment.of(analyse_walk)
    if walk is None:
        return None
    files = assessment.capture.table("files").with_columns(pl.col("flags").fill_null(0))
    counted = files.select((pl.col("kind") == "file") & ~_has(FileFlag.LINK)).to_series()
    regular = files.select("size", "flags").filter(counted)
    causes = {"transfer": float(walk["transfer"].sum()), **dict.fromkeys(SEEK_CAUSES, 0.0)}
    causes |= dict(walk.group_by("cause").agg(pl.col("positioning").sum()).iter_rows())
    seconds = sum(causes.values())
    extents, fragmented, score = _fragmentation(assessment)
    costliest, subtrees = _directory_costs(files, counted, walk)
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
                _has(FileFlag[state.upper()]).sum().alias(state) for state in _STATES
            ).row(0, named=True),
            "hard_links": int((files["kind"] == "file").sum()) - regular.height,
        },
    )


def _has(flag: FileFlag) -> pl.Expr:
    return pl.col("flags") & int(flag) != 0


def _fragmentation(assessment: Assessment) -> tuple[int, int, float | None]:
    # Returns the runs of adjacent blocks, the files that have several, and the layout score.
    data = assessment.of(stored_extents).filter(role="data")
    if not data.height:
        return 0, 0, None
    file, offset, length = (data[name].to_numpy() for name in ("file", "offset", "length"))
    same_file = file[1:] == file[:-1]
    gaps = same_file & (offset[1:] != offset[:-1] + length[:-1])
    firsts = np.flatnonzero(np.concatenate(([True], ~same_file)))
    block = block_bytes(assessment.manifest)
    # A UFS fragment, or a compressed extent, is a block of its own.
    pairs = int((-(-length // block)).sum()) - len(firsts)
    gap_count = int(gaps.sum())
    fragmented = len(np.unique(file[1:][gaps]))
    return len(firsts) + gap_count, fragmented, 1 - gap_count / pairs if pairs else None


def _locality(files: pl.DataFrame) -> float | None:
    directories = files.select("kind", "parent", "group").filter(
        pl.col("parent") < files.height, kind="dir"
    )
    beside = (directories["group"] == files["group"].gather(directories["parent"])).drop_nulls()
    return int(beside.sum()) / len(beside) if len(beside) else None


def _directory_costs(
    files: pl.DataFrame, counted: pl.Series, walk: pl.DataFrame
) -> tuple[list[DirectoryCost], list[DirectoryCost]]:
    last = files.height - 1
    homes = walk["directory"].clip(upper_bound=last).to_numpy()
    parents = files["parent"].filter(counted).drop_nulls().clip(upper_bound=last).to_numpy()
    own = [
        np.bincount(rows, weights, minlength=files.height).astype(np.float64)
        for rows, weights in (
            (parents, None),
            (homes, (walk["distance"].fill_null(0) != 0).to_numpy()),
            (homes, walk["positioning"].to_numpy()),
        )
    ]
    below = [subtree_totals(files, figure) for figure in own]
    paths = Paths(files)
    paid = np.flatnonzero(own[2])
    dearest = paid[np.argsort(-own[2][paid], kind="stable")[:_LISTED]].tolist()
    costliest, subtrees = (
        [
            DirectoryCost(
                printable(paths.relative(row)), int(count[row]), int(seeks[row]), float(time[row])
            )
            for row in rows
        ]
        for rows, (count, seeks, time) in (
            (dearest, own),
            (main_branches(files, below[2], _LISTED), below),
        )
    )
    return costliest, subtrees
