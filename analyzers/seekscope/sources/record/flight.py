# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The flight recorder's spool, which keeps only the last stretch of a recording of any length.

Its lines are parsed as they come. The rows go to a queue of small files, whose oldest are removed.
"""

import collections
import ctypes
import dataclasses
import threading
import time
from pathlib import Path

import polars as pl

from seekscope.base.output import write_error
from seekscope.base.units import NANOSECONDS, format_bytes, format_seconds
from seekscope.capture.manifest import Manifest
from seekscope.capture.notices import NoticeCode
from seekscope.capture.schema import IoFlag, Table, conform, empty, has_flag, with_completions
from seekscope.capture.writer import PART_ROWS, AddRows
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.spooling import BaseSpool, why_disk_is_too_full
from seekscope.sources.spool.parser import Parser, Tables

_SLICES = 20  # A file holds at most about this part of the stretch.
_PARSE_SECONDS = 0.5
_PARSE_BYTES = 4 << 20
# After a trigger the recording goes on for a little, to show how the trouble ended.
_AFTERMATH_SECONDS = 5
_MOST_LONG_REQUESTS = 4096
_END = pl.col("time") + pl.col("latency")


@dataclasses.dataclass(frozen=True)
class _Slice:
    table: Table
    file: Path
    size: int
    end: int  # The time of its last row.


def _release_free_memory() -> None:
    """Have glibc give back the holes that reads of all sizes leave in its heap, which grows."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


class _LongRequests:
    """The slow and the untimed requests, which may begin before the stretch and reach into it."""

    def __init__(self) -> None:
        self._rows = empty("io")

    def add(self, tables: Tables) -> None:
        if "io" in tables:
            slow = tables["io"].filter(pl.col("latency").fill_null(NANOSECONDS) >= NANOSECONDS)
            self._rows = pl.concat([self._rows, conform("io", slow)])
        if "stalls" in tables and self._rows.height:
            self._rows = with_completions(self._rows, tables["stalls"].sort("time"))
        if self._rows.height > 2 * _MOST_LONG_REQUESTS:  # bpftrace leaves many untimed.
            longest = self._rows.top_k(_MOST_LONG_REQUESTS, by=["latency", "time"])
            self._rows = longest.sort("time")

    def forget_before(self, time: int) -> None:
        self._rows = self._rows.filter((time <= _END).fill_null(value=True))

    def under_way_at(self, time: int) -> pl.DataFrame:
        reaches = (time <= _END).fill_null(has_flag(IoFlag.UNFINISHED))
        return self._rows.filter(pl.col("time") < time, reaches)


