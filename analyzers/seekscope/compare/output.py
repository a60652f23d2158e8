# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What `compare` prints."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.decay import subtree_changes
from seekscope.bench.results import TIMES
from seekscope.compare import ministat
from seekscope.compare.comparison import ComparedMetric, Sample, SampleComparison
from seekscope.compare.scans import scan_blocks
from seekscope.compare.statistics import MIN_RUNS, enough_for_ranks, pooled_deviation, summarise
from seekscope.render.blocks import Cell, Listing, Paragraph, Span, Stack
from seekscope.render.console import notice, print_json
from seekscope.render.terminal import print_blocks

# More metrics than `time` gives would scroll away as plots, so they become one table.
_MAX_PLOTS = 4
_MAX_LISTED_RUNS = 10


def format_figure(value: float) -> str:
    """Return a measurement of any unit, to about four digits."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _format_change(metric: ComparedMetric) -> str:
    """Return a difference as a percentage with its margin."""
    if metric.percent is None:
        return "-" if metric.difference == 0 else f"{metric.difference:+.4g}"
    margin = "" if metric.percent_margin is None else f" ±{metric.percent_margin:.1f}"
    return f"{metric.percent:+.1f}%{margin}"


def show_sample(sample: Sample, *, as_json: bool) -> None:
    """Print the statistics of a single sample."""
    summaries = {name: summarise(values) for name, values in sample.metrics.items()}
    if as_json:
        blank = dict.fromkeys(("difference", "margin", "percent", "significant", "b"))
        metrics = [{"name": name, **blank, "a": summary} for name, summary in summaries.items()]
        facts = {
            "lost_events": sample.lost_events,
            "complete": not sample.why_incomplete,
            "warnings": sample.warnings,
        }
        print_json({"schema": 1, "a": sample.name, "b": None, "metrics": metrics, **facts})
        return
    print(f"{ministat.SYMBOLS[0]} {sample.name}")
    _print(_time_table([sample.metrics]))
    for name, summary in summaries.items():
        _print(_heading(name))
        _print(ministat.plot([summary]) if len(summaries) <= _MAX_PLOTS else [])
        _print(ministat.table([summary]))
    if sample.why_incomplete:
        notice(f"Warning: In {sample.name}, {sample.why_incomplete}.")
    _warn(sample.warnings)


def show_comparisons(
    comparisons: Sequence[SampleComparison], scans: Sequence[Sequence[Assessment]], *, as_json: bool
) -> None:
    """Print each comparison. If its two sides are `scans`, print their difference by subtree."""
    documents = []
    for number, (comparison, pair) in enumerate(zip(comparisons, scans, strict=True)):
        changes = subtree_changes(pair[0], pair[1]) if len(pair) == 2 else None
        if as_json:
            documents.append({"schema": 1, **msgspec.to_builtins(comparison), "subtrees": changes})
            continue
        _print([""] if number else [])
        if changes:
            print_blocks(scan_blocks(pair[0], pair[1], changes))
        else:
            _print_comparison(comparison)
    if as_json:
        print_json({"schema": 1, "comparisons": documents} if documents[1:] else documents[0])


def _print_comparison(comparison: SampleComparison) -> None:
    """Print ministat's plot and figures for each metric, or one table if there are many."""
    for symbol, name in zip(ministat.SYMBOLS, (comparison.a, comparison.b), strict=True):
        print(symbol, name)
    metrics = comparison.metrics
    if len(metrics) > _MAX_PLOTS:
        _print_overview(comparison)
    else:
        sides = [{m.name: m.a.values for m in metrics}, {m.name: m.b.values for m in metrics}]
        _print(_time_table(sides))
        for metric in metrics:
            sets = [metric.a, metric.b]
            _print([*_heading(metric.name), *ministat.plot(sets), *ministat.table(sets)])
            _print(_verdict(metric, comparison))
    _warn(comparison.warnings)


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(line)


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        notice(f"Warning: {warning}")


def _heading(name: str) -> list[str]:
    return [] if name == "value" else ["", f"{name}:"]


def _time_table(sides: Sequence[dict[str, list[float]]]) -> Iterator[str]:
    """Yield a table of each run's times, if there are few, since no input shows dead time."""
    if not all(0 < len(side.get("dead", ())) <= _MAX_LISTED_RUNS for side in sides):
        return
    parts = [part for part in TIMES if part in sides[0]]
    yield ""
    yield " " + "".join(f"{part:>12}" for part in parts)
    for symbol, side in zip(ministat.SYMBOLS, sides, strict=False):
        for run in zip(*(side[part] for part in parts), strict=False):
            yield symbol + "".join(f"{seconds:12.8g}" for seconds in run)


def _verdict(metric: ComparedMetric, comparison: SampleComparison) -> Iterator[str]:
    level = f"{comparison.confidence:.1f}% confidence"
    if metric.significant is False:
        yield f"No difference proven at {level}"
        return
    if metric.significant is None:
        yield f"No verdict: {_why_no_verdict(metric, comparison)}"
    else:
        yield f"Difference at {level}"
    if not comparison.complete:
        return
    yield f"\t{_with_margin(metric.difference, metric.margin, '')}"
    if metric.percent is not None:
        yield f"\t{_with_margin(metric.percent, metric.percent_margin, '%')}"
    if metric.significant and comparison.test == "student":
        yield f"\t(Student's t, pooled s = {pooled_deviation(metric.a, metric.b):g})"
    elif metric.significant:
        test = "Welch's t" if comparison.test == "welch" else "Mann-Whitney U"
        yield f"\t({test}, p = {metric.p_value:.3g})"


def _with_margin(value: float, margin: float | None, unit: str) -> str:
    return f"{value:g}{unit}" + ("" if margin is None else f" +/- {margin:g}{unit}")


def _why_no_verdict(metric: ComparedMetric, comparison: SampleComparison) -> str:
    if not comparison.complete:
        return "events were lost" if comparison.lost_events else "a recording is incomplete"
    if metric.name in comparison.spoilt_by_failures:
        return "some runs failed"
    if min(metric.a.n, metric.b.n) < MIN_RUNS:
        return f"too few runs; each side needs {MIN_RUNS}"
    by_ranks = comparison.test == "mann-whitney"
    if by_ranks and not enough_for_ranks(metric.a, metric.b, comparison.confidence / 100):
        return "too few runs for this test"
    return "the clock was emulated"


def _print_overview(comparison: SampleComparison) -> None:
    verdicts: dict[bool | None, Cell] = {
        True: Span("differs", "strong"),
        False: "unproven",
        None: "none",
    }
    rows: list[list[Cell]] = [
        [
            Span(metric.name, "strong" if metric.significant else "plain"),
            *(format_figure(side.mean) for side in (metric.a, metric.b)),
            _format_change(metric) if comparison.complete else "unknown",
            verdicts[metric.significant],
        ]
        for metric in comparison.metrics
    ]
    unjudged = (metric for metric in comparison.metrics if metric.significant is None)
    reasons = sorted({_why_no_verdict(metric, comparison) for metric in unjudged})
    notes = [
        f"Means; each is tested alone ({comparison.test}, {comparison.confidence:g}% confidence). "
        "--metric NAME plots one.",
        *(f"No verdict: {reason}." for reason in reasons),
    ]
    table = Listing(["metric", *ministat.SYMBOLS, "change", "verdict"], rows)
    print_blocks([Stack([table, *map(Paragraph, notes)])])
