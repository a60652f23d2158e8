# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The default output of blkparse and btrace."""

from collections.abc import Sequence

import polars as pl

from seekscope.sources.traces.events import Step
from seekscope.sources.traces.fields import DECIMAL, integers, nanoseconds
from seekscope.sources.traces.text_format import TextFormat

# Flushes have no range, and commands passed through to the device have a bare byte count.
_LINE = (
    rf"^(?<disk>[0-9]+,[0-9]+)\s+[0-9]+\s+[0-9]+\s+(?<time>{DECIMAL})\s+(?<pid>-?[0-9]+)\s+"
    r"(?<action>[A-Za-z]{1,2})\s+(?<op>[A-Z]+)"
    r"(?:\s+(?<sector>\S+)\s+\+\s+(?<sectors>\S+))?[^\[]*(?:\[(?<note>.*)\])?"
)
_STEPS = {"Q": Step.QUEUE, "D": Step.ISSUE, "C": Step.COMPLETE, "R": Step.REQUEUE}


def formats(head: Sequence[str]) -> list[TextFormat]:
    """The one way to read it."""
    return [TextFormat("blkparse", _parse)]


def _parse(lines: pl.Series) -> pl.DataFrame:
    fields = lines.str.extract_groups(_LINE).struct.unnest()
    action, note = pl.col("action"), pl.col("note")
    step = action.replace_strict(_STEPS, default=Step.OTHER, return_dtype=pl.UInt8)
    return fields.with_columns(
        step=pl.when(action.is_not_null()).then(step),
        time=nanoseconds(fields["time"], "s"),
        sector=integers(fields["sector"]),
        # A line that lost its end must not pass for a flush.
        sectors=pl.when(note.is_not_null()).then(integers(fields["sectors"].fill_null("0"))),
        pid=integers(fields["pid"]),
        comm=pl.when(action.is_in(["Q", "D"])).then(note),
        failed=(action == "C") & (note != "0"),
    )
