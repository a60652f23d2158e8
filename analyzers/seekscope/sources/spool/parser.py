# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Parsing a spool, from a file or from a live stream, into a capture's tables and manifest."""

import contextlib
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import numpy as np
import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.limits import MAX_LINE_BYTES
from seekscope.base.units import NANOSECONDS, format_count, format_seconds
from seekscope.capture.manifest import UNFINISHED_REQUESTS, Manifest
from seekscope.capture.notices import NoticeCode
from seekscope.capture.reader import Capture
from seekscope.capture.schema import PROBE_TABLES, Table, frame
from seekscope.capture.writer import AddRows, temporary_capture
from seekscope.sources.spool.block_pointers import as_allocations, as_blocks, read_block_pointers
from seekscope.sources.spool.counters import Counters
from seekscope.sources.spool.events import LINE_READERS, RECORD_READERS
from seekscope.sources.spool.facts import SpoolFacts
from seekscope.sources.spool.fields import number, text, unescape
from seekscope.sources.spool.lines import Lines, Selection
from seekscope.sources.spool.liveness import Liveness
from seekscope.sources.spool.losses import PROBE_OF_TAG, Losses, lost_in_message
from seekscope.sources.spool.records import RECORDS, as_rows, decode_line
from seekscope.sources.spool.reorder import ReorderBuffer
from seekscope.sources.spool.requests import Requests

Tables = dict[Table, pl.DataFrame]

_REORDER_NANOSECONDS = 3 * NANOSECONDS
_MAP_ENTRY = re.compile(rb"@(\w+)(?:\[(.*)\])?: (.*)")
# Blank lines, bpftrace's banner and its repeated count of losses.
_IGNORED = re.compile(rb"\s*$|Attach(?:ing|ed) \d+ probe|.*Total lost event count")
_MAGIC = b"seekscope-spool\t"
_FORMAT = 2
_BLOCK_BYTES = 16 << 20
_FACT_TAGS = (
    "fact", "disk", "segment", "cgroup", "probe", "missing", "warning", "ready", "start", "end",
    "filesystem", "uses", "array",
)  # fmt: skip
# The probe that prints each kind of event.
_PROBES = PROBE_OF_TAG | {
    b"done": "io",
    b"packed": "io",
    b"slow": "io",
    b"slow+": "io",
    b"bp": "alloc",
}
_PROBES |= {tag + b"+": PROBE_OF_TAG[tag] for tag in (b"io", b"alloc", b"miss")}


