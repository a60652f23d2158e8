# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning the files of another tool's trace into one capture."""

import collections
import functools
import tempfile
from collections.abc import Iterable, Sequence

import polars as pl

from seekscope.base.directories import spill_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.output import write_error
from seekscope.base.shelf import Fetch, Shelf
from seekscope.base.streams import Stream
from seekscope.base.units import format_count
from seekscope.capture.notices import Notice, NoticeCode
from seekscope.capture.reader import Capture
from seekscope.capture.schema import SCHEMAS, Table, conform
from seekscope.sources.traces.blktrace import is_blktrace, read_blktrace
from seekscope.sources.traces.events import REJECTED, EventLog
from seekscope.sources.traces.formats import UnknownFormatError
from seekscope.sources.traces.requests import write_requests
from seekscope.sources.traces.text import is_text_trace, read_text_trace

_MOST_BYTES_IN_MEMORY = 128 << 20  # About three million requests.


def is_trace(stream: Stream) -> bool:
    """Return whether `stream` starts as a trace of a known format does. It is left unread."""
    return is_blktrace(stream.head) or is_text_trace(stream.head)


def import_trace(
    streams: Iterable[Stream],
    name: str,
    columns: str | None,
    *,
    brief: bool = False,
    notices: Iterable[Notice] = (),
) -> Capture:
    """Return `streams` as one capture. Among several, any that is no trace gets a warning."""
    try:
        with tempfile.TemporaryFile(dir=spill_directory()) as file:
            log = EventLog(file, brief=brief)
            log.notices += notices
            kind = _read_all(streams, name, columns, log)
            if log.skipped.total() and not log.steps.any():
                raise SeekscopeError(
                    f"{name} looks like {kind}, but has no request that can be read",
                    "Check that its rows match its header, and that the tracer saw requests.",
                )
            if rejected := log.skipped[REJECTED]:
                log.warn(
                    NoticeCode.LEFT_OUT,
                    f"Left out {format_count(rejected, 'row')} with junk or impossible values.",
                )
            return _capture(log, kind, name)
    except OSError as error:
        if error.filename:
            raise
        # An error with no file name comes from a temporary file.
        raise write_error(spill_directory(), error) from error


def _capture(log: EventLog, kind: str, name: str) -> Capture:
    shelf, parts = Shelf(_MOST_BYTES_IN_MEMORY), collections.defaultdict(list)

    def add(table: Table, rows: pl.DataFrame) -> None:
        parts[table].append(functools.partial(_part, table, shelf.put(rows)))

    manifest = write_requests(log, kind, add)
    return Capture(manifest, parts, name, shelf.file)


def _part(table: Table, fetch: Fetch, columns: Sequence[str] | None) -> pl.DataFrame:
    # Every part has a time, which gives the height if it has none of `columns`.
    return conform(table, fetch({"time", *(columns or SCHEMAS[table])}), columns)


def _read_all(streams: Iterable[Stream], name: str, columns: str | None, log: EventLog) -> str:
    """Add the events of all `streams` to `log`, and return the name of their one format."""
    kinds: dict[str, str] = {}  # The first file of each format.
    for stream in streams:
        try:
            kinds.setdefault(_read(stream, columns, log, named=stream.name == name), stream.name)
        except UnknownFormatError:
            if stream.name == name:
                raise
            if stream.head:  # A CPU that saw nothing leaves an empty file.
                log.warn(
                    NoticeCode.LEFT_OUT, f"Left out {stream.name}, which is not a block trace."
                )
        if len(kinds) > 1:
            found = " and ".join(f"{kind} ({file})" for kind, file in kinds.items())
            raise SeekscopeError(f"{name} holds both {found}", "Name the files of one trace.")
    if not kinds:
        raise SeekscopeError(
            f"{name} holds no block trace", "To score the tree in it, use `seekscope score`."
        )
    return next(iter(kinds))


def _read(stream: Stream, columns: str | None, log: EventLog, *, named: bool) -> str:
    if is_blktrace(stream.head):
        read_blktrace(stream.buffered(), stream.name, log)
        kind = "blktrace"
    else:
        kind = read_text_trace(stream, columns, log, named=named)
    if stream.cut:
        log.warn(NoticeCode.CUT_SHORT, f"{stream.name} was cut short; all before the cut was read.")
    return kind
