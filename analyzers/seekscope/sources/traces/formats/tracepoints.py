# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Linux's block tracepoints as ftrace, `trace-cmd report` and `perf script` print them."""

from collections.abc import Sequence

import polars as pl

from seekscope.sources.traces.events import Step
from seekscope.sources.traces.formats import TextFormat
from seekscope.sources.traces.ftrace import ftrace_formats

_EVENT = r"(?:[a-z_0-9]+:)?(?<event>[a-z_0-9]+):"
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


def formats(head: Sequence[str], name: str) -> list[TextFormat]:
    """Return a format for each layout that may fit."""
    return list(ftrace_formats("tracepoint text", head, _EVENT + _REQUEST, _requests))


def _requests(fields: pl.DataFrame) -> pl.DataFrame:
    event, note = pl.col("event"), pl.col("note")
    step = event.replace_strict(_STEPS, default=Step.OTHER, return_dtype=pl.UInt8)
    return fields.with_columns(
        step=pl.when(event.is_not_null()).then(step),
        sector=fields["sector"].cast(pl.Int64, strict=False),
        sectors=fields["sectors"].cast(pl.Int64, strict=False),
        pid=fields["pid"].cast(pl.Int64, strict=False),
        # The prefix says "<...>" once the kernel has forgotten a name, but the event keeps it.
        comm=pl.when(step.is_in([Step.QUEUE, Step.ISSUE])).then(note),
        failed=(step == Step.COMPLETE) & (note != "0"),
    )
