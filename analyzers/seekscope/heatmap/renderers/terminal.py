# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Heatmaps in the terminal: half blocks in colour, or shaded glyphs where there is none."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions, RenderResult
from rich.style import Style
from rich.table import Table
from rich.text import Text

from seekscope.heatmap.annotations import Band
from seekscope.heatmap.axes import Axis
from seekscope.heatmap.build import Heatmap
from seekscope.heatmap.grids import Counts, Picture, PlotRow, count_grids
from seekscope.heatmap.labels import commonest_distance, fold_label, shorten, ticks
from seekscope.heatmap.renderers.colours import DARK, LEVELS, ColourScale, hex_of

_LABEL_WIDTH = 12
_MARGIN = _LABEL_WIDTH + 2  # A label, a space and the y axis.
_LEAST_PANEL_WIDTH = 30
_PANEL_LINES = 15
_GAP = 2
_JUST_BEFORE = 1e-6  # Taken from a position on an edge, it gives the bin that ends there.
# Without colour, the glyph tells both the ramp and the level.
_GLYPHS = ("░▒▓█", "-+x#", ",;%@")
_ASCII = str.maketrans("░▒▓█┤│└┬─≈…·→", ".:oO+|++-~~|>")


class TerminalHeatmap:
    """A rich renderable. It counts the events when drawn, as only then is its width known."""

    def __init__(self, heatmap: Heatmap, *, subtract: bool = False) -> None:
        self._heatmap = heatmap
        self._subtract = subtract

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        coloured = console.color_system in ("256", "truecolor")
        coloured = coloured and not console.no_color and not options.ascii_only
        columns = 1 if self._subtract else len(self._heatmap.inputs)
        room = options.max_width - _MARGIN + _GAP
        side_by_side = max(min(columns, room // (_LEAST_PANEL_WIDTH + _GAP)), 1)
        panels = _Panels(max(room // side_by_side - _GAP, 8), coloured=coloured)
        picture = count_grids(self._heatmap, panels.width, panels.height, subtract=self._subtract)
        for part in panels.draw(picture, side_by_side):
            yield _in_ascii(part) if options.ascii_only else part


def plain_lines(heatmap: Heatmap, width: int = 78, *, ascii_only: bool = False) -> list[str]:
    """Return the heatmap without colour, for a mail or a block of code."""
    file = io.TextIOWrapper(io.BytesIO(), "ascii" if ascii_only else "utf-8")
    console = Console(file=file, width=width, color_system=None)
    lines = console.render_lines(TerminalHeatmap(heatmap), pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]


class _Panels:
    """Draws grids in panels of `width` by `height` pixels. In colour, a line is two pixels high."""

    def __init__(self, width: int, *, coloured: bool) -> None:
        self._coloured = coloured
        self._line_pixels = 2 if coloured else 1
        self.width, self.height = width, _PANEL_LINES * self._line_pixels

    def draw(self, picture: Picture, side_by_side: int) -> Iterator[Text | Table]:
        for first in range(0, len(picture.titles), side_by_side):
            chosen = slice(first, first + side_by_side)
            if first:
                yield Text()
            yield self._headings(picture.titles[chosen], picture.captions[chosen])
            for row in picture.rows:
                yield Text()
                yield from self._row(replace(row, grids=row.grids[chosen]), ColourScale(row, DARK))
        for note in picture.notes:
            yield Text(note.text, style="red" if note.incomplete else "yellow")

    def _headings(self, titles: list[str], captions: list[list[str]]) -> Table:
        """Return a heading over each panel. That of a single panel takes the whole width."""
        table, cells, several = Table.grid(), [], len(titles) > 1
        for index, (title, facts) in enumerate(zip(titles, captions, strict=True)):
            if several:
                table.add_column(width=_GAP if index else _MARGIN)
                cells.append(Text())
            table.add_column(width=self.width if several else None, overflow="fold")
            caption = ("\n" if several else " · ").join(facts)
            cells.append(Text.assemble((title, "bold"), "\n", (caption, "dim")))
        table.add_row(*cells)
        return table

    def _row(self, row: PlotRow, colours: ColourScale) -> Iterator[Text]:
        yield Text.assemble((row.plot.title, "bold"), (f": {row.y.title} by {row.x.title}", "dim"))
        annotations = [grid.annotations for grid in row.grids]
        if any(each.marks for each in annotations):
            yield _line("", [self._marks(row.x, each.marks) for each in annotations])
        yield from self._grids(row, colours)
        yield from self._x_axis(row)
        if any(each.losses for each in annotations):
            yield _line("events lost  ", [self._losses(row.x, each.losses) for each in annotations])
        commonest = [] if row.signed else [commonest_distance(row.y, g.profile) for g in row.grids]
        if any(commonest):
            fitted = (t if len(t) <= self.width else t.partition(": ")[2] for t in commonest)
            yield _line("", [Text(set_cell_size(text, self.width)) for text in fitted])
        if colours.legend:
            yield self._legend(colours)

    def _grids(self, row: PlotRow, colours: ColourScale) -> Iterator[Text]:
        # A bin is a whole number of pixels high, so that equal bins look equal.
        one_line_each = row.y.quantity == "category"
        bin_pixels = self._line_pixels if one_line_each else max(self.height // row.y.bins, 1)
        lines = math.ceil(row.y.bins * bin_pixels / self._line_pixels)
        spare_pixels = lines * self._line_pixels - row.y.bins * bin_pixels
        x_bins = np.arange(self.width) * row.x.bins // self.width  # The one that each column shows.
        folds = [fold * bin_pixels for fold in row.y.folds]
        panels = []
        for grid in row.grids:
            counts = np.repeat(grid.counts, bin_pixels, axis=1)[:, :, x_bins]
            counts = np.pad(counts, ((0, 0), (0, spare_pixels), (0, 0)))
            panels.append(
                _half_blocks(counts, colours, folds) if self._coloured else _glyphs(counts, colours)
            )
        labels = self._y_labels(row.y, bin_pixels, lines)
        for line in reversed(range(lines)):
            yield _line(labels.get(line, "│"), [panel[line] for panel in panels])

    def _y_labels(self, y: Axis, bin_pixels: int, lines: int) -> dict[int, str]:
        def line_at(position: float) -> int:
            return min(int(position * bin_pixels / self._line_pixels), lines - 1)

        labels = {}
        for fold in y.folds:
            text = fold_label(y, fold)
            labels[line_at(fold + 0.5)] = f"{text if len(text) <= _LABEL_WIDTH else 'empty'} ≈"
        for position, label in ticks(y, lines if y.quantity == "category" else lines / 2):
            if y.quantity == "distance" and position < y.position(0):
                position -= _JUST_BEFORE  # A backward distance belongs to the bin below its tick.
            text = shorten(label, _LABEL_WIDTH)
            labels[line_at(position)] = (
                f"{set_cell_size(text, min(cell_len(text), _LABEL_WIDTH))} ┤"
            )
        return labels

    def _column(self, x: Axis, position: float) -> int:
        return min(int(position * self.width / x.bins), self.width - 1)

    def _x_axis(self, row: PlotRow) -> Iterator[Text]:
        rule, labels = ["─"] * self.width, []
        for position, label in ticks(row.x, self.width / 10):
            column = self._column(row.x, position)
            rule[column] = "┬"
            labels.append((min(max(column - len(label) // 2, 0), self.width - len(label)), label))
        for fold in row.x.folds:
            rule[self._column(row.x, fold)] = "≈"
        yield _line("└", [Text("".join(rule), "dim")] * len(row.grids))
        yield _line("", [Text(_place_labels(labels, self.width), "dim")] * len(row.grids))

    def _marks(self, x: Axis, marks: list[Band]) -> Text:
        # A name may run on over the marks after it, which are then left out.
        labels = []
        for mark in marks:
            start = self._column(x, mark.start)
            room = min(max(self._column(x, mark.end) - start - 1, 9), self.width - start)
            if mark.label:
                labels.append((start, f"│{shorten(mark.label, room - 1)}"))
        return Text(_place_labels(labels, self.width))

    def _losses(self, x: Axis, losses: list[Band]) -> Text:
        line = np.full(self.width, " ")
        for loss in losses:
            line[self._column(x, loss.start) : self._column(x, loss.end - _JUST_BEFORE) + 1] = "!"
        return Text("".join(line), "bold red")

    def _legend(self, colours: ColourScale) -> Text:
        legend = Text(" " * _MARGIN)
        for ramp, name in colours.legend:
            for level in np.linspace(0, LEVELS - 1, 4).astype(int):
                if self._coloured:
                    legend.append(" ", Style(bgcolor=hex_of(colours.table[ramp, level])))
                else:
                    legend.append(_glyph(ramp, level))
            legend.append(f" {name}  ")
        return legend.append(f"1 to {colours.peak:,} a cell, log", "dim")


def _line(label: str, panels: Sequence[Text]) -> Text:
    line = Text(" " * (_MARGIN - cell_len(label)), no_wrap=True, overflow="crop")
    line.append(label, "dim")
    return line.append_text(Text(" " * _GAP).join(panels))


def _half_blocks(counts: Counts, colours: ColourScale, folds: list[int]) -> list[Text]:
    """Return a line for each two rows of `counts`. The rows `folds` are dashed."""
    rows = [[hex_of(p) if p[3] else DARK.panel for p in row] for row in colours.pixels(counts)]
    for fold in folds:
        rows[fold] = [DARK.panel if at % 2 else DARK.rule for at in range(len(rows[fold]))]
    lines = []
    for lower_row, upper_row in zip(rows[::2], rows[1::2], strict=True):
        lines.append(Text())
        for lower, upper in zip(lower_row, upper_row, strict=True):
            lines[-1].append("▄" if lower != upper else " ", Style(color=lower, bgcolor=upper))
    return lines


def _glyphs(counts: Counts, colours: ColourScale) -> list[Text]:
    """Return a line for each row of `counts`. Layers with no legend share one set of glyphs."""
    ramps, levels = colours.shades(counts)
    ramps = ramps if colours.legend else np.zeros_like(ramps)
    return [Text("".join(map(_glyph, *row))) for row in zip(ramps, levels, strict=True)]


def _glyph(ramp: int, level: int) -> str:
    return " " if level < 0 else _GLYPHS[ramp][level * 4 // LEVELS]


def _place_labels(labels: Sequence[tuple[int, str]], width: int) -> str:
    """Return a line with each label at its column, leaving out those that would touch."""
    line = ""
    for column, label in labels:
        if column >= cell_len(line) + bool(line) and column + cell_len(label) <= width:
            line = set_cell_size(line, column) + label
    return set_cell_size(line, width)


def _in_ascii(part: Text | Table) -> Text | Table:
    cells = [part] if isinstance(part, Text) else [c for col in part.columns for c in col.cells]
    for cell in cells:
        if isinstance(cell, Text):
            cell.plain = cell.plain.translate(_ASCII).encode("ascii", "replace").decode()
    return part
