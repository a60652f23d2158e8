# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Text traces: choosing the format by content, and turning its lines into events."""

import itertools

import numpy as np
import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import from_printable, printable
from seekscope.base.limits import MAX_SECTOR
from seekscope.base.plugins import modules_of
from seekscope.base.streams import Stream
from seekscope.capture.blktrace_format import decode_rwbs
from seekscope.capture.notices import NoticeCode
from seekscope.capture.schema import IoFlag
from seekscope.sources.traces.columns import EXAMPLE, user_formats
from seekscope.sources.traces.events import EVENT, NO_PID, OPS, REJECTED, EventLog, Events, Step
from seekscope.sources.traces.lines import line_batches
from seekscope.sources.traces.text_format import PARSED, TextFormat

_UNREAD = "lines that hold no request"
_SAMPLE_LINES = 500
# How ftrace, trace-cmd, perf, bpftrace and bcc say that they lost events.
_LOSS = (
    r"(?i)^CPU:\s*[0-9]+ \[(?:LOST )?([0-9]+ )?EVENTS(?: DROPPED)?\]|PERF_RECORD_LOST lost ([0-9]+)"
    r"|^(?:possibly )?lost ([0-9]+) (?:events|samples)"
)
_WORDS = {op: op for op in OPS} | {"trim": "discard", "unmap": "discard"}
_EVENT_STEPS = [Step.QUEUE, Step.ISSUE, Step.COMPLETE, Step.REQUEUE]


class UnknownFormatError(SeekscopeError):
    """No format reads this file."""


def read_text_trace(stream: Stream, columns: str | None, log: EventLog) -> str:
    """Add the events of `stream` to `log`, and return the name of its format."""
    name, batches = stream.name, line_batches(stream)
    first = next(batches, None)
    if first is None:
        raise UnknownFormatError(f"{name} is empty", "Check that the tracer ran and saw requests.")
    chosen = _choose(first, name, columns)
    if chosen.warning:
        log.warn(NoticeCode.APPROXIMATE, chosen.warning)
    now, number = 0, 0
    for lines in itertools.chain([first], batches):
        rows = _parse(chosen, lines, number).with_columns(lost=_losses(lines))
        rows = rows.with_columns(
            step=pl.when(pl.col("lost").is_null()).then("step").otherwise(Step.LOSS.value),
            time=pl.when("sound").then("time").forward_fill(),
        )
        rows = rows.with_columns(pl.col("time").backward_fill().fill_null(now))
        now, number = rows["time"][-1], number + len(lines)
        log.skipped[_UNREAD] += rows["step"].null_count()
        log.skipped[REJECTED] += rows.filter(
            pl.col("step").is_in(_EVENT_STEPS), ~pl.col("sound")
        ).height
        # A row that is marked as following a loss does not say how many went: at least one did.
        marked = rows.filter("sound", "after_loss").with_columns(
            step=pl.lit(Step.LOSS.value, pl.UInt8), lost=pl.lit(1, pl.Int64)
        )
        wanted = rows.filter(pl.col("sound") | (pl.col("step") == Step.LOSS))
        log.add(_events(marked.vstack(wanted), log))
    return chosen.name


