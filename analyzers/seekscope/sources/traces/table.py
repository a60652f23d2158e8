# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Traces with a row per request, whatever separates the fields, with or without a header."""

import dataclasses
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from seekscope.base.units import SECTOR
from seekscope.sources.traces.events import Step
from seekscope.sources.traces.fields import TIME_UNITS, integers, nanoseconds
from seekscope.sources.traces.text_format import TextFormat

SIZE_UNITS = {"bytes": 1, "sectors": SECTOR, "kib": 1024, "4k": 4096}
# The roles of columns, with the units that each takes.
UNITS: dict[str, Mapping[str, int]] = {
    "time": TIME_UNITS, "end": TIME_UNITS, "latency": TIME_UNITS,
    "offset": SIZE_UNITS, "size": SIZE_UNITS,
    "op": {}, "disk": {}, "host": {}, "pid": {}, "comm": {},
}  # fmt: skip

_SEPARATORS = (",", ";", "\t", "|", " ")
_NOT_IN_WORDS = r"[^0-9a-z\u00c0-\ufefe]"
_MAX_HEADERS = 16
_LONGEST_ROW = 2000
_NUMBER = re.compile(r"[\W\d]+")
_NO_CLOCK = "This trace has no times, so requests are taken in the order of its lines."


class Column(NamedTuple):
    """What a column holds. The unit of "op" may be the value that stands for a read."""

    role: str
    unit: str = ""


IGNORED = Column("-")


def header_word(text: str) -> str:
    """Reduce a column's heading to what stays when people retype it."""
    return re.sub(_NOT_IN_WORDS, "", text.lower())


@dataclasses.dataclass(frozen=True)
class Table:
    """A kind of table: the headings that it may have, and its columns where it has no header."""

    name: str
    headings: Mapping[str, Column]  # By `header_word`.
    required: Sequence[str] = ()  # The headings that a header must have.
    order: Sequence[Column] = ()
    more_columns: bool = False  # Others may follow those of `order`.
    any_header: bool = False  # `order` holds even under a header that is not known.

    def formats(self, head: Sequence[str]) -> Iterator[TextFormat]:
        """Yield a way to read the table for each separator that `head` may be using."""
        for separator in _SEPARATORS:
            split = [_split(line, separator) for line in head if separator in line]
            headers = [words for words in split if not any(map(str.isdigit, words))]
            known = [words for words in headers if {*self.required} <= {*words}]
            if known and self.required:
                layouts = {"".join(words): self._columns(words) for words in known[:_MAX_HEADERS]}
                yield self._format(layouts, separator)
                continue
            positional = self.order and (self.any_header or not self._rival(headers, separator))
            if split and positional and self._fits(head, separator):
                yield self._format({"": self.order}, separator)

    def _fits(self, head: Sequence[str], separator: str) -> bool:
        """A quick look for one row, which spares most tables a full trial."""
        row = re.compile(_pattern(self.order, separator, more=self.more_columns))
        matches = (row.match(line) for line in head if len(line) < _LONGEST_ROW)
        return any(
            match and _NUMBER.fullmatch(match["offset"] + match["size"]) for match in matches
        )

    def _columns(self, header: Sequence[str]) -> list[Column]:
        return [self.headings.get(word, IGNORED) for word in header]

    def _rival(self, headers: Sequence[Sequence[str]], separator: str) -> bool:
        """Whether a header of this width says that the columns are something else."""
        return separator != " " and any(len(words) == len(self.order) for words in headers)

    def _format(self, layouts: Mapping[str, Sequence[Column]], separator: str) -> TextFormat:
        reader = _Reader(layouts, separator, more=self.more_columns)
        roles = {column.role for columns in layouts.values() for column in columns}
        return TextFormat(self.name, reader.parse, None if roles & {"time", "end"} else _NO_CLOCK)


