# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The data behind the page's heatmaps and tree maps, packed to fit a given size."""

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
from seekscope.heatmap.axes import Axis
from seekscope.heatmap.cells import Cells, collect_cells, mergeable
from seekscope.heatmap.choice import choose_plots, possible_kinds
from seekscope.heatmap.draw.colours import DARK, LIGHT, MIXED_SHARE, Theme, hex_of, levels
from seekscope.heatmap.draw.labels import edge_label, fold_label, shorten, ticks
from seekscope.heatmap.plot import CYCLE, Plot
from seekscope.heatmap.subject import Options, Subject
from seekscope.heatmap.survey import Survey, axes_of

_FINE_BINS = 2048
_COARSE_BINS = 80  # For axes whose bins cannot be joined when the view is zoomed out.
_MOST_ROWS = 1 << 18
_NAME_LETTERS = 120
# The ticks of a whole axis, for ever closer views.
_TICK_COUNTS = (4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512)


def _bins(plot: Plot) -> tuple[int, int]:
    across, up = (
        _FINE_BINS if mergeable(scale.quantity) else _COARSE_BINS for scale in (plot.x, plot.y)
    )
    return across, up


class PageData:
    """Every heatmap that the inputs have in common, and their tree maps."""

    def __init__(self, assessments: Sequence[Assessment]) -> None:
        self._subjects = [Subject(each, Options(owners=True)) for each in assessments]
        kinds = possible_kinds(self._subjects)
        surveyed = Survey(self._subjects, choose_plots(self._subjects, kinds) if kinds else [])
        self._axes = {plot: axes_of(plot, *_bins(plot)) for plot in surveyed.plots}
        self._cells = collect_cells(surveyed, self._axes, _MOST_ROWS)
        self.plots = surveyed.plots if surveyed.found else []
        self.trees = [assessment.of(analyse_seek_tree) for assessment in assessments]

    def packed(self, room: int) -> str:
        """The data as gzipped JSON in base64, with as much detail as fits in `room` bytes."""
        fixed = {
            "mixedShare": MIXED_SHARE,
            "themes": {"light": _theme(LIGHT), "dark": _theme(DARK)},
            "plots": [self._plot(plot) for plot in self.plots],
            "trees": [tree and _tree(tree) for tree in self.trees],
        }
        heights = (cells.rows.height for each in self._cells.values() for cells in each)
        allowance = min(max(heights, default=0), _MOST_ROWS)
        while True:
            cells = [
                [
                    _cells(plot, subject, cells, allowance)
                    for subject, cells in zip(self._subjects, self._cells[plot], strict=True)
                ]
                for plot in self.plots
            ]
            document = msgspec.json.encode(fixed | {"cells": cells})
            text = base64.b64encode(gzip.compress(document, 5, mtime=0)).decode()
            if len(text) <= room or not allowance:
                return text
            allowance = min(allowance // 2, allowance * room // len(text))

    def _plot(self, plot: Plot) -> dict[str, object]:
        x, y = self._axes[plot]
        return {
            "unit": plot.unit,
            "layers": plot.layers,
            "cycle": plot.layers == CYCLE,
            "x": _axis(x),
            "y": _axis(y),
            "annotations": [annotate(subject, plot, x, y) for subject in self._subjects],
        }


def _theme(theme: Theme) -> dict[str, object]:
    return msgspec.to_builtins(theme) | {  # type: ignore[no-any-return]
        "pair": [[hex_of(colour) for colour in levels(ramp)] for ramp in theme.pair],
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
    """The distinct keys, and for each row its place among them from 1, or 0 for null."""
    return keys.drop_nulls().unique().sort(), keys.rank("dense").fill_null(0).to_list()


def _shown(name: bytes) -> str:
    return shorten(printable(name), _NAME_LETTERS)


def _cells(plot: Plot, subject: Subject, cells: Cells, allowance: int) -> dict[str, object]:
    cells.shrink(allowance)
    rows = cells.rows.sort(cells.rows.columns)
    comms, comm_of = _indexed(rows["comm"])
    files, file_of = _indexed(rows["file"])
    labels, label_of = _indexed(
        rows.select(pl.when(pl.col("file").is_null()).then("label")).to_series()
    )
    return {
        "steps": cells.steps,
        "x": rows["x"].to_list(),
        "y": rows["y"].to_list(),
        "height": (rows["y_last"] - rows["y"]).to_list(),
        "layer": rows["layer"].to_list(),
        "weight": rows["weight"].to_list(),
        "process": comm_of,
        "processes": ["", *map(_shown, comms)],
        "owner": np.where(label_of, np.add(label_of, len(files)), file_of).tolist(),
        "owners": [
            "",
            *(_shown(plot.events.path(subject, file)) for file in files),
            *(f"[{_shown(label)}]" for label in labels),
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
