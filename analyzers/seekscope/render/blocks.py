# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Neutral blocks: what a report says, with no markup. Each renderer draws them in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

# What a piece of text means to the reader. A renderer picks its colour or weight.
Tone = Literal["plain", "strong", "faint", "good", "warning", "bad", "accent"]


@dataclass(frozen=True)
class Span:
    """Text with a tone. A `strong` span is emphasised as well."""

    text: str
    tone: Tone
    strong: bool = False


@dataclass(frozen=True)
class Bar:
    """A bar that is filled to `share`, from 0 to 1. A terminal gives it `columns`."""

    share: float
    columns: int = 20


@dataclass(frozen=True)
class Sparkline:
    """A row of small bars, each from 0 to 1, or None for a gap."""

    shares: Sequence[float | None]


Inline = str | Span | Bar | Sparkline
Cell = Inline | tuple[Inline, ...]


@dataclass(frozen=True)
class Paragraph:
    """Running text."""

    content: Cell


@dataclass(frozen=True)
class ShellCommand:
    """A command to paste, which is never wrapped or cropped."""

    text: str


@dataclass(frozen=True)
class Facts:
    """Rows of a label and its values."""

    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Listing:
    """A table. Column `names` holds text, a column with no heading holds bars, the rest figures."""

    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    names: int = 0

    def holds_figures(self, column: int) -> bool:
        """Return whether `column` is aligned to the right."""
        return column != self.names and bool(self.headings[column])


@dataclass(frozen=True)
class Stack:
    """Blocks that belong together, with no space between them."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Section:
    """A heading and its blocks. None stands for a block with nothing to show."""

    title: Cell
    parts: Sequence["Block | None"]

    @property
    def blocks(self) -> list["Block"]:
        """The parts that there are."""
        return [part for part in self.parts if part is not None]


Block = Paragraph | ShellCommand | Facts | Listing | Stack | Section


def inlines(cell: Cell) -> tuple[Inline, ...]:
    """Return the pieces of `cell`."""
    return cell if isinstance(cell, tuple) else (cell,)


def listing_if_any(headings: Sequence[str], rows: Sequence[Sequence[Cell]]) -> Listing | None:
    """Return a table of `rows`, or None if there are none."""
    return Listing(headings, rows) if rows else None
