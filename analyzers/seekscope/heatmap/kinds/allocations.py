# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The groups in which new inodes and new blocks were placed, over time."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from seekscope.base.units import format_bytes, format_count
from seekscope.capture.addresses import group_of_inode, group_of_offset
from seekscope.heatmap.folding import Folded
from seekscope.heatmap.plot import Events, Plot, timeline
from seekscope.heatmap.subject import Subject

_BLOCK = 4096
_INODE = pl.col("event") == "inode"
_BLOCKS = pl.col("event") == "blocks"


def obstacle(subject: Subject) -> str | None:
    """It takes allocations, and a file system that has groups."""
    if "allocs" not in subject.capture.tables:
        return subject.lack("allocations", "alloc")
    if subject.geometry is None:
        return "its file system has no groups, or their size is unknown"
    return subject.refusal("--device", "--op") or subject.why_no_paths()


def _read(subject: Subject) -> Iterator[pl.DataFrame]:
    geometry, options = subject.geometry, subject.options
    assert geometry is not None
    columns = ["time", "event", "ino", "kind", "role", "offset", "length", *subject.process_columns]
    labeller = subject.labeller if options.owners or options.paths else None
    for part in subject.capture.parts("allocs", columns):
        rows = part.filter(_INODE | _BLOCKS)
        if labeller:
            rows = rows.with_columns(file=labeller.owners.identify(rows["ino"], rows["time"]))
            rows = subject.in_paths(rows, labeller.path)
        yield subject.select(rows).with_columns(
            inode_group=pl.when(_INODE).then(group_of_inode(geometry, pl.col("ino"))),
            block_group=pl.when(_BLOCKS).then(group_of_offset(geometry, pl.col("offset"))),
            directory=((pl.col("kind") == "dir") | (pl.col("role") == "dir")).fill_null(False),
        )


def _caption(_subject: Subject, totals: Mapping[str, float]) -> list[str]:
    return [
        format_count(int(totals["inodes"]), "new inode"),
        f"{format_bytes(totals['bytes'])} allocated",
    ]


_ALLOCATIONS = Events(
    _read, {"inodes": _INODE.sum(), "bytes": pl.col("length").filter(_BLOCKS).sum()}, _caption
)


def plots(subjects: Sequence[Subject]) -> list[Plot]:
    """A policy that scatters fills the picture. One that keeps a tree together draws a line."""
    groups = Folded("group", "number", fold=subjects[0].options.fold)
    directory, inode_group = pl.col("directory"), pl.col("inode_group")
    blocks = (pl.col("length").clip(lower_bound=0) + _BLOCK - 1) // _BLOCK
    rows = (
        ("directories", "inodes", {"y": pl.when(directory).then(inode_group)}),
        ("files", "inodes", {"y": pl.when(~directory).then(inode_group)}),
        ("blocks", "blocks of 4 KiB", {"y": pl.col("block_group"), "weight": blocks}),
    )
    return [
        Plot(
            title=f"Where new {things} went",
            events=_ALLOCATIONS,
            points={"x": pl.col("time"), "layer": directory, **points},
            x=timeline(subjects),
            y=groups,
            unit=unit,
            layers=("files", "directories"),
        )
        for things, unit, points in rows
    ]
