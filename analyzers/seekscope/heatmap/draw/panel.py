# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One grid on a canvas, with its axes and all that is marked on it."""

import math
from dataclasses import dataclass

import numpy as np

from seekscope.base.units import format_share
from seekscope.heatmap.annotations import Stretch
from seekscope.heatmap.draw.canvas import Box, Canvas, Segment, text_width
from seekscope.heatmap.draw.colours import Colouring, Theme
from seekscope.heatmap.draw.labels import Tick, commonest, fold_label, shorten, spaced, ticks
from seekscope.heatmap.grids import Grid, Row
from seekscope.heatmap.plot import CYCLE

GUTTER = 84  # On the right of each grid, for its profile or its groups.
SMALL = 10.5
_TINY = 9.5


def y_ticks(row: Row, height: float) -> list[Tick]:
    """The ticks of a row's y axis, if it is drawn `height` high."""
    return ticks(row.y, height / (13 if row.y.quantity == "category" else 22))


def _brief(label: str) -> str:
    return shorten(label if len(label) <= 12 else label.rpartition(" ")[2], 12)


@dataclass(frozen=True)
class Panel:
    """Draws `grid` in `box`."""

    canvas: Canvas
    theme: Theme
    box: Box
    row: Row
    grid: Grid
    colouring: Colouring
    signed: bool

    def draw(self, *, first: bool) -> None:
        """Draw it all. The `first` panel of a row also labels the y axis."""
        self.canvas.boxes([self.box], self.theme.panel)
        self._y_axis(labelled=first)
        self._x_axis()
        self._regions()
        self.canvas.image(self.box, self.colouring.pixels(self.grid.counts))
        self._folds()
        if self.row.plot.layers == CYCLE:
            self._key()
        else:
            self._phases()
        self._losses()
        if self.row.y.quantity == "address":
            self._groups()
        else:
            self._profile()

    def _x(self, position: float) -> float:
        return self.box.left + self.box.width * position / self.row.x.bins

    def _y(self, position: float) -> float:
        return self.box.bottom - self.box.height * position / self.row.y.bins

    def _across(self, position: float) -> Segment:
        return (self.box.left, self._y(position)), (self.box.right, self._y(position))

    def _down(self, position: float, above: float = 0) -> Segment:
        return (self._x(position), self.box.top - above), (self._x(position), self.box.bottom)

    def _band(self, start: float, end: float) -> Box:
        top = self._y(end)
        return Box(self.box.left, top, self.box.width, self._y(start) - top)

    def _y_axis(self, *, labelled: bool) -> None:
        found = y_ticks(self.row, self.box.height)
        self.canvas.lines([self._across(tick.position) for tick in found], self.theme.rule, 0.5)
        for position, label in found if labelled else ():
            x, y = self.box.left - 7, self._y(position)
            self.canvas.text(x, y, label, self.theme.muted, SMALL, "right")

    def _x_axis(self) -> None:
        box, muted = self.box, self.theme.muted
        found = [(self._x(at), label) for at, label in ticks(self.row.x, box.width / 62)]
        stubs = [((x, box.bottom), (x, box.bottom + 4)) for x, _ in found]
        self.canvas.lines([self._across(0), *stubs], muted)
        for x, label in found:
            self.canvas.text(x, box.bottom + 13, label, muted, SMALL, "center")

    def _folds(self) -> None:
        x, y, theme = self.row.x, self.row.y, self.theme
        gaps = [self._band(fold, fold + 1) for fold in y.folds] + [
            Box(self._x(fold), self.box.top, self.box.width / x.bins, self.box.height)
            for fold in x.folds
        ]
        self.canvas.boxes(gaps, theme.paper)
        lines = [self._across(fold + 0.5) for fold in y.folds]
        lines += [self._down(fold + 0.5) for fold in x.folds]
        self.canvas.lines(lines, theme.muted, 0.6, dashed=True)
        labels = (Tick(self._y(fold + 0.5), fold_label(y, fold)) for fold in y.folds)
        for place, label in spaced(labels, 26):
            self._tag(self.box.right - text_width(label, 8) / 2, place, label, theme.muted, 8)

    def _phases(self) -> None:
        marks = self.grid.annotations.marks
        self.canvas.lines([self._down(mark.start, 15) for mark in marks], self.theme.ink, 0.6)
        for mark in marks:
            left = self._x(mark.start) + 4
            letters = int((self._x(mark.end) - left) / text_width("x", _TINY))
            if letters >= min(len(mark.label), 6):
                label = shorten(mark.label, letters)
                self.canvas.text(left, self.box.top - 9, label, self.theme.ink, _TINY)

    def _key(self) -> None:
        """A strip of the colour of each column, under as many of their names as fit."""
        box = self.box
        strip = self.colouring.pixels(self.grid.counts.sum(axis=1, keepdims=True))
        self.canvas.image(box._replace(top=box.top - 5, height=4), strip)
        taken: list[tuple[float, float]] = []
        for mark in sorted(self.grid.annotations.marks, key=lambda mark: mark.start - mark.end):
            label = shorten(mark.label, 16)
            middle, half = self._x((mark.start + mark.end) / 2), text_width(label, _TINY) / 2 + 1
            if label and all(abs(middle - other) >= half + room for other, room in taken):
                taken.append((middle, half))
                self.canvas.text(middle, box.top - 13, label, self.theme.ink, _TINY, "center")

    def _losses(self) -> None:
        losses, box, theme = self.grid.annotations.losses, self.box, self.theme
        spans = [(self._x(loss.start), self._x(loss.end)) for loss in losses]
        bands = [box._replace(left=left, width=right - left) for left, right in spans]
        self.canvas.boxes(bands, theme.alarm, 0.25)
        edges = [self._down(edge) for loss in losses for edge in (loss.start, loss.end)]
        self.canvas.lines(edges, theme.alarm, dashed=True)
        half = text_width("events lost", _TINY) / 2
        middles = (self._x((loss.start + loss.end) / 2) for loss in losses)
        places = (min(max(x, box.left + half), box.right - half) for x in middles)
        for x, label in spaced((Tick(x, "events lost") for x in places), 4 * half):
            self._tag(x, box.top + 9, label, theme.alarm, _TINY)

    def _tag(self, x: float, y: float, label: str, colour: str, size: float) -> None:
        """Text that stays legible on top of cells."""
        width = text_width(label, size)
        self.canvas.boxes(
            [Box(x - width / 2, y - size * 0.7, width, size * 1.4)], self.theme.paper, 0.85
        )
        self.canvas.text(x, y, label, colour, size, "center")

    def _middle(self, stretch: Stretch) -> float:
        return self._y((stretch.start + stretch.end) / 2)

    def _regions(self) -> None:
        bands = [self._band(region.start, region.end) for region in self.grid.annotations.regions]
        self.canvas.boxes(bands, self.theme.muted, 0.12)
        tabs = [band._replace(left=self.box.right, width=3) for band in bands]
        self.canvas.boxes(tabs, self.theme.muted)

    def _groups(self) -> None:
        groups, regions = self.grid.annotations.groups, self.grid.annotations.regions
        right, theme = self.box.right, self.theme
        if len(groups) < self.box.height / 5:
            edges = [self._y(edge) for group in groups for edge in (group.start, group.end)]
            self.canvas.lines([((right, y), (right + 6, y)) for y in edges], theme.muted, 0.5)
        # Name each sort of region once, at its largest, and then the groups that have room.
        largest = {
            r.label: r for r in sorted(regions, key=lambda region: region.end - region.start)
        }
        names = [Tick(self._middle(r), _brief(r.label)) for r in reversed(largest.values())]
        names = spaced(names, 12)
        roundest = sorted(groups, key=lambda group: -math.gcd(int(group.label), 1 << 32))
        numbers = spaced((Tick(self._middle(g), f"group {g.label}") for g in roundest), 22)
        for tick in spaced([*names, *numbers], 12):
            colour = theme.ink if tick in names else theme.muted
            self.canvas.text(right + 9, tick.position, tick.label, colour, _TINY)

    def _profile(self) -> None:
        profile, left = self.grid.profile, self.box.right + 4
        sizes = np.abs(profile).sum(axis=0)
        if not sizes.any():
            return
        scale = (GUTTER - 44) / sizes.max()
        layers = np.maximum([-profile[0], profile[0]], 0) if self.signed else profile
        starts = left + (np.cumsum(layers, axis=0) - layers) * scale
        for ramp, layer in enumerate(layers):
            bars = [
                self._band(at, at + 1)._replace(left=starts[ramp, at], width=layer[at] * scale)
                for at in np.flatnonzero(layer).tolist()
            ]
            self.canvas.boxes(bars, self.colouring.solid(ramp))
        if self.signed:
            return
        top = int(sizes.argmax())
        share = format_share(sizes[top] / sizes.sum())
        self.canvas.text(
            left + sizes[top] * scale + 3, self._y(top + 0.5), share, self.theme.ink, _TINY
        )
        if text := commonest(self.row.y, self.grid):
            self.canvas.text(
                self.box.right, self.box.bottom + 29, text, self.theme.ink, SMALL, "right"
            )