class FlightSpool(BaseSpool):
    """Holds the last `options.last` seconds in `directory`, and at most `options.max_size`."""

    def __init__(self, directory: Path, options: RecordOptions) -> None:
        super().__init__(directory, options)
        self._stretch = round((options.last or 0) * NANOSECONDS)
        self._parser = Parser("the recording", note_longest=options.until_latency is not None)
        self._lock = threading.Lock()
        self._unparsed = bytearray()
        self._parsed_at = time.monotonic()
        self._pending: Tables = {}
        self._slices: collections.deque[_Slice] = collections.deque()
        self._files_written = 0
        self._cut_at = 0  # Rows up to this time were removed for lack of room.
        self._long = _LongRequests()
        # When the oldest request in flight was issued, and when we first saw it waiting.
        self._waiting: tuple[int | None, float] = (None, 0)
        self._triggered_at: float | None = None

    def write(self, lines: bytes) -> None:
        with self._lock:
            self._unparsed += lines
            due = time.monotonic() > self._parsed_at + _PARSE_SECONDS
            if due or len(self._unparsed) > _PARSE_BYTES:
                self._parse()

    def _parse(self) -> None:
        block, self._unparsed, self._parsed_at = self._unparsed, bytearray(), time.monotonic()
        self._hold(self._parser.feed(bytes(block)))
        if (stalls := self._parser.take_stalls()) is not None:
            self._hold({"stalls": stalls})
        if (oldest := self._parser.oldest_in_flight) != self._waiting[0]:
            self._waiting = (oldest, self._parsed_at)
        for table, rows in list(self._pending.items()):
            first, last = rows.select(first=pl.min("time"), last=pl.max("time")).row(0)
            if rows.height >= PART_ROWS or last - first >= self._stretch // _SLICES:
                self._store(table, last)

    def _hold(self, tables: Tables) -> None:
        self._long.add(tables)
        for table, rows in tables.items():
            if rows.height:
                held = self._pending.get(table, empty(table))
                self._pending[table] = held.vstack(conform(table, rows))

    def _store(self, table: Table, end: int) -> None:
        """Move a table's pending rows to a file, and remove the files that are no longer wanted."""
        self._files_written += 1
        file = self.path / f"{self._files_written}.parquet"
        try:
            self._pending[table].write_parquet(file, compression_level=1, statistics=False)
        except (OSError, pl.exceptions.ComputeError) as error:
            self.error = OSError(0, str(error))
            return
        del self._pending[table]
        _release_free_memory()
        self._slices.append(_Slice(table, file, file.stat().st_size, end))
        self.size += self._slices[-1].size
        self._parser.forget_losses_before(end - self._stretch)
        self._long.forget_before(end - self._stretch)
        while self._slices[0].end < end - self._stretch:
            self._remove_oldest()
        while self.size > (self._options.max_size or self.size) and len(self._slices) > 1:
            self._cut_at = max(self._cut_at, self._remove_oldest())

    def _remove_oldest(self) -> int:
        oldest = self._slices.popleft()
        oldest.file.unlink(missing_ok=True)
        self.size -= oldest.size
        return oldest.end

    def reason_to_stop(self) -> str | None:
        if self.error:
            return f"The recording stopped early, as {write_error(self.path, self.error).problem}."
        return why_disk_is_too_full(self.path, self._options.min_free)

    def trigger(self) -> str | None:
        limit, (issued, seen) = self._options.until_latency, self._waiting
        # The tracer tells of a request in flight once it has waited for a second.
        waited = 0 if issued is None else 1 + time.monotonic() - seen
        longest = max(self._parser.longest_latency / NANOSECONDS, waited)
        if limit is None or (longest <= limit and not self._triggered_at):
            return None
        self._triggered_at = self._triggered_at or time.monotonic()
        aftermath = min(_AFTERMATH_SECONDS, self._stretch / NANOSECONDS / 4)
        if time.monotonic() < self._triggered_at + aftermath:
            return None
        return f"The recording ended as a request had taken over {format_seconds(limit)} (--until)."

    def read(self, add: AddRows) -> Manifest:
        with self._lock:
            self._hold(self._parser.feed(bytes(self._unparsed)))
            self._hold(self._parser.finish())
            manifest = self._parser.manifest()
        start = self._start_of_stretch(manifest)
        losses = self._pending.pop("losses", empty("losses")).filter(pl.col("end") >= start)
        manifest.lost_events = int(losses["count"].sum())
        add("losses", losses.with_columns(pl.col("time").clip(lower_bound=start)))
        add("io", self._long.under_way_at(start))
        for each in self._slices:
            add(each.table, pl.read_parquet(each.file).filter(pl.col("time") >= start))
        for table, rows in self._pending.items():
            add(table, rows.filter(pl.col("time") >= start))
        return manifest

    def _start_of_stretch(self, manifest: Manifest) -> int:
        """Move the manifest's start to that of what is kept, and return it."""
        wanted = max(manifest.start or 0, (manifest.end or 0) - self._stretch)
        start = max(wanted, self._cut_at + 1 if self._cut_at else 0)
        if moment := manifest.wall_clock(start):
            manifest.started = moment.isoformat().replace("+00:00", "Z")
        if manifest.command and start > (manifest.start or 0):
            manifest.warn(NoticeCode.TIME_LIMIT, "The command ran for longer than --last keeps.")
        manifest.start = start
        manifest.tracer_cpu_seconds = None  # It is that of the whole recording.
        if start > wanted:
            manifest.warn(
                NoticeCode.APPROXIMATE,
                f"Only the last {format_seconds(manifest.seconds)} fitted in "
                f"{format_bytes(self._options.max_size)} (--max-size).",
            )
        return start

    def remove(self) -> None:
        while self._slices:
            self._remove_oldest()
