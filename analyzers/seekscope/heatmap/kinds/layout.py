# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Where a tree lies on the disk, in the order of a walk, coloured by top-level directory.

A directory that lies together is one dash. A scattered one is a column of dots.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.walk import analyse_walk
from seekscope.base.escape import printable
from seekscope.base.units import format_seconds
from seekscope.heatmap.axes import LinearScale, Scale, address_ranges
from seekscope.heatmap.input import HeatmapInput
from seekscope.heatmap.kinds._requests import address_scale
from seekscope.heatmap.plot import COLOUR_CYCLE, EventStream, HeatmapKind, Plot

_PART_ROWS = 1 << 18


def _why_unavailable(input_: HeatmapInput) -> str | None:
    if {"files", "extents"} <= set(input_.capture.tables):
        return None
    return "it has no scan of a tree with blocks, which `score -o` and `record --scan` save"


def _branches(assessment: Assessment) -> list[tuple[int, str]]:
    """Return the row at which each top-level directory starts, with its name, or ends, with "".

    A directory that holds nearly everything would colour it all alike, so its own are taken.
    """
    tree = assessment.tree
    branches = tree.main_branches(tree.sizes, or_last=True)
    ends = {row + int(tree.sizes[row]): "" for row in branches}
    names = {row: printable(tree.files["name"][row] or b"?") for row in branches}
    return sorted(({0: ""} | ends | names).items())


def _read(input_: HeatmapInput) -> Iterator[pl.DataFrame]:
    """Yield a row for each piece of each read of the walk. The first piece bears the cost."""
    assessment = input_.assessment
    walk = assessment.of(analyse_walk)
    assert walk is not None
    branch_starts = np.array([row for row, _ in assessment.of(_branches)])
    for part in walk.iter_slices(_PART_ROWS):
        offsets, lengths = part["offset"].to_numpy(), part["length"].to_numpy()
        pieces = input_.filesystem.addresses.reads(offsets, lengths)
        firsts, lasts = address_ranges(pieces)
        reads = part.select("file", "seconds")[pieces.extent]
        branch = np.searchsorted(branch_starts, reads["file"].to_numpy(), side="right")
        is_first_piece = np.diff(pieces.extent, prepend=-1) > 0
        rows = reads.with_columns(
            disk=pieces.disk,
            address=firsts,
            last=lasts,
            colour=branch % len(COLOUR_CYCLE),
            seconds=reads["seconds"].to_numpy() * is_first_piece,
        )
        yield input_.filter_disks(input_.filter_paths(rows, assessment.tree.path))


def _caption(input_: HeatmapInput, totals: Mapping[str, float]) -> list[str]:
    seconds = format_seconds(totals["seconds"])
    return [f"a walk takes {seconds} modelled on {input_.assessment.model.name}"]


def _path(input_: HeatmapInput, file: int) -> bytes:
    return input_.assessment.tree.path(file)


def _plots(inputs: Sequence[HeatmapInput], _time: Scale) -> list[Plot]:
    place = {"x": pl.col("file"), "y": pl.col("address"), "y_last": pl.col("last")}
    plot = Plot(
        title="Where the tree lies, by top-level directory",
        events=EventStream("layout", _read, {"seconds": pl.col("seconds").sum()}, _caption, _path),
        columns=place | {"layer": pl.col("colour")},
        x=LinearScale("entry of the walk", "number"),
        y=address_scale(inputs),
        unit="extents",
        layers=COLOUR_CYCLE,
        marks=lambda input_: input_.assessment.of(_branches),
    )
    return [plot]


KIND = HeatmapKind(
    rank=30,
    shows_requests=False,
    plots=_plots,
    why_unavailable=_why_unavailable,
    refused_flags=("--from", "--to", "--process", "--op"),
)
