# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading a trace that is a table of requests, with any separator, with or without a header."""

import dataclasses
import functools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.units import SECTOR
from seekscope.capture.notices import COARSE_CLOCK, NO_TIMES
from seekscope.sources.traces.events import Step
from seekscope.sources.traces.fields import (
    DAY,
    TIME_OF_DAY,
    TIME_UNITS,
    as_sectors,
    integers,
    is_ambiguous,
    nanoseconds,
)
from seekscope.sources.traces.formats import TextFormat

SIZE_UNITS = {"bytes": 1, "sectors": SECTOR, "kib": 1024, "4k": 4096}
COLUMNS_EXAMPLE = "time:us,-,op,offset:bytes,size:bytes"
# The roles of columns, with the units that each takes.
UNITS: dict[str, Collection[str]] = {
    "time": [*TIME_UNITS, TIME_OF_DAY], "end": [*TIME_UNITS, TIME_OF_DAY], "latency": TIME_UNITS,
    "offset": SIZE_UNITS, "size": SIZE_UNITS,
    "op": (), "disk": (), "host": (), "pid": (), "comm": (),
}  # fmt: skip

# "printed" is when a tool printed the row: soon after the end, and only to the millisecond.
_TIMES = frozenset({"time", "end", "printed"})
# The fields that may have spaces of their own in a table that spaces separate.
_WITH_SPACES = {"comm": r"\S(?:.*?\S)??", "date": r"[0-9]{4}(?:\s+\S+){3}"}
_SEPARATORS = (",", ";", "\t", "|", " ")
_NOT_IN_WORDS = r"[^0-9a-z\u00c0-\ufefe]"
_MAX_HEADERS = 16
_MAX_ROW_CHARACTERS = 2000
_NUMBER = re.compile(r"[\W\d]+")
_USER_FORMAT = "table with named columns"
_REQUIRED_ROLES = ("op", "offset", "size")


class Column(NamedTuple):
    """What a column holds. The unit of "op" may be the value that means a read."""

    role: str
    unit: str = ""


IGNORED = Column("-")


def header_word(text: str) -> str:
    """Return a heading's letters and digits in lower case: "latms" for "LAT(ms)"."""
    return re.sub(_NOT_IN_WORDS, "", text.lower())


@dataclasses.dataclass(frozen=True)
class TableFormat:
    """A kind of table, known by its header or by the order of its columns."""

    name: str
    headings: Mapping[str, Column]  # By `header_word`.
    required: Sequence[str] = ()  # The headings that a header must have.
    order: Sequence[Column] = ()  # The columns of a file with no header.
    more_columns: bool = False  # Other columns may follow those of `order`.
    any_header: bool = False  # Use `order` even if the file has an unknown header.

    def formats(self, head: Sequence[str]) -> Iterator[TextFormat]:
        """Yield a way to read the table for each separator that `head` may be using."""
        for separator in _SEPARATORS:
            split = [_header_words(line, separator) for line in head if separator in line]
            headers = [words for words in split if not any(map(str.isdigit, words))]
            known = [words for words in headers if {*self.required} <= {*words}]
            if known and self.required:
                layouts = {"".join(words): self._columns(words) for words in known[:_MAX_HEADERS]}
                yield self._format(layouts, separator)
                continue
            positional = self.any_header or not self._has_other_header(headers, separator)
            if split and self.order and positional and self._has_matching_row(head, separator):
                yield self._format({"": self.order}, separator)

    def _has_matching_row(self, head: Sequence[str], separator: str) -> bool:
        """Return whether any line fits `order`. This is much quicker than parsing them all."""
        row = re.compile(_row_pattern(self.order, separator, more=self.more_columns))
        matches = (row.match(line) for line in head if len(line) < _MAX_ROW_CHARACTERS)
        return any(
            match and _NUMBER.fullmatch(match["offset"] + match["size"]) for match in matches
        )

    def _columns(self, header: Sequence[str]) -> list[Column]:
        return [self.headings.get(word, IGNORED) for word in header]

    def _has_other_header(self, headers: Sequence[Sequence[str]], separator: str) -> bool:
        """Return whether a header as wide as a row names other columns than those of `order`."""
        spare = [len(words) - len(self.order) for words in headers if separator != " "]
        return any(count == 0 or (count > 0 and self.more_columns) for count in spare)

    def _format(self, layouts: Mapping[str, Sequence[Column]], separator: str) -> TextFormat:
        clocks = [[each for each in columns if each.role in _TIMES] for columns in layouts.values()]
        timed = all(clocks)  # If only some runs have times, the order of the lines is all there is.
        reader = _TableReader(layouts, separator, more=self.more_columns, timed=timed)
        if not timed:
            return TextFormat(self.name, reader.parse, [NO_TIMES])
        times = [column for columns in clocks for column in columns]
        return TextFormat(
            self.name,
            reader.parse,
            [COARSE_CLOCK] if any(column.role == "printed" for column in times) else [],
            times_of_day=all(column.unit == TIME_OF_DAY for column in times),
        )


