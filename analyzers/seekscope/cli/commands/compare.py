# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `compare` command."""

import enum
from pathlib import Path
from typing import Annotated

from seekscope.base.errors import SeekscopeError
from seekscope.cli.options import DiskOption, JsonFlag, SpanOption, argument, option


class _Test(enum.StrEnum):
    STUDENT = "student"
    WELCH = "welch"
    MANN_WHITNEY = "mann-whitney"


def command(
    a: Annotated[Path, argument("A", "The runs before; - for stdin.")],
    others: Annotated[list[Path] | None, argument("[B]...", "The runs after.")] = None,
    test: Annotated[
        _Test, option("--test", "The statistical test; student is ministat's.")
    ] = _Test.STUDENT,
    confidence: Annotated[float, option("--confidence -c PERCENT", "From 50 to 99.999.")] = 95,
    metric: Annotated[
        list[str] | None,
        option("--metric NAME", "Only this metric, phase or figure. May be repeated."),
    ] = None,
    column: Annotated[
        str | None, option("--column -C N|HEADING", "The column of a table to read.")
    ] = None,
    delimiter: Annotated[
        str | None, option("--delimiter -d CHAR", "The column separator, if --column cannot tell.")
    ] = None,
    disk: DiskOption = None,
    span: SpanOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Test whether sets of runs differ from the first.

    A set is a result of bench, a trace, a capture or a directory of them, a column of numbers, the
    output of time or of Go's benchmarks, or hyperfine's JSON. A review's JSON holds two.
    Differences are B minus A. A single set is only summarised. Two scans of a tree get their
    exact difference, by subtree.
    """
    from seekscope.compare.comparison import compare_samples, select_metrics
    from seekscope.compare.inputs import ReadOptions, read_samples
    from seekscope.compare.output import show_comparisons, show_sample

    if not 50 <= confidence <= 99.999:
        raise SeekscopeError(f"cannot test at {confidence:g}%", "Give a confidence such as 95.")
    samples = read_samples([a, *(others or ())], ReadOptions(column, delimiter, disk, span))
    if metric:
        for sample in samples:
            select_metrics(sample, metric)
    if len(samples) == 1:
        show_sample(samples[0], as_json=as_json)
    else:
        pairs = [(samples[0], other) for other in samples[1:]]
        comparisons = [compare_samples(*pair, test.value, confidence) for pair in pairs]
        scans = [[each.scan for each in pair if each.scan and not metric] for pair in pairs]
        show_comparisons(comparisons, scans, as_json=as_json)
