# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The data behind the page's heatmaps and tree maps, compressed to fit a given size."""

import base64
import gzip
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.seek_tree import SeekTree, analyse_seek_tree
from seekscope.base.escape import printable
from seekscope.base.units import format_seconds
from seekscope.heatmap.annotations import annotate
from seekscope.heatmap.axes import Axis, Scale
from seekscope.heatmap.build import Heatmap, available_kinds
from seekscope.heatmap.grids import SparseCells, count_cells, mergeable
from seekscope.heatmap.input import HeatmapInput, HeatmapOptions
from seekscope.heatmap.labels import edge_label, fold_label, shorten, ticks
from seekscope.heatmap.plot import COLOUR_CYCLE, Plot
from seekscope.heatmap.renderers.colours import (
    DARK,
    LIGHT,
    MIXED_SHARE,
    Theme,
    hex_of,
    ramp_colours,
)

_FINE_BINS = 2048
_COARSE_BINS = 80  # For axes whose bins cannot be merged when the view is zoomed out.
_MOST_ROWS = 1 << 18
_NAME_LETTERS = 120
# An axis carries a set of ticks of each of these sizes, and the page picks one to suit its zoom.
_TICK_COUNTS = (4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512)


def _bins(scale: Scale) -> int:
    return _FINE_BINS if mergeable(scale.quantity) else _COARSE_BINS


def _less(kinds: list[str], others: list[str]) -> list[str]:
    return [kind for kind in kinds if kind not in others]


class PageData:
    """Every heatmap that the inputs have in common, and their tree maps."""

    def __init__(self, assessments: Sequence[Assessment]) -> None:
        self._inputs = [HeatmapInput(each, HeatmapOptions(owners=True)) for each in assessments]
        shared = available_kinds(self._inputs)
        own = ((each.capture.name, available_kinds([each])) for each in self._inputs)
        # Each input's name, with the kinds that the other cannot give.
        self.left_out = [(name, only) for name, kinds in own if (only := _less(kinds, shared))]
        heatmap = Heatmap(self._inputs, shared)
        self.plots = heatmap.plots
        self._axes = {plot: plot.axes(_bins(plot.x), _bins(plot.y)) for plot in self.plots}
        self._cells = count_cells(heatmap, self._axes, _MOST_ROWS)
        self.trees = [assessment.of(analyse_seek_tree) for assessment in assessments]

    @property
    def named(self) -> str:
        """What any cell can name, such as "processes and files", or "" if nothing."""
        tables = [cells.rows for each in self._cells.values() for cells in each]
        columns = {"processes": "comm", "files": "file"}
        return " and ".join(
            word for word, column in columns.items() if any(rows[column].count() for rows in tables)
        )

    def encoded(self, most_bytes: int) -> str:
        """Return the data as gzipped JSON in base64, with as much detail as fits."""
        fixed = {
            "mixedShare": MIXED_SHARE,
            "themes": {"light": _theme(LIGHT), "dark": _theme(DARK)},
            "plots": [self._plot(plot) for plot in self.plots],
            "trees": [tree and _tree(tree) for tree in self.trees],
        }
        heights = (cells.rows.height for each in self._cells.values() for cells in each)
        most_rows = min(max(heights, default=0), _MOST_ROWS)
        while True:
            cells = [
                [
                    _cells(plot, input_, cells, most_rows)
                    for input_, cells in zip(self._inputs, self._cells[plot], strict=True)
                ]
                for plot in self.plots
            ]
            document = msgspec.json.encode(fixed | {"cells": cells})
            text = base64.b64encode(gzip.compress(document, 5, mtime=0)).decode()
            if len(text) <= most_bytes or not most_rows:
                return text
            most_rows = min(most_rows // 2, most_rows * most_bytes // len(text))

    def _plot(self, plot: Plot) -> dict[str, object]:
        x, y = self._axes[plot]
        return {
            "unit": plot.unit,
            "layers": plot.layers,
            "cycle": plot.layers == COLOUR_CYCLE,
            "x": _axis(x),
            "y": _axis(y),
            "annotations": [annotate(input_, plot, x, y) for input_ in self._inputs],
        }


def _theme(theme: Theme) -> dict[str, object]:
    return msgspec.to_builtins(theme) | {  # type: ignore[no-any-return]
        "pair": [[hex_of(colour) for colour in ramp_colours(ramp)] for ramp in theme.pair],
        "cycle": [[colour] for colour in theme.cycle],
    }


def _axis(axis: Axis) -> dict[str, object]:
    return {
        "title": axis.title,
        "quantity": axis.quantity,
        "bins": axis.bins,
        "mergeable": mergeable(axis.quantity),
        "lows": [edge_label(axis, index) for index in range(axis.bins)],
        "highs": [edge_label(axis, index, upper=True) for index in range(axis.bins)],
        "folds": [(fold, fold_label(axis, fold)) for fold in axis.folds],
        "ticks": [(count, ticks(axis, count)) for count in _TICK_COUNTS],
    }


def _indexed(keys: pl.Series) -> tuple[pl.Series, list[int]]:
    """Return the distinct keys, and for each row its place among them from 1, or 0 for null."""
    return keys.drop_nulls().unique().sort(), keys.rank("dense").fill_null(0).to_list()


def _short_name(name: bytes) -> str:
    return shorten(printable(name), _NAME_LETTERS)


def _cells(
    plot: Plot, input_: HeatmapInput, cells: SparseCells, most_rows: int
) -> dict[str, object]:
    """Return the cells as columns. "process" and "owner" are indexes into lists of names."""
    cells.shrink(most_rows)
    rows = cells.rows.sort(cells.rows.columns)
    comms, comm_of = _indexed(rows["comm"])
    files, file_of = _indexed(rows["file"])
    # What is not a file is named by its label. In "owners", the labels follow the files.
    not_files = rows.select(pl.when(pl.col("file").is_null()).then("label")).to_series()
    labels, label_of = _indexed(not_files)
    return {
        "steps": cells.steps,
        "x": rows["x"].to_list(),
        "y": rows["y"].to_list(),
        "height": (rows["y_last"] - rows["y"]).to_list(),
        "layer": rows["layer"].to_list(),
        "weight": rows["weight"].to_list(),
        "process": comm_of,
        "processes": ["", *map(_short_name, comms)],
        "owner": np.where(label_of, np.add(label_of, len(files)), file_of).tolist(),
        "owners": [
            "",
            *(_short_name(plot.events.path(input_, file)) for file in files),
            *(f"[{_short_name(label)}]" for label in labels),
        ],
    }


def _tree(tree: SeekTree) -> list[dict[str, object]]:
    return [
        msgspec.to_builtins(replace(branch, name=shorten(branch.name, _NAME_LETTERS)))
        | {
            "cost": format_seconds(branch.seconds),
            "each": format_seconds(branch.seconds / branch.entries),
        }
        for branch in tree.branches
    ]
