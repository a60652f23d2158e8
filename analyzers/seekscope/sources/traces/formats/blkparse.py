# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The default output of blkparse and btrace, and that of ftrace's `blk` tracer."""

import functools
from collections.abc import Sequence

import polars as pl

from seekscope.sources.traces.events import Step
from seekscope.sources.traces.fields import DECIMAL, nanoseconds
from seekscope.sources.traces.formats import TextFormat
from seekscope.sources.traces.ftrace import ftrace_formats

_DISK = r"(?<disk>[0-9]+,[0-9]+)\s+"
# Flushes have no range, and commands passed through to the device have a bare byte count.
_ACTION = (
    r"(?<action>[A-Za-z]{1,2})\s+(?<op>[A-Z]+)"
    r"(?:\s+(?<sector>\S+)\s+\+\s+(?<sectors>\S+))?[^\[]*(?:\[(?<note>.*)\])?"
)
_LINE = rf"^{_DISK}[0-9]+\s+[0-9]+\s+(?<time>{DECIMAL})\s+(?<pid>-?[0-9]+)\s+{_ACTION}"
_CGROUP = r"(?:(?:[0-9a-f]+,[0-9a-f]+|[/<]\S*)\s+)?"
# The tracer's option blk_classic prints blkparse's line with no sequence number.
_CLASSIC_LINE = rf"^{_DISK}[0-9]+\s+(?<time>{DECIMAL})\s+(?<pid>-?[0-9]+)\s+{_ACTION}"
_TRACER = "ftrace's blk tracer"
_STEPS = {"Q": Step.QUEUE, "D": Step.ISSUE, "C": Step.COMPLETE, "R": Step.REQUEUE}
# blkparse prints a time before its zero as 2^64 ns less that time, with the seconds cut to 32 bits.
_WRAPPED_ZERO = (1 << 64) % (10**9 << 32)
_EARLIEST = 3600 * 10**9


def formats(head: Sequence[str], name: str) -> list[TextFormat]:
    """Return blkparse's format, and those of the tracer's layouts that may fit."""
    return [
        TextFormat("blkparse", functools.partial(_parse, _LINE)),
        TextFormat(_TRACER, functools.partial(_parse, _CLASSIC_LINE)),
        *ftrace_formats(_TRACER, head, _DISK + _CGROUP + _ACTION, _requests),
    ]


def _parse(pattern: str, lines: pl.Series) -> pl.DataFrame:
    fields = lines.str.extract_groups(pattern).struct.unnest()
    time = pl.lit(nanoseconds(fields["time"], "s"))
    is_wrapped = time.is_between(_WRAPPED_ZERO - _EARLIEST, _WRAPPED_ZERO)
    return _requests(fields.with_columns(time=time - is_wrapped * _WRAPPED_ZERO))


def _requests(fields: pl.DataFrame) -> pl.DataFrame:
    action, note = pl.col("action"), pl.col("note")
    sectors = fields["sectors"].fill_null("0").cast(pl.Int64, strict=False)
    step = action.replace_strict(_STEPS, default=Step.OTHER, return_dtype=pl.UInt8)
    return fields.with_columns(
        step=pl.when(action.is_not_null()).then(step),
        sector=fields["sector"].cast(pl.Int64, strict=False),
        # A whole line with no range is a flush. A line that is cut short has no note either.
        sectors=pl.when(note.is_not_null()).then(sectors),
        pid=fields["pid"].cast(pl.Int64, strict=False),
        comm=pl.when(action.is_in(["Q", "D"])).then(note),
        failed=(action == "C") & (note != "0"),
    )
