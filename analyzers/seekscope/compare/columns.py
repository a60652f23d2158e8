# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Columns of numbers, as ministat reads them: one run a line, and # starts a comment."""

import csv
import re
from collections.abc import Sequence

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.limits import LARGEST
from seekscope.compare.comparison import Sample

_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_LIKE_A_NUMBER = re.compile(r"\W*(\d|nan$|inf(inity)?$)", re.IGNORECASE)
_SECONDS = {"ns": 1e-9, "ms": 1e-3, "msec": 1e-3, "min": 60, "h": 3600}
_SECONDS |= dict.fromkeys(("us", "usec", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s"), 1e-6)
_SECONDS |= dict.fromkeys(("s", "sec", "secs", "seconds"), 1)
_DIGITS = 15  # Of a second, so that 950 ms is 0.95.
_UNIT = re.compile("|".join([*_SECONDS, "(?:[kKMGT]i?)?B(?:/s)?"]))
_VALUE = re.compile(rf"(?P<number>[-+0-9.eE]+)\s*(?P<unit>{_UNIT.pattern})?")


def read_columns(text: str, name: str, column: str | None, delimiter: str | None) -> Sample:
    """Return the values in `column`: a number from 1, or a heading. Skip text above the data."""
    lines = [line.partition("#")[0] for line in text.splitlines()]
    if delimiter is None and column is not None:
        delimiter = _find_delimiter(lines, column)
    values: list[tuple[float, str | None]] = []
    warnings = []
    index = column_index(column)
    heading = (column or "").casefold() if index is None else None
    for number, line in enumerate(lines, start=1):
        fields = _split(line, delimiter)
        if not any(fields):
            continue
        if index is None:
            headings = [field.casefold() for field in fields]
            index = headings.index(heading) if heading in headings else None
            continue
        field, after = fields[index] if index < len(fields) else "", fields[index + 1 :]
        if after and _UNIT.fullmatch(after[0]):
            field, after = f"{field} {after[0]}", after[1:]
        if value := _value(field, delimiter):
            if not values and column is None and any(after):
                warnings.append(
                    f"{name} has several columns, and the first was read; see --column."
                )
            values.append(value)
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
            "Give bench results, captures, traces, the output of `time` or of Go's benchmarks, "
            "hyperfine's JSON or a number a line; --column picks from a table.",
        )
    units = list(dict.fromkeys(unit for _, unit in values))
    unit, factors = (units[0], None) if len(units) == 1 else ("s", _as_seconds(units, name))
    numbers = [
        round(number * factors[own], _DIGITS) if factors else number for number, own in values
    ]
    return Sample(name, {"value": numbers}, warnings=warnings, unit=unit)


def share_one_unit(samples: Sequence[Sample]) -> None:
    """Turn the values of `samples` into seconds, if they are in different units."""
    with_units = [sample for sample in samples if sample.unit]
    units = list(dict.fromkeys(sample.unit for sample in with_units))
    if len(units) < 2:
        return
    factors = _as_seconds(units, " with ".join(sample.name for sample in with_units))
    for sample in with_units:
        factor, sample.unit = factors[sample.unit], "s"
        sample.metrics = {
            key: [round(factor * n, _DIGITS) for n in runs] for key, runs in sample.metrics.items()
        }


def _as_seconds(units: Sequence[str | None], name: str) -> dict[str | None, float]:
    """Return how many seconds each of `units` is."""
    if not all(unit in _SECONDS for unit in units):
        mixed = " and ".join(unit or "bare numbers" for unit in units)
        raise SeekscopeError(f"{name} mixes {mixed}", "Give all the values in one unit.")
    return {unit: _SECONDS[unit] for unit in units if unit}


def _value(field: str, delimiter: str | None) -> tuple[float, str | None] | None:
    """Return the number in `field` and its unit, or None if it holds no usable number."""
    field = field.replace("\N{MINUS SIGN}", "-")
    # Spreadsheets separate columns with semicolons where the comma is the decimal mark.
    match = _VALUE.fullmatch(field.replace(",", ".") if delimiter == ";" else field)
    if match and _NUMBER.fullmatch(match["number"]) and abs(float(match["number"])) <= LARGEST:
        return float(match["number"]), match["unit"]
    return None


def _find_delimiter(lines: Sequence[str], column: str) -> str | None:
    """Return what separates the columns of a table that has `column`, or None for blanks."""
    index, rows = column_index(column), [line for line in lines if line.strip()]
    for delimiter in ("\t", ";", "|", None, ",") if index is None else (None, ";", "|", ","):
        if index is None:
            fields = (
                field
                for row in rows
                if delimiter is None or delimiter in row
                for field in _split(row, delimiter)
            )
            fits = column.casefold() in map(str.casefold, fields)
        else:
            last = _split(rows[-1], delimiter) if rows else []
            fits = index < len(last) and _value(last[index], delimiter) is not None
            # With no heading, the first column of "1,5" may be 1 or 1.5.
            if delimiter and index == 0:
                fits = fits and len(last) > 1 and (delimiter != "," or _is_heading(rows[0]))
        if fits:
            return delimiter
    return None


def _is_heading(line: str) -> bool:
    return "," in line and not any(map(str.isdigit, line))


def column_index(column: str | None) -> int | None:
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
        remedy = (
            f"If '{mark[0]}' separates columns, pass --delimiter '{mark[0]}' or --column HEADING; "
        )
        remedy += "otherwise write numbers like 1234.5."
    return SeekscopeError(f"{place}: '{printable(field[:40])}' is not a usable number", remedy)
