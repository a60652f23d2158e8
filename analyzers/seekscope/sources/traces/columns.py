# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""--columns: a table that the user describes."""

from collections.abc import Sequence

from seekscope.base.errors import SeekscopeError
from seekscope.sources.traces.table import IGNORED, UNITS, Column, Table, header_word
from seekscope.sources.traces.text_format import TextFormat

EXAMPLE = "time:us,-,op,offset:bytes,size:bytes"

_NAME = "table with named columns"
_NEEDED = ("op", "offset", "size")


def user_formats(spec: str, head: Sequence[str]) -> list[TextFormat]:
    """The ways to read `head` by "ROLE:UNIT,..." in order, or by "ROLE=HEADING:UNIT,..."."""
    items = [_item(text.strip().lower()) for text in spec.split(",")]
    columns = [column for _, column in items]
    roles = [column.role for column in columns if column != IGNORED]
    if missing := [role for role in _NEEDED if role not in roles]:
        raise _refusal(f"names no {' and no '.join(missing)}")
    if twice := [role for role in UNITS if roles.count(role) > 1]:
        raise _refusal(f"names {twice[0]} twice")
    headings = {heading: column for heading, column in items if heading}
    if not headings:
        table = Table(_NAME, {}, order=columns, more_columns=True, any_header=True)
    elif len(headings) == len(items):
        table = Table(_NAME, headings, required=list(headings))
    else:
        raise _refusal("must give a heading of its own to every column, or to none")
    return list(table.formats(head))


def _item(text: str) -> tuple[str, Column]:
    name, _, unit = text.partition(":")
    role, _, heading = (part.strip() for part in name.partition("="))
    unit = unit.strip()
    if role in ("", IGNORED.role):
        return "", IGNORED
    if role not in UNITS:
        raise _refusal(f"has {role!r}, which is not one of {', '.join(UNITS)} or -")
    if UNITS[role] and unit not in UNITS[role]:
        raise _refusal(f"must give {role} one of the units {', '.join(UNITS[role])}")
    return header_word(heading), Column(role, unit)


def _refusal(problem: str) -> SeekscopeError:
    return SeekscopeError(f"--columns {problem}", f"Write it like {EXAMPLE}.")
