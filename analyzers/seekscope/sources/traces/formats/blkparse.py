# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The default output of blkparse and btrace."""

from collections.abc import Sequence

import polars as pl

from seekscope.sources.traces.events import Step
from seekscope.sources.traces.fields import DECIMAL, nanoseconds
from seekscope.sources.traces.formats import TextFormat

# Flushes have no range, and commands passed through to the device have a bare byte count.
_LINE = (
    rf"^(?<disk>[0-9]+,[0-9]+)\s+[0-9]+\s+[0-9]+\s+(?<time>{DECIMAL})\s+(?<pid>-?[0-9]+)\s+"
    r"(?<action>[A-Za-z]{1,2})\s+(?<op>[A-Z]+)"
    r"(?:\s+(?<sector>\S+)\s+\+\s+(?<sectors>\S+))?[^\[]*(?:\[(?<note>.*)\])?"
)
_STEPS = {"Q": Step.QUEUE, "D": Step.ISSUE, "C": Step.COMPLETE, "R": Step.REQUEUE}


def formats(head: Sequence[str]) -> list[TextFormat]:
    """Return the only variant of this format."""
    return [TextFormat("blkparse", _parse)]


def _parse(lines: pl.Series) -> pl.DataFrame:
    fields = lines.str.extract_groups(_LINE).struct.unnest()
    action, note = pl.col("action"), pl.col("note")
    sectors = fields["sectors"].fill_null("0").cast(pl.Int64, strict=False)
    step = action.replace_strict(_STEPS, default=Step.OTHER, return_dtype=pl.UInt8)
    return fields.with_columns(
        step=pl.when(action.is_not_null()).then(step),
        time=nanoseconds(fields["time"], "s"),
        sector=fields["sector"].cast(pl.Int64, strict=False),
        # A whole line with no range is a flush. A line that is cut short has no note either.
        sectors=pl.when(note.is_not_null()).then(sectors),
        pid=fields["pid"].cast(pl.Int64, strict=False),
        comm=pl.when(action.is_in(["Q", "D"])).then(note),
        failed=(action == "C") & (note != "0"),
    )