class _TableReader:
    """Parses each line by the last header above it, as the columns may change within a file."""

    def __init__(
        self, layouts: Mapping[str, Sequence[Column]], separator: str, *, more: bool, timed: bool
    ) -> None:
        self._timed = timed
        self._parsers = {
            header: functools.partial(
                _parse_rows,
                _row_pattern(columns, separator, more=more),
                {column.role: column.unit for column in reversed(columns)},  # The first wins.
                separator,
            )
            for header, columns in layouts.items()
        }
        self._header = next(iter(layouts))

    def parse(self, lines: pl.Series) -> pl.DataFrame:
        """Return a row for each line."""
        line = pl.col("line")
        may_be_header = ~line.str.contains(r"(?-u)\b\d+\b") & line.str.contains(r"\pL")
        without_numbers = pl.when(may_be_header).then(line)
        letters = without_numbers.str.to_lowercase().str.replace_all(_NOT_IN_WORDS, "")
        rows = lines.to_frame("line").with_row_index()
        rows = rows.with_columns(header=pl.when(letters.is_in(list(self._parsers))).then(letters))
        rows = rows.with_columns(under=pl.col("header").forward_fill().fill_null(self._header))
        self._header = rows["under"][-1]
        parts = [
            self._parsers[header](run["line"]).hstack(run.select("index", "header"))
            for (header,), run in rows.partition_by("under", as_dict=True).items()
        ]
        step = pl.when(pl.col("header").is_null()).then("step").otherwise(Step.OTHER.value)
        rows = pl.concat(parts, how="diagonal").sort("index").with_columns(step=step)
        return rows if self._timed else rows.drop("time", strict=False)


def _header_words(line: str, separator: str) -> list[str]:
    words = line.lstrip("# ").split(None if separator == " " else separator)
    while words and not header_word(words[-1]):
        words.pop()
    return [header_word(word) for word in words]


def _row_pattern(columns: Sequence[Column], separator: str, *, more: bool) -> str:
    """Return a regex for one row, with a named group for the first column of each role."""
    spaced = separator == " "
    between = r"\s+" if spaced else f"[{separator}]"
    fields, seen = [], {IGNORED.role}
    for role, _ in columns:
        field = rf' *"(?:[^"]|"")*" *|[^{separator}]*'
        if spaced:
            field = _WITH_SPACES.get(role, r"\S+")
        fields.append(f"(?:{field})" if role in seen else f"(?P<{role}>{field})")
        seen.add(role)
    # Spreadsheets pad rows with empty fields. Repeating \s+ would backtrack without end.
    padding = "" if spaced else f'(?:{between}(?:"")?)*'
    rest = f"(?:{between}.*)?" if more else padding
    return f"^{between.join(fields)}{rest}$"


