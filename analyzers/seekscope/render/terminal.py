# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Drawing blocks on a terminal."""

import io
from collections.abc import Iterable, Iterator

import rich.console
import rich.table
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from seekscope.render.blocks import (
    Bar,
    Block,
    Cell,
    Facts,
    Inline,
    Listing,
    Paragraph,
    Section,
    ShellCommand,
    Span,
    Stack,
    Tone,
    inlines,
)
from seekscope.render.console import results

_STYLES: dict[Tone, str] = {
    "plain": "", "strong": "bold", "faint": "dim",
    "good": "green", "warning": "yellow", "bad": "red", "accent": "cyan",
}  # fmt: skip
_EIGHTHS = " ▏▎▍▌▋▊▉"
_HEIGHTS = "▁▂▃▄▅▆▇█"
_ASCII_BARS = str.maketrans(_EIGHTHS + _HEIGHTS, " ....###_.-=+*%#")
_INDENT = 2
_LABEL_COLUMNS = 16


def print_blocks(blocks: Iterable[Block | None]) -> None:
    """Print `blocks` on stdout, a blank line apart. None is skipped."""
    _print_on(results(), blocks)


def plain_text(blocks: Iterable[Block | None], columns: int) -> str:
    """Return `blocks` as text with no colour."""
    text = io.StringIO()
    _print_on(rich.console.Console(file=text, width=columns, color_system=None), blocks)
    return text.getvalue().removesuffix("\n")


def _print_on(console: rich.console.Console, blocks: Iterable[Block | None]) -> None:
    for index, block in enumerate(block for block in blocks if block is not None):
        if index:
            console.print()
        for line in Segment.split_lines(console.render(rich.console.Group(*_draw(block, 0)))):
            console.print(Segments([*_without_padding(line), Segment.line()]), crop=False)


def _without_padding(line: list[Segment]) -> list[Segment]:
    """Return `line` with no blanks at its end, which would be pasted along with it."""
    while line and not line[-1].text.strip():
        line.pop()
    return [*line[:-1], *(Segment(last.text.rstrip(), last.style) for last in line[-1:])]


def _draw(block: Block, indent: int) -> Iterator[rich.console.RenderableType]:
    if isinstance(block, Section):
        yield _indented(_text(block.title, "bold" if isinstance(block.title, str) else ""), indent)
        for index, part in enumerate(block.blocks):
            if index:
                yield ""
            yield from _draw(part, indent + _INDENT)
    elif isinstance(block, Stack):
        for part in block.blocks:
            yield from _draw(part, indent)
    elif isinstance(block, ShellCommand):
        # Bare segments, as rich would wrap anything else.
        line = Segment(" " * (indent + _INDENT) + block.text, Style(color="cyan"))
        yield Segments([line, Segment.line()])
    elif isinstance(block, Paragraph):
        yield _indented(_text(block.content), indent)
    else:
        yield _indented(_facts(block) if isinstance(block, Facts) else _listing(block), indent)


def _indented(part: rich.console.RenderableType, indent: int) -> rich.console.RenderableType:
    return Padding(part, (0, 0, 0, indent), expand=False) if indent else part


def _facts(facts: Facts) -> rich.table.Table:
    table = rich.table.Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True, min_width=_LABEL_COLUMNS)
    for _ in range(max(map(len, facts.rows), default=0) - 1):
        table.add_column(overflow="fold")
    for row in facts.rows:
        table.add_row(*map(_text, row))
    return table


def _listing(listing: Listing) -> rich.table.Table:
    table = rich.table.Table(box=None, pad_edge=False, header_style="dim")
    for index, heading in enumerate(listing.headings):
        if listing.holds_figures(index):
            table.add_column(Text(heading), justify="right", no_wrap=True)
        else:
            table.add_column(Text(heading), overflow="fold")
    for row in listing.rows:
        table.add_row(*map(_text, row))
    return table


def _text(cell: Cell, style: str = "") -> Text:
    return Text.assemble(*map(_styled, inlines(cell)), style=style)


def _styled(inline: Inline) -> tuple[str, str]:
    if isinstance(inline, Span):
        return inline.text, f"{'bold ' if inline.strong else ''}{_STYLES[inline.tone]}"
    if isinstance(inline, str):
        return inline, ""
    glyphs = _bar(inline) if isinstance(inline, Bar) else "".join(map(_height, inline.shares))
    return glyphs.translate(_ASCII_BARS) if results().options.ascii_only else glyphs, "cyan"


def _bar(bar: Bar) -> str:
    eighths = max(round(bar.share * bar.columns * 8), bar.share > 0)  # Any share above 0 shows.
    return ("█" * (eighths // 8) + _EIGHTHS[eighths % 8].strip()).ljust(bar.columns)


def _height(share: float | None) -> str:
    return " " if share is None else _HEIGHTS[round(min(max(share, 0), 1) * (len(_HEIGHTS) - 1))]