def _choose(lines: pl.Series, name: str, columns: str | None) -> TextFormat:
    later = lines.slice(_SAMPLE_LINES).gather_every(len(lines) // _SAMPLE_LINES + 1)
    sample = pl.concat([lines.head(_SAMPLE_LINES), later])
    head = sample.to_list()
    modules = modules_of("seekscope.sources.traces.formats").values()
    offered = (
        user_formats(columns, head) if columns else [f for m in modules for f in m.formats(head)]
    )
    scores = [_score(_parse(each, sample, 0)) for each in offered]
    best = [each for each, score in zip(offered, scores, strict=True) if score == max(scores) > 0]
    if len(names := sorted({each.name for each in best})) > 1:
        raise SeekscopeError(
            f"{name} reads equally well as {' and as '.join(names)}",
            f"Name its columns, like --columns {EXAMPLE}.",
        )
    if not best:
        raise _unknown(name, head, columns)
    return best[0]


def _score(rows: pl.DataFrame) -> int:
    return int((rows["sound"] | (rows["step"] == Step.OTHER)).sum())


def _unknown(name: str, head: list[str], columns: str | None) -> UnknownFormatError:
    line = printable(head[len(head) // 2][:60])
    if columns:
        return UnknownFormatError(
            f"no line of {name} fits --columns {printable(columns)}", f"One of them is: {line}"
        )
    if any("\0" in line for line in head):
        return UnknownFormatError(
            f"{name} is not a capture, a spool or a block trace",
            "For perf.data or trace.dat, give the text of `perf script` or `trace-cmd report`. "
            "Save UTF-16 text with a byte-order mark, or as UTF-8.",
        )
    return UnknownFormatError(
        f"{name} is not a capture, a spool or a block trace of a known kind (one line is: {line})",
        f"If it is a table of requests, name its columns, like --columns {EXAMPLE}.",
    )


def _parse(chosen: TextFormat, lines: pl.Series, number: int) -> pl.DataFrame:
    """Parse lines, with "op" as a number, "flags", and "sound" for the events that make sense."""
    rows = chosen.parse(lines)
    # Without a clock, the order of the lines is all there is.
    defaults = {"time": pl.int_range(number, number + len(lines))}
    rows = rows.select(
        (pl.col(name) if name in rows.columns else defaults.get(name, pl.lit(None)))
        .cast(dtype)
        .alias(name)
        for name, dtype in PARSED.items()
    )
    meanings = {word: _meaning(word) for word in rows["op"].drop_nulls().unique()}
    known = {word: meaning for word, meaning in meanings.items() if meaning}
    ops = {word: OPS.index(op) for word, (op, _) in known.items()}
    flags = {word: flags for word, (_, flags) in known.items()}
    sound = (
        pl.col("step").is_in(_EVENT_STEPS)
        & pl.col("op").is_in(list(known))
        & pl.col("time").is_between(-(1 << 61), 1 << 62)
        & pl.col("sectors").is_between(0, (1 << 32) - 1)
        & ((pl.col("sectors") == 0) | pl.col("sector").is_between(0, MAX_SECTOR - (1 << 33)))
    )
    return rows.with_columns(
        sound=sound.fill_null(False),
        op=pl.col("op").replace_strict(ops, default=0, return_dtype=pl.UInt8),
        flags=pl.col("op").replace_strict(flags, default=0, return_dtype=pl.UInt8),
    )


def _meaning(word: str) -> tuple[str, int] | None:
    return (_WORDS[word.lower()], 0) if word.lower() in _WORDS else decode_rwbs(word.upper())


def _losses(lines: pl.Series) -> pl.Series:
    """How many events each line says were lost, or null."""
    is_loss = lines.str.contains(_LOSS)
    counts = lines.filter(is_loss).str.extract_groups(_LOSS).struct.unnest()
    lost = pl.repeat(None, len(lines), dtype=pl.Int64, eager=True)
    if counts.is_empty():
        return lost
    count = pl.coalesce(pl.all()).str.strip_chars().cast(pl.UInt32, strict=False).fill_null(1)
    return lost.scatter(is_loss.arg_true(), counts.select(count.cast(pl.Int64)).to_series())


def _events(rows: pl.DataFrame, log: EventLog) -> Events:
    disk = pl.when("sound").then(pl.col("disk").fill_null("disk"))
    disks = rows.select(disk.drop_nulls().unique(maintain_order=True)).to_series()
    numbers = {name: log.disk(printable(name)) for name in disks}
    comms = {name: log.comm(from_printable(name)) for name in rows["comm"].unique() if name}
    columns = rows.select(
        "time",
        "step",
        "op",
        disk=disk.replace_strict(numbers, default=0, return_dtype=pl.UInt16),
        comm=pl.col("comm").replace_strict(comms, default=0, return_dtype=pl.UInt32),
        sector=pl.when(pl.col("sectors") > 0, "sound").then("sector").otherwise(0),
        sectors=pl.coalesce("lost", "sectors"),
        flags=pl.col("flags") + pl.col("failed").fill_null(False) * IoFlag.FAILED.value,
        latency=pl.col("latency").fill_null(-1),
        pid=pl.col("pid").cast(pl.UInt32, strict=False).fill_null(NO_PID),
    )
    events = np.empty(columns.height, EVENT)
    for column in columns:
        events[column.name] = column.to_numpy()
    return events
