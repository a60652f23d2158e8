# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Drawing blocks as Markdown, in which users' text stays text."""

import re
from collections.abc import Sequence

from seekscope.render.blocks import Cell, Facts, Inline, Listing, Span, inlines

# Also @ and #, which would notify a person or link an issue. An _ inside a word is harmless.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&@#$]|(?<![^\W_])_|_(?![^\W_])")


def markdown_text(cell: Cell) -> str:
    """Return the text of `cell`, escaped. Bars are left out."""
    return "".join(map(_inline, inlines(cell)))


def markdown_lines(block: Facts | Listing) -> list[str]:
    """Return facts as a list, and a listing as a table."""
    if isinstance(block, Facts):
        return [f"- {': '.join(map(markdown_text, row))}" for row in block.rows]
    rule = (
        "--:" if block.holds_figures(column) else "---" for column in range(len(block.headings))
    )
    return [_row(block.headings), f"|{'|'.join(rule)}|", *map(_row, block.rows)]


def markdown_code(lines: Sequence[str], language: str) -> list[str]:
    """Return `lines` as a block of code, with a fence that none of them can close."""
    longest = max((len(run) for line in lines for run in re.findall("`+", line)), default=0)
    fence = "`" * max(3, longest + 1)
    return [fence + language, *lines, fence]


def _row(cells: Sequence[Cell]) -> str:
    return f"| {' | '.join(map(markdown_text, cells))} |"


def _inline(inline: Inline) -> str:
    if isinstance(inline, Span):
        return f"**{_inline(inline.text)}**" if inline.strong else _inline(inline.text)
    if isinstance(inline, str):
        return _SPECIAL.sub(lambda match: f"&#{ord(match[0])};", inline)
    return ""