def _parse_rows(
    pattern: str, units: Mapping[str, str], separator: str, lines: pl.Series
) -> pl.DataFrame:
    """Return `lines` as the columns of `PARSED`. `units` has the unit of each role."""
    fields = lines.str.extract_groups(pattern).struct.unnest()
    fields = fields.select(pl.all().str.strip_chars().str.strip_chars('"'))
    times = {
        role: nanoseconds(fields[role], units[role])
        for role in (*_TIMES, "latency")
        if role in units
    }
    if "printed" in times:
        times["time"] = times["printed"]
    elif "time" not in times and "end" in times:
        times["time"] = times["end"] - (times["latency"].fill_null(0) if "latency" in times else 0)
    elif "latency" not in times and "end" in times:
        taken = times["end"] - times["time"]
        times["latency"] = taken % DAY if units["end"] == TIME_OF_DAY else taken
    offset, size = (
        pl.lit(integers(fields[role])).cast(pl.Int128) * SIZE_UNITS[units[role]]
        for role in ("offset", "size")
    )
    # A row with one junk field is still a row. Prose that happens to have as many fields is not.
    has_op = pl.lit(bool(units["op"])) | pl.col("op").str.contains(r"^[A-Za-z]{1,8}$")
    has_time = pl.lit(times["time"].is_not_null() if "time" in times else True)
    good_fields = pl.sum_horizontal(offset.is_not_null(), size.is_not_null(), has_op, has_time)
    ambiguous = [
        pl.when(is_ambiguous(pl.col(role), units[role], separator)).then(role)
        for role in fields.columns
        if UNITS.get(role) or role == "pid"
    ]
    sector, sectors = as_sectors(offset, size)
    rows = fields.with_columns(
        **times,
        step=pl.when(good_fields >= 3).then(Step.ISSUE.value),
        ambiguous=pl.coalesce(ambiguous),
        sector=sector,
        sectors=sectors,
    )
    return rows.with_columns(**_other_columns(fields, units))


def _other_columns(fields: pl.DataFrame, units: Mapping[str, str]) -> dict[str, pl.Expr]:
    columns = {}
    if units["op"]:
        is_read = pl.col("op").str.to_lowercase() == units["op"]
        columns["op"] = pl.when(is_read).then(pl.lit("read")).otherwise(pl.lit("write"))
    if "pid" in units:
        columns["pid"] = pl.lit(integers(fields["pid"]))
    if "after_loss" in units:
        columns["after_loss"] = pl.col("after_loss").str.to_lowercase() == "true"
    if {"major", "minor"} <= units.keys() and "disk" not in units:
        columns["disk"] = pl.concat_str("major", "minor", separator=",")
    if "host" in units:
        names = [role for role in ("host", "disk") if role in units]
        columns["disk"] = pl.concat_str(names, separator=":").str.strip_prefix(":")
    return columns


def user_formats(spec: str, head: Sequence[str]) -> list[TextFormat]:
    """Return the formats that may fit `head`, given the --columns option `spec`.

    `spec` is "ROLE:UNIT,..." in the order of the columns, or "ROLE=HEADING:UNIT,...".
    """
    items = [_parse_column(text.strip().lower()) for text in spec.split(",")]
    columns = [column for _, column in items]
    roles = [column.role for column in columns if column != IGNORED]
    if missing := [role for role in _REQUIRED_ROLES if role not in roles]:
        raise _columns_error(f"names no {' and no '.join(missing)}")
    if twice := [role for role in UNITS if roles.count(role) > 1]:
        raise _columns_error(f"names {twice[0]} twice")
    headings = {heading: column for heading, column in items if heading}
    if not headings:
        table = TableFormat(_USER_FORMAT, {}, order=columns, more_columns=True, any_header=True)
    elif len(headings) == len(items):
        table = TableFormat(_USER_FORMAT, headings, required=list(headings))
    else:
        raise _columns_error("must give a heading of its own to every column, or to none")
    return list(table.formats(head))


def _parse_column(text: str) -> tuple[str, Column]:
    """Return the heading, or "", and the column that one item of --columns describes."""
    name, _, unit = text.partition(":")
    role, _, heading = (part.strip() for part in name.partition("="))
    unit = unit.strip()
    if role in ("", IGNORED.role):
        return "", IGNORED
    if role not in UNITS:
        raise _columns_error(f"has {role!r}, which is not one of {', '.join(UNITS)} or -")
    if UNITS[role] and unit not in UNITS[role]:
        raise _columns_error(f"must give {role} one of the units {', '.join(UNITS[role])}")
    return header_word(heading), Column(role, unit)


def _columns_error(problem: str) -> SeekscopeError:
    return SeekscopeError(f"--columns {problem}", f"Write it like {COLUMNS_EXAMPLE}.")
