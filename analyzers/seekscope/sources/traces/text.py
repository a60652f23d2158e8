# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Text traces: choosing the format by content, and turning its lines into events."""

import contextlib
import io
import itertools
from collections.abc import Iterator

import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import from_printable, printable
from seekscope.base.limits import MAX_LINE_BYTES, MAX_SECTOR
from seekscope.base.plugins import modules_of
from seekscope.base.streams import Stream
from seekscope.base.text import decoded
from seekscope.capture.blktrace_format import decode_rwbs
from seekscope.capture.schema import IoFlag
from seekscope.sources.spool.fields import MAX_TIME
from seekscope.sources.traces.events import NO_PID, OPS, REJECTED, EventLog, Events, Step
from seekscope.sources.traces.fields import DAY
from seekscope.sources.traces.formats import PARSED, TextFormat, UnknownFormatError
from seekscope.sources.traces.table import COLUMNS_EXAMPLE, user_formats

_SKIPPED_LINES = "lines that hold no request"
_SAMPLE_LINES = 500
_MAX_LATENCY = 3600 * 10**9  # A tracer that misses an issue prints the host's uptime, or more.
_MAX_SECTORS = (1 << 32) - 1
_MAX_START_SECTOR = MAX_SECTOR - (1 << 33)  # Leaves room for the longest request.
# How ftrace, trace-cmd, perf, bpftrace and bcc say that they lost events.
_LOSS = (
    r"(?i)^CPU:\s*[0-9]+ \[(?:LOST )?([0-9]+ )?EVENTS(?: DROPPED)?\]|PERF_RECORD_LOST lost ([0-9]+)"
    r"|^(?:possibly )?lost ([0-9]+) (?:events|samples)"
)
_OP_WORDS = {op: op for op in OPS} | {"trim": "discard", "unmap": "discard"}
_EVENT_STEPS = [Step.QUEUE, Step.ISSUE, Step.COMPLETE, Step.REQUEUE]
_COLOUR = r"\x1b\[[0-9;]*m"
_BLANK = ',;|" \t\x1a'  # A spreadsheet's empty row is its separators. Ctrl-Z ends a DOS file.


def read_text_trace(stream: Stream, columns: str | None, log: EventLog, *, named: bool) -> str:
    """Add the events of `stream` to `log`, and return the name of its format.

    A file that the user has not `named`, such as one of a directory, must be mostly a trace.
    """
    name, batches = stream.name, _line_batches(stream)
    try:
        first = next(batches, None)
    except SeekscopeError as error:
        raise UnknownFormatError(error.problem, error.remedy) from error
    if first is None:
        raise UnknownFormatError(f"{name} is empty", "Check that the tracer ran and saw requests.")
    chosen = _choose_format(first["line"], name, columns, least_share=0 if named else 0.5)
    log.notices += chosen.notices
    is_event = pl.col("step").is_in(_EVENT_STEPS)
    last_time, lines_before, runs = None, 0, 0
    for batch in itertools.chain([first], batches):
        lines = batch["line"]
        if chosen.run_header and (runs := runs + int((lines == chosen.run_header).sum())) > 1:
            raise SeekscopeError(
                f"{name} holds several runs, whose times each start from zero",
                f"The tool appends to a log that exists. Keep one run: each starts with the line "
                f"`{chosen.run_header}`.",
            )
        rows = _parse(chosen, lines, lines_before)
        rows = rows.with_columns(batch["number"], lost=_lost_counts(lines))
        _refuse_ambiguous(rows, name)
        # A report of a loss has no time of its own, so it takes that of the last request.
        time = pl.when("valid").then("time").forward_fill().backward_fill()
        if chosen.times_of_day:
            time = _with_days(time, last_time)
        rows = rows.with_columns(
            step=pl.when(pl.col("lost").is_null()).then("step").otherwise(Step.LOSS.value),
            time=time.fill_null(last_time or 0),
        )
        last_time = rows["time"][-1] if rows["valid"].any() else last_time
        lines_before += len(lines)
        log.skipped[_SKIPPED_LINES] += rows["step"].null_count()
        log.skipped[REJECTED] += rows.filter(is_event, ~pl.col("valid")).height
        # A row that is marked as following a loss does not say how many were lost, so count one.
        implied_losses = rows.filter("valid", "after_loss").with_columns(
            step=pl.lit(Step.LOSS.value, pl.UInt8), lost=pl.lit(1, pl.Int64)
        )
        wanted = rows.filter(pl.col("valid") | (pl.col("step") == Step.LOSS))
        log.add(_events(implied_losses.vstack(wanted), log))
    return chosen.name


