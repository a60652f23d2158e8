# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The terminal report's sections as plain blocks for a template, so that each is written once."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from seekscope.heatmap.draw.labels import shorten

_MOST_ROWS = 200
_MOST_LETTERS = 2000
_EIGHTHS = " ▏▎▍▌▋▊▉█"


@dataclass(frozen=True)
class Cell:
    """Text, or a bar that fills `share` of its room."""

    text: str
    figure: bool = False
    share: float | None = None


@dataclass(frozen=True)
class Block:
    """A paragraph, preformatted text, labelled facts or a table with headers."""

    form: Literal["text", "preformatted", "facts", "table"]
    text: str = ""
    headers: list[Cell] = field(default_factory=list)
    rows: list[list[Cell]] = field(default_factory=list)


def blocks_of(part: RenderableType) -> Iterator[Block]:
    """Take apart what views.blocks put together. A section's first block is its title."""
    if isinstance(part, Group):
        for member in part.renderables:
            yield from blocks_of(member)
    elif isinstance(part, Padding):
        yield from blocks_of(part.renderable)
    elif isinstance(part, Table):
        yield _table(part)
    elif text := _plain(part):
        yield Block("text" if isinstance(part, Text | str) else "preformatted", text)


def _plain(part: RenderableType) -> str:
    if not isinstance(part, Text | str):
        output = io.StringIO()
        Console(file=output, color_system=None, markup=False, width=80).print(part, crop=False)
        part = output.getvalue().rstrip()
    return shorten(str(part), _MOST_LETTERS)


def _cell(part: RenderableType, *, figure: bool) -> Cell:
    text = _plain(part)
    if isinstance(part, Text) and text and not text.strip(_EIGHTHS):
        return Cell("", share=sum(map(_EIGHTHS.index, text)) / (8 * len(text)))
    return Cell(text, figure)


def _table(table: Table) -> Block:
    columns = [
        [_cell(cell, figure=column.justify == "right") for cell in (column.header, *column.cells)]
        for column in table.columns
    ]
    headers, *rows = map(list, zip(*columns, strict=True))
    return Block("table" if table.show_header else "facts", "", headers, rows[:_MOST_ROWS])
