# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Linux's block tracepoints as ftrace, `trace-cmd report` and `perf script` print them."""

from collections.abc import Sequence

import polars as pl

from seekscope.capture.notices import Notice, NoticeCode
from seekscope.sources.traces.events import Step
from seekscope.sources.traces.fields import DECIMAL, nanoseconds
from seekscope.sources.traces.formats import TextFormat

# ftrace and trace-cmd print "comm-pid", perf "comm pid" or "comm pid/tid". A thread group, the CPU
# and interrupt flags may follow.
_PREFIX = (
    r"^(?:(?<comm>.*?)\s*[-\s](?<pid>-?[0-9]+)(?:/-?[0-9]+)?\s+(?:\([- 0-9]+\)\s+)?)?"
    rf"(?:\[[0-9]+\]\s*)?(?:[^ 0-9]\S{{3,5}}\s+)?(?<time>{DECIMAL}):\s+(?:[0-9]+\s+)?"
    r"(?:[a-z_0-9]+:)?(?<event>[a-z_0-9]+):"
)
_REQUEST = (
    r"(?:\s+(?<disk>[0-9]+,[0-9]+)\s+(?<op>\S+)\s+(?:[0-9]+\s+)?(?:\([^)]*\)\s+)?"
    r"(?<sector>\S+)\s+\+\s+(?<sectors>\S+)[^\[]*\[(?<note>.*)\])?"
)
_STEPS = {
    "block_bio_queue": Step.QUEUE,
    "block_rq_insert": Step.QUEUE,
    "block_rq_issue": Step.ISSUE,
    "block_rq_complete": Step.COMPLETE,
    "block_rq_requeue": Step.REQUEUE,
}


def formats(head: Sequence[str]) -> list[TextFormat]:
    """Return the only variant of this format."""
    return [TextFormat("tracepoint text", _parse, _overflow_notice(head))]


def _overflow_notice(head: Sequence[str]) -> Notice | None:
    """Return a notice if ftrace's header says that it kept fewer entries than it wrote."""
    for line in head:
        counts = line.partition("entries-in-buffer/entries-written:")[2].split()
        kept, _, written = counts[0].partition("/") if counts else ("", "", "")
        if kept != written:
            return Notice(
                NoticeCode.CUT_SHORT,
                "ftrace's buffer overflowed, so the start of this trace is incomplete. Raise "
                "buffer_size_kb, or read trace_pipe.",
            )
    return None


def _parse(lines: pl.Series) -> pl.DataFrame:
    fields = lines.str.extract_groups(_PREFIX + _REQUEST).struct.unnest()
    event, note = pl.col("event"), pl.col("note")
    step = event.replace_strict(_STEPS, default=Step.OTHER, return_dtype=pl.UInt8)
    return fields.with_columns(
        step=pl.when(event.is_not_null()).then(step),
        time=nanoseconds(fields["time"], "s"),
        sector=fields["sector"].cast(pl.Int64, strict=False),
        sectors=fields["sectors"].cast(pl.Int64, strict=False),
        pid=fields["pid"].cast(pl.Int64, strict=False),
        # The prefix says "<...>" once the kernel has forgotten a name, but the event keeps it.
        comm=pl.when(step.is_in([Step.QUEUE, Step.ISSUE])).then(note),
        failed=(step == Step.COMPLETE) & (note != "0"),
    )