def is_text_trace(head: bytes) -> bool:
    """Return whether the first bytes of a file hold requests in one of the known formats."""
    log = EventLog(io.BytesIO())
    with contextlib.suppress(SeekscopeError):
        read_text_trace(Stream(io.BytesIO(head), ""), None, log, named=True)
    return bool(log.steps.any())


def _with_days(time_of_day: pl.Expr, last_time: int | None) -> pl.Expr:
    """Return times that go on past midnight. Each is taken to be within 12 hours of the last."""
    before = time_of_day.shift().fill_null(time_of_day if last_time is None else last_time)
    return time_of_day + ((before - time_of_day + DAY // 2) // DAY).cum_sum() * DAY


def _refuse_ambiguous(rows: pl.DataFrame, name: str) -> None:
    ambiguous = rows.select("number", pl.when("valid").then("ambiguous")).drop_nulls()
    if ambiguous.height:
        number, value = ambiguous.row(0)
        pointed = value.replace(",", ".")
        as_decimal, as_thousands = float(pointed), pointed.replace(".", "")
        raise SeekscopeError(
            f"{name}, line {number}: {value} could be {as_decimal:g} or {as_thousands}",
            "Save the table with no thousands marks, with whole numbers for offsets and sizes, "
            "and with a decimal point in times.",
        )


def _choose_format(
    lines: pl.Series, name: str, columns: str | None, *, least_share: float
) -> TextFormat:
    """Return the format that reads most of a sample of `lines`, and more than `least_share`."""
    later = lines.slice(_SAMPLE_LINES).gather_every(len(lines) // _SAMPLE_LINES + 1)
    sample = pl.concat([lines.head(_SAMPLE_LINES), later])
    head = sample.to_list()
    modules = modules_of("seekscope.sources.traces.formats").values()
    built_in = (each for module in modules for each in module.formats(head, name))
    offered = user_formats(columns, head) if columns else list(built_in)
    scores = [_score(_parse(each, sample, 0)) for each in offered]
    least = least_share * sum(not line.startswith("#") for line in head)
    best = [each for each, n in zip(offered, scores, strict=True) if n == max(scores) > least]
    if len(names := sorted({each.name for each in best})) > 1:
        raise UnknownFormatError(
            f"{name} reads equally well as {' and as '.join(names)}",
            f"Name its columns, like --columns {COLUMNS_EXAMPLE}.",
        )
    if not best:
        raise _unknown_format(name, head, columns)
    return best[0]


def _score(rows: pl.DataFrame) -> int:
    """Return how many of `rows` their format understood."""
    return int((rows["valid"] | (rows["step"] == Step.OTHER)).sum())


def _unknown_format(name: str, head: list[str], columns: str | None) -> UnknownFormatError:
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
        f"If it is a table of requests, name its columns, like --columns {COLUMNS_EXAMPLE}.",
    )


def _parse(chosen: TextFormat, lines: pl.Series, lines_before: int) -> pl.DataFrame:
    """Return `PARSED` with "op" as an index into OPS, and with "flags" and "valid" added."""
    rows = chosen.parse(lines)
    # In a trace with no times, a line's position is its time.
    defaults = {"time": pl.int_range(lines_before, lines_before + len(lines))}
    rows = rows.select(
        (pl.col(name) if name in rows.columns else defaults.get(name, pl.lit(None)))
        .cast(dtype)
        .alias(name)
        for name, dtype in PARSED.items()
    )
    meanings = {word: _op_and_flags(word) for word in rows["op"].drop_nulls().unique()}
    known = {word: meaning for word, meaning in meanings.items() if meaning}
    ops = {word: OPS.index(op) for word, (op, _) in known.items()}
    flags = {word: flags for word, (_, flags) in known.items()}
    valid = (
        pl.col("step").is_in(_EVENT_STEPS)
        & pl.col("op").is_in(list(known))
        & pl.col("time").is_between(-MAX_TIME // 2, MAX_TIME)
        & (pl.col("latency") <= _MAX_LATENCY).fill_null(True)
        & ~pl.col("disk").str.contains(r"\p{Cc}").fill_null(False)
        & pl.col("sectors").is_between(0, _MAX_SECTORS)
        & ((pl.col("sectors") == 0) | pl.col("sector").is_between(0, _MAX_START_SECTOR))
    )
    return rows.with_columns(
        valid=valid.fill_null(False),
        op=pl.col("op").replace_strict(ops, default=0, return_dtype=pl.UInt8),
        flags=pl.col("op").replace_strict(flags, default=0, return_dtype=pl.UInt8),
    )


def _op_and_flags(word: str) -> tuple[str, int] | None:
    return (_OP_WORDS[word.lower()], 0) if word.lower() in _OP_WORDS else decode_rwbs(word.upper())


def _lost_counts(lines: pl.Series) -> pl.Series:
    """Return how many lost events each line reports, or null."""
    is_loss = lines.str.contains(_LOSS)
    counts = lines.filter(is_loss).str.extract_groups(_LOSS).struct.unnest()
    lost = pl.repeat(None, len(lines), dtype=pl.Int64, eager=True)
    if counts.is_empty():
        return lost
    count = pl.coalesce(pl.all()).str.strip_chars().cast(pl.UInt32, strict=False).fill_null(1)
    return lost.scatter(is_loss.arg_true(), counts.select(count.cast(pl.Int64)).to_series())


def _events(rows: pl.DataFrame, log: EventLog) -> Events:
    """Return `rows` as events, with disks and process names numbered by `log`."""
    disk = pl.when("valid").then(pl.col("disk").fill_null("disk"))
    disks = rows.select(disk.drop_nulls().unique(maintain_order=True)).to_series()
    numbers = {name: log.disk(printable(name)) for name in disks}
    comms = {name: log.comm(from_printable(name)) for name in rows["comm"].unique() if name}
    columns = rows.select(
        "time",
        "step",
        "op",
        disk=disk.replace_strict(numbers, default=0, return_dtype=pl.UInt16),
        comm=pl.col("comm").replace_strict(comms, default=0, return_dtype=pl.UInt32),
        sector=pl.when(pl.col("sectors") > 0, "valid").then("sector").otherwise(0),
        sectors=pl.coalesce("lost", "sectors"),
        flags=pl.col("flags") + pl.col("failed").fill_null(False) * IoFlag.FAILED.value,
        latency=pl.col("latency").fill_null(-1),
        pid=pl.col("pid").cast(pl.UInt32, strict=False).fill_null(NO_PID),
    )
    return Events({column.name: column.to_numpy() for column in columns})


def _line_batches(stream: Stream) -> Iterator[pl.DataFrame]:
    """Yield the "number" and stripped text, "line", of the lines that are not blank."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    rest, next_number = "", 1
    for chunk in itertools.chain(decoded(stream), ["\n"]):
        # A byte-order mark can also lie in the middle of files that were joined.
        *whole, rest = (rest + newlines.decode(chunk.replace("\ufeff", ""))).split("\n")
        lines = pl.Series("line", whole, pl.String)
        if len(rest) > MAX_LINE_BYTES or (lines.str.len_bytes() > MAX_LINE_BYTES).any():
            raise SeekscopeError(
                f"{stream.name} has a line of more than 1 MiB, which is the limit",
                "Check that it is a capture or a block trace.",
            )
        # Text that was copied from a web page has no-break spaces between its columns.
        lines = lines.str.replace_all("\N{NO-BREAK SPACE}", " ", literal=True)
        lines = lines.str.replace_all(_COLOUR, "").str.strip_chars()
        batch = lines.to_frame().with_row_index("number", next_number)
        next_number += batch.height
        batch = batch.filter(lines.str.strip_chars(_BLANK) != "")
        if batch.height:
            yield batch
