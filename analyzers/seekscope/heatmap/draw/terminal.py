# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Heatmaps in the terminal: half blocks in colour, or shades of grey where there is none."""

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

from seekscope.heatmap.annotations import Stretch
from seekscope.heatmap.axes import Axis
from seekscope.heatmap.draw.colours import DARK, LEVELS, Colouring, hex_of
from seekscope.heatmap.draw.labels import Tick, commonest, fold_label, shorten, ticks
from seekscope.heatmap.grids import Grid, Heatmap, Row, difference, tally
from seekscope.heatmap.plot import Plot
from seekscope.heatmap.survey import Survey

_LABEL_COLUMNS = 14
_LEAST_PANEL_COLUMNS = 30
_GAP = 2
# Without colour the glyph tells both the layer and the count.
_GLYPHS = ("░▒▓█", "-+x#", ",;%@")
_ASCII = str.maketrans("░▒▓█┤│└┬─≈…·→", ".:oO+|++-~~|>")


class TerminalHeatmap:
    """A rich renderable. It counts the events when drawn, as only then is its width known."""

    def __init__(self, surveyed: Survey, *, lines: int = 15, subtract: bool = False) -> None:
        self._surveyed = surveyed
        self._lines = lines
        self._subtract = subtract

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        coloured = console.color_system in ("256", "truecolor")
        coloured = coloured and not console.no_color and not options.ascii_only
        inputs = 1 if self._subtract else len(self._surveyed.subjects)
        room = options.max_width - _LABEL_COLUMNS + _GAP
        abreast = max(min(inputs, room // (_LEAST_PANEL_COLUMNS + _GAP)), 1)
        width = max(room // abreast - _GAP, 8)

        def shape(_plot: Plot) -> tuple[int, int]:
            return width, self._lines * (2 if coloured else 1)

        heatmap = tally(self._surveyed, shape)
        heatmap = difference(heatmap) if self._subtract else heatmap
        for part in _Drawing(heatmap, width, self._lines, coloured=coloured).parts(abreast):
            yield _in_ascii(part) if options.ascii_only else part


def plain_lines(surveyed: Survey, width: int = 78) -> list[str]:
    """The heatmap without colour, for a mail or a block of code."""
    console = Console(file=io.StringIO(), width=width, color_system=None)
    lines = console.render_lines(TerminalHeatmap(surveyed), pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]


def _in_ascii(part: Text | Table) -> Text | Table:
    cells = [part] if isinstance(part, Text) else [c for col in part.columns for c in col.cells]
    for cell in cells:
        if isinstance(cell, Text):
            cell.plain = cell.plain.translate(_ASCII).encode("ascii", "replace").decode()
    return part


def _stretched(count: int, size: int) -> np.ndarray[tuple[int], np.dtype[np.int64]]:
    """The bin that each of `size` places shows."""
    return np.arange(size) * count // size


def _placed(width: int, labels: Sequence[tuple[int, str]]) -> str:
    """A line with each label at its column, leaving out those that would touch."""
    line = ""
    for column, label in labels:
        if column >= cell_len(line) + bool(line) and column + cell_len(label) <= width:
            line = set_cell_size(line, column) + label
    return set_cell_size(line, width)


class _Drawing:
    def __init__(self, heatmap: Heatmap, width: int, lines: int, *, coloured: bool) -> None:
        self._heatmap = heatmap
        self._width = width
        self._lines = lines
        self._coloured = coloured
        self._depth = 2 if coloured else 1  # Cells to a line.

    def parts(self, abreast: int) -> Iterator[Text | Table]:
        heatmap = self._heatmap
        for first in range(0, len(heatmap.titles), abreast):
            chosen = slice(first, first + abreast)
            if first:
                yield Text()
            yield self._heading(heatmap.titles[chosen], heatmap.captions[chosen])
            for row in heatmap.rows:
                colouring = Colouring(row, DARK, signed=heatmap.signed)
                yield Text()
                yield from self._row(replace(row, grids=row.grids[chosen]), colouring)
        for note in heatmap.notes:
            yield Text(note, style="yellow")

    def _heading(self, titles: list[str], captions: list[list[str]]) -> Table:
        table = Table.grid()
        if len(titles) > 1:
            table.add_column(width=_LABEL_COLUMNS)
        for index in range(len(titles)):
            if index:
                table.add_column(width=_GAP)
            table.add_column(width=self._width if len(titles) > 1 else None, overflow="fold")
        cells = []
        for title, caption in zip(titles, captions, strict=True):
            joint = "\n" if len(titles) > 1 else " · "
            cells += [Text(), Text.assemble((title, "bold"), "\n", (joint.join(caption), "dim"))]
        table.add_row(*(cells if len(titles) > 1 else cells[1:]))
        return table

    def _row(self, row: Row, colouring: Colouring) -> Iterator[Text]:
        yield Text.assemble((row.plot.title, "bold"), (f": {row.y.title} by {row.x.title}", "dim"))
        notes = [grid.annotations for grid in row.grids]
        if any(note.marks for note in notes):
            yield self._line("", [self._marks(row.x, note.marks) for note in notes])
        # A bin is drawn a whole number of times, so that equal bins look equal.
        repeat = max(self._lines * self._depth // row.y.bins, 1)
        if row.y.quantity == "category":
            repeat = self._depth
        lines = math.ceil(row.y.bins * repeat / self._depth)
        labels = self._y_labels(row.y, repeat, lines)
        panels = [self._panel(row, grid, colouring, repeat, lines) for grid in row.grids]
        for line in reversed(range(lines)):
            yield self._line(labels.get(line, "│"), [panel[line] for panel in panels])
        yield from self._x_axis(row)
        if any(note.losses for note in notes):
            yield self._line("events lost  ", [self._losses(row.x, note.losses) for note in notes])
        if not self._heatmap.signed and any(found := [commonest(row.y, g) for g in row.grids]):
            short = [
                text if len(text) <= self._width else text.partition(": ")[2] for text in found
            ]
            yield self._line("", [Text(set_cell_size(text, self._width)) for text in short])
        if colouring.legend:
            yield self._legend(row, colouring)

    def _line(self, label: str, panels: Sequence[Text]) -> Text:
        line = Text(" " * (_LABEL_COLUMNS - cell_len(label)), no_wrap=True, overflow="crop")
        line.append(label, "dim")
        return line.append_text(Text(" " * _GAP).join(panels))

    def _column(self, x: Axis, position: float) -> int:
        return min(int(position * self._width / x.bins), self._width - 1)

    def _y_labels(self, y: Axis, repeat: int, lines: int) -> dict[int, str]:
        def line_of(tick: Tick) -> int:
            # A backward distance belongs to the bin below its tick.
            below = 1e-6 if tick.label.startswith("-") else 0
            return min(int((tick.position - below) * repeat / self._depth), lines - 1)

        labels = {}
        for fold in y.folds:
            text = fold_label(y, fold)
            labels[line_of(Tick(fold + 0.5, ""))] = f"{text if len(text) <= 12 else 'empty'} ≈"
        for tick in ticks(y, lines if y.quantity == "category" else lines / 2):
            text = shorten(tick.label, _LABEL_COLUMNS - 2)
            labels[line_of(tick)] = f"{set_cell_size(text, min(cell_len(text), 12))} ┤"
        return labels

    def _panel(
        self, row: Row, grid: Grid, colouring: Colouring, repeat: int, lines: int
    ) -> list[Text]:
        counts = np.repeat(grid.counts, repeat, axis=1)[:, :, _stretched(row.x.bins, self._width)]
        counts = np.pad(counts, ((0, 0), (0, lines * self._depth - counts.shape[1]), (0, 0)))
        if not self._coloured:
            ramps, levels = colouring.shades(counts)
            ramps *= bool(colouring.legend)
            return [Text("".join(map(_glyph, *line))) for line in zip(ramps, levels, strict=True)]
        colours = [
            [hex_of(pixel) if pixel[3] else DARK.panel for pixel in line]
            for line in colouring.pixels(counts)
        ]
        for fold in row.y.folds:
            colours[fold * repeat] = [DARK.rule, DARK.panel] * self._width
        return [
            Text.assemble(
                *(
                    ("▄" if lower != upper else " ", Style(color=lower, bgcolor=upper))
                    for lower, upper, _ in zip(below, above, range(self._width), strict=False)
                )
            )
            for below, above in zip(colours[::2], colours[1::2], strict=True)
        ]

    def _x_axis(self, row: Row) -> Iterator[Text]:
        found = [(self._column(row.x, at), label) for at, label in ticks(row.x, self._width / 10)]
        rule = ["─"] * self._width
        for column, _ in found:
            rule[column] = "┬"
        for fold in row.x.folds:
            rule[self._column(row.x, fold)] = "≈"
        centred = [
            (min(max(column - len(label) // 2, 0), self._width - len(label)), label)
            for column, label in found
        ]
        yield self._line("└", [Text("".join(rule), "dim")] * len(row.grids))
        yield self._line("", [Text(_placed(self._width, centred), "dim")] * len(row.grids))

    def _marks(self, x: Axis, marks: list[Stretch]) -> Text:
        # A name may run on over the marks after it, which are then left out.
        labels = []
        for mark in marks:
            start = self._column(x, mark.start)
            room = min(max(self._column(x, mark.end) - start - 1, 9), self._width - start)
            if mark.label:
                labels.append((start, f"│{shorten(mark.label, room - 1)}"))
        return Text(_placed(self._width, labels))

    def _losses(self, x: Axis, losses: list[Stretch]) -> Text:
        line = [" "] * self._width
        for loss in losses:
            for column in range(self._column(x, loss.start), self._column(x, loss.end - 1e-6) + 1):
                line[column] = "!"
        return Text("".join(line), "bold red")

    def _legend(self, row: Row, colouring: Colouring) -> Text:
        legend = Text(" " * _LABEL_COLUMNS)
        for ramp, name in colouring.legend:
            for level in np.linspace(0, LEVELS - 1, 4).astype(int):
                if self._coloured:
                    legend.append(" ", Style(bgcolor=hex_of(colouring.table[ramp, level])))
                else:
                    legend.append(_glyph(ramp, level))
            legend.append(f" {name}  ")
        return legend.append(f"1 to {colouring.peak:,} a cell, log", "dim")


def _glyph(ramp: int, level: int) -> str:
    return " " if level < 0 else _GLYPHS[ramp][level * 4 // LEVELS]
