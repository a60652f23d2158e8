# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The groups in which new inodes and new blocks were placed, over time.

A policy that scatters fills the picture. One that keeps a tree together draws a line.
"""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from seekscope.base.units import format_bytes, format_count
from seekscope.capture.addresses import group_of_inode, group_of_offset
from seekscope.heatmap.axes import FoldedScale, Scale
from seekscope.heatmap.input import HeatmapInput
from seekscope.heatmap.plot import EventStream, HeatmapKind, Plot

_BLOCK_BYTES = 4096
_NEW_INODE = pl.col("event") == "inode"
_NEW_BLOCKS = pl.col("event") == "blocks"


def _why_unavailable(input_: HeatmapInput) -> str | None:
    if "allocs" not in input_.capture.tables:
        return input_.why_missing("allocations", "alloc")
    if input_.filesystem.geometry is None:
        return "its file system has no groups, or their size is unknown"
    return input_.why_no_paths()


def _read(input_: HeatmapInput) -> Iterator[pl.DataFrame]:
    geometry, labeller = input_.filesystem.geometry, input_.labeller
    assert geometry is not None
    columns = ["time", "event", "ino", "kind", "role", "offset", "length", *input_.process_columns]
    for part in input_.capture.parts("allocs", columns):
        rows = part.filter(_NEW_INODE | _NEW_BLOCKS)
        if labeller:
            rows = rows.with_columns(file=labeller.owners.identify(rows["ino"], rows["time"]))
            rows = input_.filter_paths(rows, labeller.path)
        yield input_.filter_events(rows).with_columns(
            inode_group=pl.when(_NEW_INODE).then(group_of_inode(geometry, pl.col("ino"))),
            block_group=pl.when(_NEW_BLOCKS).then(group_of_offset(geometry, pl.col("offset"))),
            directory=((pl.col("kind") == "dir") | (pl.col("role") == "dir")).fill_null(False),
        )


def _caption(_input: HeatmapInput, totals: Mapping[str, float]) -> list[str]:
    inodes = format_count(int(totals["inodes"]), "new inode")
    return [inodes, f"{format_bytes(totals['bytes'])} allocated"]


def _plots(inputs: Sequence[HeatmapInput], time: Scale) -> list[Plot]:
    totals = {"inodes": _NEW_INODE.sum(), "bytes": pl.col("length").filter(_NEW_BLOCKS).sum()}
    events = EventStream("alloc", _read, totals, _caption)
    groups = FoldedScale("group", "number", fold=inputs[0].options.fold)
    directory, inode_group = pl.col("directory"), pl.col("inode_group")
    blocks = (pl.col("length").clip(lower_bound=0) + _BLOCK_BYTES - 1) // _BLOCK_BYTES
    return [
        Plot(
            title=f"Where new {things} went",
            events=events,
            columns={"x": pl.col("time"), "layer": directory, **columns},
            x=time,
            y=groups,
            unit=unit,
            layers=("files", "directories"),
        )
        for things, unit, columns in (
            ("directories", "inodes", {"y": pl.when(directory).then(inode_group)}),
            ("files", "inodes", {"y": pl.when(~directory).then(inode_group)}),
            ("blocks", "blocks of 4 KiB", {"y": pl.col("block_group"), "weight": blocks}),
        )
    ]


KIND = HeatmapKind(
    rank=40,
    shows_requests=False,
    plots=_plots,
    why_unavailable=_why_unavailable,
    refused_flags=("--device", "--op"),
)
