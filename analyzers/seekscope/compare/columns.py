# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Columns of numbers, as ministat reads them: one run a line, and # starts a comment."""

import csv
import re

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.limits import LARGEST
from seekscope.compare.comparison import Sample

_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_LIKE_A_NUMBER = re.compile(r"\W*(\d|nan$|inf(inity)?$)", re.IGNORECASE)


def read_columns(text: str, name: str, column: str | None, delimiter: str | None) -> Sample:
    """Return the values in `column`: a number from 1, or a heading. Skip text above the data."""
    values: list[float] = []
    warnings = []
    index = _column_index(column)
    heading = (column or "").casefold() if index is None else None
    for number, line in enumerate(text.splitlines(), start=1):
        fields = _split(line.partition("#")[0], delimiter)
        if not any(fields):
            continue
        if index is None:
            headings = [field.casefold() for field in fields]
            index = headings.index(heading) if heading in headings else None
            continue
        field = fields[index].replace("\N{MINUS SIGN}", "-") if index < len(fields) else ""
        if _NUMBER.fullmatch(field) and abs(float(field)) <= LARGEST:
            if not values and column is None and any(fields[1:]):
                warnings.append(
                    f"{name} has several columns, and the first was read; see --column."
                )
            values.append(float(field))
        elif values or heading is not None or _LIKE_A_NUMBER.match(field):
            raise _not_a_number(f"{name}, line {number}", field, index)
        elif any(_NUMBER.fullmatch(other) for other in fields):
            warnings.append(f"{name}, line {number}, was taken for a heading.")
    if index is None:
        raise SeekscopeError(
            f"{name} has no heading {printable(column or '')}",
            "Check its spelling, and that --delimiter is what separates the columns.",
        )
    if not values:
        raise SeekscopeError(
            f"{name} has no numbers in column {printable(column or '1')}",
            "Give bench results, captures, `time` output, hyperfine's JSON or a number a line; "
            "--column and --delimiter pick from a table.",
        )
    return Sample(name, {"value": values}, warnings=warnings)


def _column_index(column: str | None) -> int | None:
    """Return the index from 0 of a numbered `column`, or None if it names a heading."""
    if column is None:
        return 0
    if not re.fullmatch(r"-?[0-9]{1,9}", column):
        return None
    if int(column) < 1:
        raise SeekscopeError(f"there is no column {column}", "Columns count from 1.")
    return int(column) - 1


def _split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return [field.strip('"') for field in re.split(r"[ \t]+", line.strip())]
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise SeekscopeError(f"{delimiter!r} is not a delimiter", "Give one character, such as ,")
    try:
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        row = [line]
    return [field.strip() for field in row]


def _not_a_number(place: str, field: str, index: int) -> SeekscopeError:
    if not field:
        return SeekscopeError(f"{place}: column {index + 1} is empty", "Fill it or drop the line.")
    remedy = "Correct it, or start the line with # to leave it out."
    if mark := re.search("[,;|]", field):
        remedy = f"If '{mark[0]}' separates columns, pass --delimiter '{mark[0]}'; "
        remedy += "otherwise write numbers like 1234.5."
    return SeekscopeError(f"{place}: '{printable(field[:40])}' is not a usable number", remedy)