class _Reader:
    """Reads each line by the last header above it: one file may hold runs with other columns."""

    def __init__(
        self, layouts: Mapping[str, Sequence[Column]], separator: str, *, more: bool
    ) -> None:
        self._parsers = {
            header: functools.partial(
                _parse,
                _pattern(columns, separator, more=more),
                {column.role: column.unit for column in reversed(columns)},
            )
            for header, columns in layouts.items()
        }
        self._header = next(iter(layouts))

    def parse(self, lines: pl.Series) -> pl.DataFrame:
        """Return a row for each line."""
        line = pl.col("line")
        wordy = pl.when(~line.str.contains(r"(?-u)\b\d+\b")).then(line)
        letters = wordy.str.to_lowercase().str.replace_all(_NOT_IN_WORDS, "")
        rows = lines.to_frame("line").with_row_index()
        rows = rows.with_columns(header=pl.when(letters.is_in(list(self._parsers))).then(letters))
        rows = rows.with_columns(under=pl.col("header").forward_fill().fill_null(self._header))
        self._header = rows["under"][-1]
        parts = [
            self._parsers[header](run["line"]).hstack(run.select("index", "header"))
            for (header,), run in rows.partition_by("under", as_dict=True).items()
        ]
        step = pl.when(pl.col("header").is_null()).then("step").otherwise(Step.OTHER.value)
        return pl.concat(parts, how="diagonal").sort("index").with_columns(step=step)


def _split(line: str, separator: str) -> list[str]:
    words = line.lstrip("# ").split(None if separator == " " else separator)
    while words and not header_word(words[-1]):
        words.pop()
    return [header_word(word) for word in words]


def _pattern(columns: Sequence[Column], separator: str, *, more: bool) -> str:
    spaced = separator == " "
    between = r"\s+" if spaced else f"[{separator}]"
    fields, seen = [], {IGNORED.role}
    for role, _ in columns:
        field = rf' *"(?:[^"]|"")*" *|[^{separator}]*'
        if spaced:
            field = r"\S(?:.*?\S)??" if role == "comm" else r"\S+"
        fields.append(f"(?:{field})" if role in seen else f"(?P<{role}>{field})")
        seen.add(role)
    # Spreadsheets pad rows with empty fields. Repeating \s+ would backtrack without end.
    padding = "" if spaced else f'(?:{between}(?:"")?)*'
    rest = f"(?:{between}.*)?" if more else padding
    return f"^{between.join(fields)}{rest}$"


def _parse(pattern: str, units: Mapping[str, str], lines: pl.Series) -> pl.DataFrame:
    fields = lines.str.extract_groups(pattern).struct.unnest()
    fields = fields.select(pl.all().str.strip_chars().str.strip_chars('"'))
    times = {
        role: nanoseconds(fields[role], units[role])
        for role in ("time", "end", "latency")
        if role in units
    }
    if "time" not in times and "end" in times:
        times["time"] = times["end"] - (times["latency"].fill_null(0) if "latency" in times else 0)
    elif "latency" not in times and "end" in times:
        times["latency"] = times["end"] - times["time"]
    offset, size = (
        pl.lit(integers(fields[role])).cast(pl.Int128) * SIZE_UNITS[units[role]]
        for role in ("offset", "size")
    )
    # A row with one junk field is still a row. Prose that happens to have as many fields is not.
    word = pl.lit(bool(units["op"])) | pl.col("op").str.contains(r"^[A-Za-z]{1,8}$")
    timed = pl.lit(times["time"].is_not_null() if "time" in times else True)
    signs = pl.sum_horizontal(offset.is_not_null(), size.is_not_null(), word, timed)
    step = pl.when(signs >= 3).then(Step.ISSUE.value)
    rows = fields.with_columns(
        **times,
        step=step,
        sector=(offset // SECTOR).cast(pl.Int64, strict=False),
        sectors=((size + SECTOR - 1) // SECTOR).cast(pl.Int64, strict=False),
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
    if "host" in units:
        names = [role for role in ("host", "disk") if role in units]
        columns["disk"] = pl.concat_str(names, separator=":").str.strip_prefix(":")
    return columns
