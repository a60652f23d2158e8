# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Heatmaps as PNG or SVG: a column for each input, and a row for each plot."""

import textwrap
from typing import BinaryIO

from seekscope.base.units import format_seconds
from seekscope.heatmap.draw.canvas import Box, Canvas, text_width
from seekscope.heatmap.draw.colours import DARK, LIGHT, Colouring, Theme
from seekscope.heatmap.draw.labels import shorten
from seekscope.heatmap.draw.panel import GUTTER, SMALL, Panel, y_ticks
from seekscope.heatmap.draw.svg import SvgCanvas
from seekscope.heatmap.grids import Heatmap, Row, difference, tally
from seekscope.heatmap.plot import Plot
from seekscope.heatmap.survey import Survey

_MARGIN = 20
_CELL = 3
_PANEL_WIDTHS = {1: 840, 2: 480}
_NARROW_PANEL = 330
_PANEL_HEIGHT = 252
_ROW_HEADING = 30
_ROW_FOOT = 42
_MARKS = 16
_LINE = 16
_CAPTION = 11.5


def draw_image(
    surveyed: Survey,
    file: BinaryIO,
    form: str,
    *,
    subtract: bool = False,
    dark: bool = False,
    title: str | None = None,
) -> None:
    """Count the events that were `surveyed`, and write their picture as "png" or "svg"."""
    width = _PANEL_WIDTHS.get(1 if subtract else len(surveyed.subjects), _NARROW_PANEL)

    def shape(_plot: Plot) -> tuple[int, int]:
        return width // _CELL, _PANEL_HEIGHT // _CELL

    heatmap = tally(surveyed, shape)
    page = _Page(
        difference(heatmap) if subtract else heatmap, DARK if dark else LIGHT, width, title
    )
    sheet = _canvas(form, page.width, page.height)
    page.draw(sheet)
    sheet.save(file)


def _canvas(form: str, width: float, height: float) -> Canvas:
    if form == "svg":
        return SvgCanvas(width, height)
    from seekscope.heatmap.draw.png import PngCanvas

    return PngCanvas(width, height)


def _panel_height(row: Row) -> float:
    return max(row.y.bins * 16, 64) if row.y.quantity == "category" else _PANEL_HEIGHT


def _headroom(row: Row) -> float:
    return _ROW_HEADING + _MARKS * any(grid.annotations.marks for grid in row.grids)


def _letters(width: float, size: float) -> int:
    return int(width / text_width("x", size))


def _wrapped(facts: list[str], letters: int) -> list[str]:
    lines: list[str] = []
    for fact in facts:
        if lines and len(lines[-1]) + len(fact) + 3 <= letters:
            lines[-1] += f" · {fact}"
        else:
            lines.append(shorten(fact, letters))
    return lines


class _Page:
    def __init__(self, heatmap: Heatmap, theme: Theme, panel: int, title: str | None) -> None:
        self.theme = theme
        self._heatmap = heatmap
        self._panel = panel
        self._title = title
        labels = (tick.label for row in heatmap.rows for tick in y_ticks(row, _panel_height(row)))
        self._left = (
            _MARGIN + 26 + round(max((text_width(text, SMALL) for text in labels), default=0))
        )
        self.width = self._left + len(heatmap.titles) * (panel + GUTTER) + _MARGIN // 2
        letters = _letters(panel + GUTTER, _CAPTION * 0.92)
        self._captions = [_wrapped(caption, letters) for caption in heatmap.captions]
        letters = _letters(self.width - self._left - _MARGIN, SMALL)
        self._notes = [line for note in heatmap.notes for line in textwrap.wrap(note, letters)]
        self._top = _MARGIN + (38 if title else 0)
        self._compared = len(heatmap.seconds) > 1 and all(heatmap.seconds)
        self._heading = 30 + _LINE * (max(map(len, self._captions)) + self._compared)
        rows = sum(_headroom(row) + _panel_height(row) + _ROW_FOOT for row in heatmap.rows)
        self.height = self._top + self._heading + rows + _LINE * len(self._notes) + _MARGIN // 2

    def _column(self, index: int) -> float:
        return self._left + index * (self._panel + GUTTER)

    def draw(self, sheet: Canvas) -> None:
        theme = self.theme
        sheet.boxes([Box(0, 0, self.width, self.height)], theme.paper)
        if self._title:
            title = shorten(self._title, _letters(self.width - self._left, 21))
            sheet.text(self._left, _MARGIN + 10, title, theme.ink, 19, bold=True)
        for index, title in enumerate(self._heatmap.titles):
            left = self._column(index)
            title = shorten(title, _letters(self._panel + GUTTER, 17))
            sheet.text(left, self._top + 8, title, theme.ink, 15, bold=True)
            for number, line in enumerate(self._captions[index]):
                sheet.text(left, self._top + 29 + number * _LINE, line, theme.muted, _CAPTION)
        top: float = self._top + self._heading
        if self._compared:
            self._costs(sheet, top - _LINE)
        for row in self._heatmap.rows:
            self._row(sheet, row, top)
            top += _headroom(row) + _panel_height(row) + _ROW_FOOT
        for number, note in enumerate(self._notes):
            colour = theme.alarm if " lost, " in note else theme.muted
            sheet.text(self._left, top + 4 + number * _LINE, note, colour, SMALL)

    def _costs(self, sheet: Canvas, y: float) -> None:
        """A bar for each input, as long as its modelled disk time."""
        seconds = self._heatmap.seconds
        for index, cost in enumerate(seconds):
            bar = Box(self._column(index), y - 1, max(self._panel * cost / max(seconds), 1), 8)
            sheet.boxes([bar._replace(width=self._panel)], self.theme.panel)
            sheet.boxes([bar], self.theme.ink)
            sheet.text(
                bar.right + 6, y + 3, format_seconds(cost), self.theme.ink, _CAPTION, bold=True
            )

    def _row(self, sheet: Canvas, row: Row, top: float) -> None:
        theme, signed = self.theme, self._heatmap.signed
        colouring = Colouring(row, theme, signed=signed)
        box = Box(self._left, top + _headroom(row), self._panel, _panel_height(row))
        sheet.text(self._left, top + 14, row.plot.title, theme.ink, 12.5, bold=True)
        self._legend(sheet, row, colouring, top + 14)
        middle = box.top + box.height / 2
        sheet.text(_MARGIN + 6, middle, row.y.title, theme.muted, SMALL, "center", upright=True)
        for index, grid in enumerate(row.grids):
            box = box._replace(left=self._column(index))
            Panel(sheet, theme, box, row, grid, colouring, signed).draw(first=not index)
            sheet.text(box.left, box.bottom + 29, f"{row.x.title} →", theme.muted, SMALL)

    def _legend(self, sheet: Canvas, row: Row, colouring: Colouring, y: float) -> None:
        if not colouring.legend:
            return
        scale = f"1 to {colouring.peak:,} {row.plot.unit} a cell, log scale"
        right = self._column(len(row.grids)) - GUTTER
        sheet.text(right, y, scale, self.theme.muted, SMALL, "right")
        right -= text_width(scale, SMALL) * 0.9 + 14
        for ramp, name in reversed(colouring.legend):
            sheet.image(Box(right - 48, y - 4.5, 48, 9), colouring.table[None, ramp])
            sheet.text(right - 53, y, name, self.theme.ink, SMALL, "right")
            right -= 66 + text_width(name, SMALL)
