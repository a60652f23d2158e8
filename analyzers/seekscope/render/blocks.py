# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The building blocks of terminal output, so that every section and command looks the same."""

from collections.abc import Iterable, Sequence

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.segment import Segment
from rich.style import Style
from rich.table import Table
from rich.text import Text

_EIGHTHS = " ▏▎▍▌▋▊▉"


def section(title: str | Text | None, *parts: RenderableType | None) -> RenderableType:
    """A heading with its parts indented below it, a blank line apart."""
    shown = [part for part in parts if part is not None]
    body = [
        Padding(part, (1 if index else 0, 0, 0, 2), expand=False)
        for index, part in enumerate(shown)
    ]
    heading = Text(title, style="bold") if isinstance(title, str) else title
    return Group(*body) if heading is None else Group(heading, *body)


def facts(rows: Iterable[tuple[str, str | Text]]) -> Table:
    """Labels on the left, and values that wrap on the right."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True, min_width=16)
    table.add_column(overflow="fold")
    for label, value in rows:
        table.add_row(Text(label), Text.assemble(value))
    return table


def listing(headers: Sequence[str], rows: Iterable[Sequence[str | Text]], left: int = 0) -> Table:
    """A table of figures, in which column number `left` holds names and may wrap.

    A column with no header, as of bars, is on the left too.
    """
    table = Table(box=None, pad_edge=False, header_style="dim")
    for index, header in enumerate(headers):
        if index == left or not header:
            table.add_column(Text(header), overflow="fold")
        else:
            table.add_column(Text(header), justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*(Text.assemble(cell) for cell in row))
    return table


def bar(share: float, width: int = 20) -> Text:
    """A bar that fills `share` of `width` columns."""
    whole, part = divmod(max(round(share * width * 8), share > 0), 8)
    return Text(("█" * whole + _EIGHTHS[part].strip()).ljust(width), style="cyan")


class Pasteable:
    """A shell command on one line, however long: a wrapped one would not paste.

    Keep it out of tables and `section`, which crop, and print it with `crop=False`.
    """

    def __init__(self, command: str) -> None:
        self._command = command

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Segment(f"    {self._command}", Style(color="cyan"))
        yield Segment.line()
