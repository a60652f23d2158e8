# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Heatmaps as PNG or SVG: a column of panels for each input, and a row for each plot."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from seekscope.base.units import format_seconds, format_share
from seekscope.heatmap.build import Heatmap
from seekscope.heatmap.grids import CountGrid, Picture, PlotRow, count_grids
from seekscope.heatmap.labels import Tick, commonest_distance, fold_label, shorten, spaced, ticks
from seekscope.heatmap.plot import COLOUR_CYCLE
from seekscope.heatmap.renderers import shapes
from seekscope.heatmap.renderers.colours import DARK, LEVELS, LIGHT, ColourScale, Theme, hex_of
from seekscope.heatmap.renderers.shapes import Box, Fill, Raster, TextLine, strokes, text_width

# Lengths and font sizes are in points.
_MARGIN = 20
_CELL = 3
_PANEL_WIDTHS = {1: 840, 2: 480}  # By the number of columns.
_NARROW_PANEL = 330
_PANEL_HEIGHT = 252
_GUTTER = 84  # On the right of each panel, for its profile or its groups.
_LINE = 16
_CAPTION_FONT, _SMALL_FONT, _TINY_FONT = 11.5, 10.5, 9.5

_Shapes = Iterator[shapes.PictureShape]


def draw_image(
    heatmap: Heatmap,
    file: BinaryIO,
    form: str,
    *,
    subtract: bool = False,
    dark: bool = False,
    title: str | None = None,
) -> None:
    """Count the events of `heatmap`, and write their picture as "png" or "svg"."""
    panel_width = _PANEL_WIDTHS.get(1 if subtract else len(heatmap.inputs), _NARROW_PANEL)
    picture = count_grids(heatmap, panel_width // _CELL, _PANEL_HEIGHT // _CELL, subtract=subtract)
    theme = DARK if dark else LIGHT
    page = _Page(picture, theme, panel_width)
    content = list(page.shapes(title))
    paper = Box(0, 0, page.width, page.y + _MARGIN // 2)
    write = shapes.write_svg if form == "svg" else shapes.write_png
    write([Fill([paper], theme.paper), *content], paper, file)


def _panel_height(row: PlotRow) -> float:
    return max(row.y.bins * _LINE, 64) if row.y.quantity == "category" else _PANEL_HEIGHT


def _y_ticks(row: PlotRow) -> list[Tick]:
    return ticks(row.y, _panel_height(row) / (13 if row.y.quantity == "category" else 22))


def _letters_in(width: float, size: float) -> int:
    return int(width / text_width("x", size))


def _caption_lines(facts: list[str], letters: int) -> list[str]:
    lines: list[str] = []
    for fact in facts:
        if lines and len(joined := f"{lines[-1]} · {fact}") <= letters:
            lines[-1] = joined
        else:
            lines.append(shorten(fact, letters))
    return lines


class _Page:
    """Lays a picture out from top to bottom. `y` is how far it has got."""

    def __init__(self, picture: Picture, theme: Theme, panel_width: int) -> None:
        self._picture, self._theme, self._panel_width = picture, theme, panel_width
        y_labels = (tick.label for row in picture.rows for tick in _y_ticks(row))
        widest_label = text_width(max(y_labels, key=len, default=""), _SMALL_FONT)
        self._left = _MARGIN + 26 + round(widest_label)
        self._column_width = panel_width + _GUTTER
        self._columns = [self._left + at * self._column_width for at in range(len(picture.titles))]
        self.width = self._columns[-1] + self._column_width + _MARGIN // 2
        self.y: float = _MARGIN

    def shapes(self, title: str | None) -> _Shapes:
        if title:
            title = shorten(title, _letters_in(self.width - self._left, 21))
            yield TextLine(self._left, self.y + 10, title, self._theme.ink, 19, bold=True)
            self.y += 38
        yield from self._headings()
        if len(self._columns) > 1 and all(self._picture.seconds):
            yield from self._cost_bars()
        for row in self._picture.rows:
            yield from self._row(row)
        letters = _letters_in(self.width - self._left - _MARGIN, _SMALL_FONT)
        for note in self._picture.notes:
            colour = self._theme.alarm if note.incomplete else self._theme.muted
            for line in textwrap.wrap(note.text, letters):
                yield TextLine(self._left, self.y + 4, line, colour, _SMALL_FONT)
                self.y += _LINE

    def _headings(self) -> _Shapes:
        theme, letters = self._theme, _letters_in(self._column_width, _CAPTION_FONT * 0.92)
        captions = [_caption_lines(facts, letters) for facts in self._picture.captions]
        for left, title, lines in zip(self._columns, self._picture.titles, captions, strict=True):
            title = shorten(title, _letters_in(self._column_width, 17))
            yield TextLine(left, self.y + 8, title, theme.ink, 15, bold=True)
            for number, line in enumerate(lines):
                yield TextLine(left, self.y + 29 + number * _LINE, line, theme.muted, _CAPTION_FONT)
        self.y += 30 + _LINE * max(map(len, captions))

    def _cost_bars(self) -> _Shapes:
        """Yield a bar for each input, as long as its modelled disk time."""
        theme, longest = self._theme, max(self._picture.seconds)
        for left, seconds in zip(self._columns, self._picture.seconds, strict=True):
            track = Box(left, self.y - 1, self._panel_width, 8)
            bar = track._replace(width=max(track.width * seconds / longest, 1))
            yield from (Fill([track], theme.panel), Fill([bar], theme.ink))
            text = format_seconds(seconds)
            yield TextLine(bar.right + 6, self.y + 3, text, theme.ink, _CAPTION_FONT, bold=True)
        self.y += _LINE

    def _row(self, row: PlotRow) -> _Shapes:
        theme, colours, height = self._theme, ColourScale(row, self._theme), _panel_height(row)
        yield TextLine(self._left, self.y + 14, row.plot.title, theme.ink, 12.5, bold=True)
        if colours.legend:
            yield from self._legend(row, colours, self.y + 14)
        self.y += 30 + (_LINE if any(grid.annotations.marks for grid in row.grids) else 0)
        y_title = TextLine(_MARGIN + 6, self.y + height / 2, row.y.title, theme.muted, _SMALL_FONT)
        yield y_title._replace(anchor="middle", vertical=True)
        for left, grid in zip(self._columns, row.grids, strict=True):
            panel = _Panel(Box(left, self.y, self._panel_width, height), row, grid, colours, theme)
            yield from panel.shapes(y_labels=left == self._left)
        self.y += height + 42

    def _legend(self, row: PlotRow, colours: ColourScale, y: float) -> _Shapes:
        scale = f"1 to {colours.peak:,} {row.plot.unit} a cell, log scale"
        right: float = self._columns[-1] + self._panel_width
        yield TextLine(right, y, scale, self._theme.muted, _SMALL_FONT, "end")
        right -= text_width(scale, _SMALL_FONT) * 0.9 + 14
        for ramp, name in reversed(colours.legend):
            yield Raster(Box(right - 48, y - 4.5, 48, 9), colours.table[None, ramp])
            yield TextLine(right - 53, y, name, self._theme.ink, _SMALL_FONT, "end")
            right -= 66 + text_width(name, _SMALL_FONT)


@dataclass(frozen=True)
class _Panel:
    """One grid in `box`, with its axes and annotations."""

    box: Box
    row: PlotRow
    grid: CountGrid
    colours: ColourScale
    theme: Theme

    def shapes(self, *, y_labels: bool) -> _Shapes:
        yield Fill([self.box], self.theme.panel)
        yield from self._axes(y_labels=y_labels)
        regions = [self._rows(band.start, band.end) for band in self.grid.annotations.regions]
        yield Fill(regions, self.theme.muted, 0.12)
        yield Fill([box._replace(left=box.right, width=3) for box in regions], self.theme.muted)
        yield Raster(self.box, self.colours.pixels(self.grid.counts))
        yield from self._folds()
        yield from self._colour_key() if self.row.plot.layers == COLOUR_CYCLE else self._phases()
        yield from self._losses()
        yield from self._groups() if self.row.y.quantity == "address" else self._profile()

    def _x(self, position: float) -> float:
        return self.box.left + self.box.width * position / self.row.x.bins

    def _y(self, position: float) -> float:
        return self.box.bottom - self.box.height * position / self.row.y.bins

    def _rows(self, start: float, end: float) -> Box:
        """Return the part of the panel between two positions on the y axis."""
        return self.box._replace(top=self._y(end), height=self._y(start) - self._y(end))

    def _columns(self, start: float, end: float) -> Box:
        """Return the part of the panel between two positions on the x axis."""
        return self.box._replace(left=self._x(start), width=self._x(end) - self._x(start))

    def _tag(self, x: float, y: float, text: str, colour: str, size: float) -> _Shapes:
        """Yield text on a patch of paper, so that it is legible on top of cells."""
        width = text_width(text, size)
        yield Fill([Box(x - width / 2, y - size * 0.7, width, size * 1.4)], self.theme.paper, 0.85)
        yield TextLine(x, y, text, colour, size, "middle")

    def _axes(self, *, y_labels: bool) -> _Shapes:
        box, muted = self.box, self.theme.muted
        x_ticks, y_ticks = ticks(self.row.x, box.width / 62), _y_ticks(self.row)
        yield strokes((self._rows(at, at) for at, _ in y_ticks), self.theme.rule)
        for at, label in y_ticks if y_labels else ():
            yield TextLine(box.left - 7, self._y(at), label, muted, _SMALL_FONT, "end")
        stubs = (Box(self._x(at), box.bottom, 0, 4) for at, _ in x_ticks)
        yield strokes([self._rows(0, 0), *stubs], muted)
        for at, label in x_ticks:
            yield TextLine(self._x(at), box.bottom + 13, label, muted, _SMALL_FONT, "middle")
        yield TextLine(box.left, box.bottom + 29, f"{self.row.x.title} →", muted, _SMALL_FONT)

    def _folds(self) -> _Shapes:
        x, y, muted = self.row.x, self.row.y, self.theme.muted
        gaps = [self._rows(fold, fold + 1) for fold in y.folds]
        gaps += [self._columns(fold, fold + 1) for fold in x.folds]
        lines = [self._rows(fold + 0.5, fold + 0.5) for fold in y.folds]
        lines += [self._columns(fold + 0.5, fold + 0.5) for fold in x.folds]
        yield from (Fill(gaps, self.theme.paper), strokes(lines, muted, dashed=True))
        labels = (Tick(self._y(fold + 0.5), fold_label(y, fold)) for fold in y.folds)
        for place, label in spaced(labels, 26):
            yield from self._tag(self.box.right - text_width(label, 8) / 2, place, label, muted, 8)

    def _phases(self) -> _Shapes:
        box, ink = self.box, self.theme.ink
        for mark in self.grid.annotations.marks:
            left = self._x(mark.start)
            yield strokes([Box(left, box.top - 15, 0, box.height + 15)], ink)
            letters = _letters_in(self._x(mark.end) - left - 4, _TINY_FONT)
            if letters >= min(len(mark.label), 6):
                yield TextLine(left + 4, box.top - 9, shorten(mark.label, letters), ink, _TINY_FONT)

    def _colour_key(self) -> _Shapes:
        """Yield a strip of each column's colour, under as many names as fit, the widest first."""
        box = self.box
        strip = self.colours.pixels(self.grid.counts.sum(axis=1, keepdims=True))
        yield Raster(box._replace(top=box.top - 5, height=4), strip)
        taken: list[tuple[float, float]] = []  # The middle and half the width of each name.
        for mark in sorted(self.grid.annotations.marks, key=lambda mark: -mark.length):
            label = shorten(mark.label, 16)
            x, half = self._x(mark.middle), text_width(label, _TINY_FONT) / 2 + 1
            if label and all(abs(x - other) >= half + its_half for other, its_half in taken):
                taken.append((x, half))
                yield TextLine(x, box.top - 13, label, self.theme.ink, _TINY_FONT, "middle")

    def _losses(self) -> _Shapes:
        losses, box, alarm = self.grid.annotations.losses, self.box, self.theme.alarm
        yield Fill([self._columns(loss.start, loss.end) for loss in losses], alarm, 0.25)
        edges = (self._columns(at, at) for loss in losses for at in (loss.start, loss.end))
        yield strokes(edges, alarm, dashed=True)
        half = text_width("events lost", _TINY_FONT) / 2
        middles = (self._x(loss.middle) for loss in losses)
        inside = (min(max(x, box.left + half), box.right - half) for x in middles)
        for x, label in spaced((Tick(x, "events lost") for x in inside), 4 * half):
            yield from self._tag(x, box.top + 9, label, alarm, _TINY_FONT)

    def _groups(self) -> _Shapes:
        """Yield the name of each sort of region, at its largest, and of the groups that fit."""
        groups, regions = self.grid.annotations.groups, self.grid.annotations.regions
        right, theme = self.box.right, self.theme
        if len(groups) < self.box.height / 5:
            edges = (self._y(edge) for group in groups for edge in (group.start, group.end))
            yield strokes((Box(right, y, 6, 0) for y in edges), theme.muted)
        largest = {each.label: each for each in sorted(regions, key=lambda each: each.length)}
        names = [Tick(self._y(r.middle), _short_name(r.label)) for r in reversed(largest.values())]
        names = spaced(names, 12)
        roundest_first = sorted(groups, key=lambda group: -math.gcd(int(group.label), 1 << 32))
        numbers = spaced((Tick(self._y(g.middle), f"group {g.label}") for g in roundest_first), 22)
        for tick in spaced([*names, *numbers], 12):
            colour = theme.ink if tick in names else theme.muted
            yield TextLine(right + 9, tick.position, tick.label, colour, _TINY_FONT)

    def _profile(self) -> _Shapes:
        """Yield a stacked bar for the total of each row of cells, and the longest bar's share."""
        box, profile, ink = self.box, self.grid.profile, self.theme.ink
        totals = np.abs(profile).sum(axis=0)
        if not totals.any():
            return
        by_ramp = np.maximum([-profile[0], profile[0]], 0) if self.row.signed else profile
        widths = by_ramp * (_GUTTER - 44) / totals.max()
        rights = box.right + 4 + np.cumsum(widths, axis=0)
        for ramp, (width, right) in enumerate(zip(widths, rights, strict=True)):
            bars = [
                self._rows(at, at + 1)._replace(left=right[at] - width[at], width=width[at])
                for at in np.flatnonzero(width).tolist()
            ]
            yield Fill(bars, hex_of(self.colours.table[ramp, LEVELS // 2]))
        if not self.row.signed:
            longest = int(totals.argmax())
            share = format_share(totals[longest] / totals.sum())
            yield TextLine(rights[-1, longest] + 3, self._y(longest + 0.5), share, ink, _TINY_FONT)
            if text := commonest_distance(self.row.y, profile):
                yield TextLine(box.right, box.bottom + 29, text, ink, _SMALL_FONT, "end")


def _short_name(region: str) -> str:
    """Return the name of a region, or only its last word if it would not fit in the gutter."""
    return shorten(region if len(region) <= 12 else region.rpartition(" ")[2], 12)