class Parser:
    """Reads a spool in blocks of any size, and returns its tables' rows in time order.

    A `live` parser holds nothing back, so each batch is in order only within itself.
    `longest_latency` costs a pass over each batch, so it is kept only with `note_longest`.
    """

    def __init__(self, name: str, *, live: bool = False, note_longest: bool = False) -> None:
        self.facts = SpoolFacts()
        self.liveness = Liveness()
        self._name = name
        self._live = live
        self._finished = False
        self._partial_line = b""
        self._last_event_time = 0  # Before the line that is being read.
        self._marks: list[tuple[int, str]] = []
        self._losses = Losses()
        self._counters = Counters(self.facts.disk_ids)
        nanoseconds = 0 if live else _REORDER_NANOSECONDS
        self._requests = Requests(self.facts, self._losses, nanoseconds, note_longest=note_longest)
        tables: list[Table] = ["allocs", "names", "rpcs", "blocks", "counters", "marks"]
        self._buffers = {table: ReorderBuffer(nanoseconds) for table in tables}
        self._stuck_since: dict[int, int | None] = {}  # By disk: when the oldest was issued.
        self._handlers: dict[bytes, Callable[..., None]] = {
            **{tag.encode(): getattr(self.facts, tag) for tag in _FACT_TAGS},
            b"stuck": self.facts.read_stuck,
            b"file": self._requests.files.read_file,
            b"count": self._counters.read_count,
            b"counter": self._counters.read_counter,
            b"lost": self._read_lost,
            b"mark": self._read_mark,
            b"stderr": self._read_stderr,
            b"seekscope-spool": self._read_first_line,
        }

    def feed(self, block: bytes) -> Tables:
        """Read the next bytes, and return the rows that no earlier row can still precede."""
        if cut := block.rfind(b"\n") + 1:
            lines = Lines(self._partial_line, memoryview(block)[:cut])
            self._check_length(lines.longest)
            self._read(lines)
            self._partial_line = b""
        self._partial_line += block[cut:]
        self._check_length(len(self._partial_line))
        return self._release(everything=False)

    def finish(self) -> Tables:
        """Return the rows that were still held back."""
        self._finished = True
        if (counters := self._buffers["counters"].take(None)) is not None:
            self._buffers["counters"].add(self.facts.until_end(counters))
        for disk, count in self.facts.stuck.items():
            self._stuck_since[disk] = self._requests.completions.give_up(disk, count)
        tables = self._release(everything=True)
        manifest = self.manifest()
        return tables | {"losses": self._losses.table(manifest.start, manifest.end)}

    @property
    def awaits_events(self) -> bool:
        """Whether a tracer has counted events that have neither come nor been reported as lost."""
        return bool(self._losses.unlocated())

    def drain(self) -> tuple[Tables, Manifest]:
        """Return the rows still held back, and the manifest, while the tracers are idle.

        Losses and silences are then forgotten, so that they do not count against what follows.
        """
        tables, manifest = self._release(everything=True), self.manifest()
        tables["losses"] = self._losses.table(manifest.start, None)
        self._losses.forget_all()
        self.liveness.forget_silences()
        return tables, manifest

    @property
    def longest_latency(self) -> int:
        """The most nanoseconds that a request is known to have taken, released or not."""
        return self._requests.longest

    @property
    def oldest_in_flight(self) -> int | None:
        """When the oldest request that is known to have been under way for a second was issued."""
        return self._requests.oldest_in_flight

    def take_stalls(self) -> pl.DataFrame | None:
        """Remove and return the rows of the table "stalls" so far. Else `finish` gives them."""
        return self._requests.completions.take_stalls()

    def forget_losses_before(self, time: int) -> None:
        """Leave the losses that ended before `time` out of the manifest and the table "losses"."""
        self._losses.forget_before(time)

    def manifest(self) -> Manifest:
        """Return the manifest, as far as it is known."""
        buffers = [self._requests.buffer, *self._buffers.values()]
        times = [time for buffer in buffers for time in buffer.span or ()]
        manifest = self.facts.manifest((min(times), max(times)) if times else None)
        manifest.lost_events = self._losses.total(final=self._finished)
        if not self._live:  # `Live` times silence itself, which also finds a stalled connection.
            manifest.notices += self.liveness.notices()
        if late := sum(buffer.late for buffer in buffers):
            manifest.warn(
                NoticeCode.LATE_EVENTS,
                f"{format_count(late, 'event')} came over 3 s late, and could not be put in order.",
            )
        self._note_stuck(manifest)
        if self.facts.ended and not self.facts.has_started and self._losses.received.total():
            manifest.warn(NoticeCode.DAMAGED, "It has no `start` line, so its events are left out.")
        if self._finished and not self.facts.ended:
            manifest.warn(
                NoticeCode.CUT_SHORT,
                "The recording was cut short. This is all that was whole; its last events are "
                "missing, and other losses may have gone uncounted.",
            )
        return manifest

    def _note_stuck(self, manifest: Manifest) -> None:
        if self.facts.stuck:
            manifest.settings[UNFINISHED_REQUESTS] = str(sum(self.facts.stuck.values()))
        for disk, count in self.facts.stuck.items() if manifest.filesystems else ():
            manifest.settings[f"{UNFINISHED_REQUESTS}.{disk}"] = str(count)
        for disk, since in self._stuck_since.items():
            if count := self.facts.stuck[disk]:
                waited = max((manifest.end or 0) - (since or 0), 0) / NANOSECONDS
                manifest.warn(
                    NoticeCode.UNFINISHED,
                    f"{format_count(count, 'request')} to {manifest.disks[disk].name} had not "
                    "completed a second after the recording ended"
                    + (f", after up to {format_seconds(waited + 1)}" if since else "")
                    + ". The percentiles of latency leave that out.",
                )

    def _check_length(self, length: int) -> None:
        if length > MAX_LINE_BYTES:
            raise SeekscopeError(
                f"{self._name} has a line longer than the limit of 1 MiB",
                "It is damaged there. The part before that line can be read on its own.",
            )

    def _read(self, lines: Lines) -> None:
        tagged = {tag: lines.tagged(tag) for tag in _PROBES}
        by_probe = {
            probe: np.logical_or.reduce([tagged[tag] for tag in tagged if _PROBES[tag] == probe])
            for probe in PROBE_TABLES
        }
        known = np.logical_or.reduce([self.liveness.read(lines, by_probe), *by_probe.values()])
        timed = np.logical_or.reduce([tagged[tag] for tag in PROBE_OF_TAG])
        # The other lines go first, as they name the disks that the events refer to.
        self._read_other_lines(lines, ~known, timed)
        if any(tagged[tag].any() for tag in (b"io", b"done", b"slow")):
            self._requests.read_lines(lines)
        for tag, read in LINE_READERS.items():
            if count := int(tagged[tag].sum()):
                self._add_events(tag, read(lines.only(tagged[tag])), count)
        for tag, counted_as in {b"bp": b"alloc", b"arc": b"arc"}.items():
            if count := int(tagged[tag].sum()):
                self._read_block_pointers(counted_as, lines.only(tagged[tag]), count)
        for tag in RECORDS:
            self._read_records(tag, lines.each(tagged[tag]))
        self._buffers["counters"].add(self.facts.since_start(self._counters.take_rows()))
        times, labels = zip(*self._marks, strict=True) if self._marks else ((), ())
        self._buffers["marks"].add(frame("marks", {"time": times, "label": labels}))
        self._marks.clear()
        self._requests.files.forget_oldest()

    def _read_block_pointers(self, tag: bytes, lines: Lines, received: int) -> None:
        copies, valid = read_block_pointers(lines)
        self._losses.received[tag] += received
        self.facts.reject(_PROBES[tag], "unreadable lines", received - valid)
        copies = self.facts.since_start(copies)
        self._buffers["blocks"].add(as_blocks(copies))
        self._buffers["allocs"].add(as_allocations(copies, self.facts.dataset))

    def _read_records(self, tag: bytes, lines: Iterable[bytes]) -> None:
        pieces = []
        for line in lines:
            try:
                pieces.append(decode_line(line))
            except ValueError:
                self.facts.reject(_PROBES[tag], "unreadable lines", 1)
        if not pieces:
            return
        rows = as_rows(tag, b"".join(pieces))
        if tag == b"io+":
            self._requests.read_records(rows)
        elif tag == b"slow+":
            self._requests.read_slow_records(rows)
        elif tag == b"packed":
            self._requests.read_packed(rows)
        else:
            self._add_events(tag.removesuffix(b"+"), RECORD_READERS[tag](rows), rows.height)

    def _add_events(self, tag: bytes, valid: pl.DataFrame, received: int) -> None:
        self._losses.received[tag] += received
        self.facts.reject(_PROBES[tag], "unreadable lines", received - valid.height)
        self._buffers[PROBE_TABLES[_PROBES[tag]]].add(self.facts.since_start(valid))

    def _read_other_lines(self, lines: Lines, selection: Selection, timed: Selection) -> None:
        """Read the selected lines one by one. Some take the time of the last `timed` line above."""
        events = np.flatnonzero(timed)
        preceding = np.searchsorted(events, np.flatnonzero(selection)).tolist()
        seen = 0
        for count, line in zip(preceding, lines.each(selection), strict=True):
            if count > seen:
                self._note_time(lines.line(events[count - 1]))
                seen = count
            try:
                self._read_line(line)
            except (ValueError, TypeError):  # A TypeError is a line with too few fields.
                self.facts.skipped["unreadable lines"] += 1
        if len(events):
            self._note_time(lines.line(events[-1]))

    def _note_time(self, line: bytes) -> None:
        with contextlib.suppress(ValueError):
            self._last_event_time = number(line.split(b"\t", 2)[1])

    def _now(self) -> int:
        return max(self._last_event_time, self.facts.clock or 0)

    def _read_line(self, line: bytes) -> None:
        tag, *fields = line.split(b"\t")
        if handler := self._handlers.get(tag):
            handler(*fields)
        elif match := _MAP_ENTRY.fullmatch(line):
            name, keys, value = match.groups(b"")
            if name.startswith(b"sent_"):
                self._losses.read_sent(name.removeprefix(b"sent_"), value)
            else:
                self._counters.read_entry(name, keys, value)
        elif (count := lost_in_message(line)) is not None:
            self._losses.add_reported(self._now(), None, count)
        elif not _IGNORED.match(line):
            raise ValueError(line)

    def _read_first_line(self, version: bytes, *_: bytes) -> None:
        if self.facts.clock is not None:
            raise SeekscopeError(
                f"{self._name} holds several spools, joined together", "Give each as its own file."
            )
        self.facts.format = number(version.strip())

    def _read_lost(self, *fields: bytes) -> None:
        self._losses.read_lost(*fields, wanted=self.facts.has_started)

    def _read_stderr(self, probe: bytes, message: bytes = b"", *_: bytes) -> None:
        if count := lost_in_message(unescape(message)):
            self._losses.add_reported(self._now(), text(probe), count)

    def _read_mark(self, time: bytes, label: bytes, *_: bytes) -> None:
        self._marks.append((number(time) if time else self._now() + 1, printable(unescape(label))))

    def _release(self, *, everything: bool) -> Tables:
        due: dict[Table, pl.DataFrame | None] = {
            "io": self._requests.release(everything=everything),
            "slowest": self._requests.take_slowest(),
            **{table: held.release(everything=everything) for table, held in self._buffers.items()},
        }
        if everything or self._live:
            due["stalls"] = self._requests.completions.take_stalls()
        return {table: rows for table, rows in due.items() if rows is not None}


