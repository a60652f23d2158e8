# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What ftrace, `trace-cmd report` and `perf script` print before each event, in each layout.

The layouts are those of kernel/trace/trace_output.c.
"""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from seekscope.capture.notices import NO_TIMES, Notice, NoticeCode
from seekscope.sources.traces.events import Step
from seekscope.sources.traces.fields import DECIMAL, nanoseconds
from seekscope.sources.traces.formats import TextFormat

# ftrace and trace-cmd print "comm-pid", perf "comm pid" or "comm pid/tid". A thread group, the CPU
# and interrupt flags may follow. With the option latency-format, the CPU has no brackets.
_TASK = r"(?:.*?[-\s](?<pid>-?[0-9]+)(?:/-?[0-9]+)?\s+(?:\([- 0-9]+\)\s+)?)?"
_CPU = r"(?:\[[0-9]+\]\s*)?(?:[0-9]*[^ 0-9]\S{3,5}\s+)?"
_VERBOSE = r".*?\s(?<pid>[0-9]+)\s+[0-9]+ [0-9]+ [0-9a-f]{8} [0-9a-f]{8} \[[0-9a-f]+\] "


class _Layout(NamedTuple):
    sign: str  # A regex that every line of it has somewhere. Finding it is quick.
    prefix: str
    unit: str | None  # Of its times.


_LAYOUTS = [
    _Layout(r"[0-9][.,][0-9]+:\s", rf"{_TASK}{_CPU}(?<time>{DECIMAL}):\s+(?:[0-9]+\s+)?", "s"),
    _Layout(r"[0-9]us.?:\s", rf"{_TASK}{_CPU}(?<time>[0-9]+)us.?:\s+", "us"),
    _Layout(r"ms\):\s", rf"{_VERBOSE}(?<time>{DECIMAL})ms \([^)]*\):\s+", "ms"),
    # A trace_clock such as counter or x86-tsc, whose ticks have no known length.
    _Layout(r"\s[0-9]+:\s", rf"{_TASK}{_CPU}[0-9]+:\s+", None),
    _Layout(r"^block_", "(?<pid>)", None),  # The option nocontext-info.
]


def ftrace_formats(
    name: str, head: Sequence[str], event: str, requests: Callable[[pl.DataFrame], pl.DataFrame]
) -> Iterator[TextFormat]:
    """Yield a format for each layout that `head` may have.

    `event` is a regex for the rest of a line, and `requests` turns its groups into `PARSED`.
    """
    for layout in _LAYOUTS:
        if any(map(re.compile(layout.sign).search, head)):
            parse = functools.partial(_parse, f"^{layout.prefix}{event}", layout.unit, requests)
            yield TextFormat(name, parse, [*_overflow(head), *(() if layout.unit else [NO_TIMES])])


def _parse(
    pattern: str,
    unit: str | None,
    requests: Callable[[pl.DataFrame], pl.DataFrame],
    lines: pl.Series,
) -> pl.DataFrame:
    rows = requests(lines.str.extract_groups(pattern).struct.unnest())
    if unit:
        return rows.with_columns(time=nanoseconds(rows["time"], unit))
    # With no times, a completion gives no latency.
    return rows.with_columns(pl.col("step").replace(Step.COMPLETE.value, Step.OTHER.value))


def _overflow(head: Sequence[str]) -> Iterator[Notice]:
    """Yield a notice if ftrace's header says that it kept fewer entries than it wrote."""
    counts = re.compile(r"#(?: entries-in-buffer/entries-written:| latency: .*#)\s*(\d+)/(\d+)")
    if any(match[1] != match[2] for match in map(counts.match, head) if match):
        yield Notice(
            NoticeCode.CUT_SHORT,
            "ftrace's buffer overflowed, so the start of this trace is incomplete. Raise "
            "buffer_size_kb, or read trace_pipe.",
        )