def is_spool(head: bytes) -> bool:
    """Return whether a file that starts with `head` is a spool."""
    return head.startswith(_MAGIC)


def open_spool(file: BinaryIO, name: str) -> Capture:
    """Return the spool in `file`, which need not be seekable, as a capture."""
    return temporary_capture(lambda writer: read_spool(file, name, writer.add), name)


def read_spool(file: BinaryIO, name: str, add: AddRows) -> Manifest:
    """Pass the rows of the spool in `file` to `add`, in order, and return its manifest."""
    first_line = file.readline(64)
    _check_format(first_line, name)
    parser = Parser(name)
    parser.feed(first_line.strip() + b"\n")

    def add_all(tables: Tables) -> None:
        for table, rows in tables.items():
            add(table, rows)

    # One block is stored while the next is parsed. Polars releases the GIL for both.
    with ThreadPoolExecutor(1) as storing:
        stored = storing.submit(add_all, {})
        while block := file.read(_BLOCK_BYTES):
            tables = parser.feed(block)
            stored.result()
            stored = storing.submit(add_all, tables)
        stored.result()
    add_all(parser.finish())
    return parser.manifest()


def _check_format(line: bytes, name: str) -> None:
    number = line.removeprefix(_MAGIC).strip()
    if not is_spool(line) or not number.isdigit() or int(number) == 0:
        raise SeekscopeError(
            f"{name} is not a spool, or its first line is damaged",
            "Copy it again from where it was made.",
        )
    if int(number) > _FORMAT:
        raise SeekscopeError(
            f"{name} has spool format {int(number)}, and this release reads up to {_FORMAT}",
            "Upgrade seekscope.",
        )
