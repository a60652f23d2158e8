# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Samples, which hold the figures of a set of runs, and comparing two metric by metric."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from seekscope.analyses.assessment import Assessment
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.bench.results import TIMES, Run, values_by_metric, why_runs_incomplete
from seekscope.compare import statistics
from seekscope.compare.statistics import Estimate, Summary, summarise

# Release 0.1.0 had none of these, and a program may pick the others by their place in the list.
_LISTED_LAST = ("flushes", "read_bytes", "write_bytes")


@dataclass
class Sample:
    """The values of each metric, one per run."""

    name: str  # Safe to print.
    metrics: dict[str, list[float]]
    lost_events: int = 0
    why_incomplete: str | None = None  # If set, its figures are too low and are never judged.
    # Facts that must be the same in two samples for a fair comparison, such as "workload".
    conditions: dict[str, str] = field(default_factory=dict)
    # Metrics that are shown but never judged, such as wall time under emulation.
    advisory: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    scan: Assessment | None = None  # If it is one scan, and nothing else.
    failed: dict[str, float] = field(default_factory=dict)  # By metric, the share of its runs.
    unit: str | None = None  # That of a column of numbers or of times, if the file gives it.


def sample_of_runs(runs: Sequence[Run], name: str) -> Sample:
    """Return a sample of the figures that all of `runs` have."""
    metrics = values_by_metric(runs)
    emulated = any(run.emulated for run in runs)
    return Sample(
        name,
        metrics,
        lost_events=sum(run.lost_events for run in runs),
        why_incomplete=why_runs_incomplete(runs),
        conditions={"disk model": runs[0].model},
        advisory={key for key in metrics if emulated and key.rpartition(".")[2] in TIMES},
    )


def select_metrics(sample: Sample, wanted: Sequence[str]) -> None:
    """Keep only the metrics that have one of `wanted` among the dotted parts of their name."""
    kept: dict[str, list[float]] = {}
    for part in wanted:
        found = {name: runs for name, runs in sample.metrics.items() if f".{part}." in f".{name}."}
        if not found:
            raise SeekscopeError(
                f"{sample.name} has no metric {printable(part)}",
                f"It has {', '.join(sample.metrics)}.",
            )
        kept |= found
    sample.metrics = kept


TESTS = {
    "student": statistics.student,
    "welch": statistics.welch,
    "mann-whitney": statistics.mann_whitney,
}


@dataclass(frozen=True)
class ComparedMetric:
    """B minus A in one figure. `significant` is None where there is no verdict."""

    name: str
    difference: float
    margin: float | None
    percent: float | None
    percent_margin: float | None
    significant: bool | None
    p_value: float | None
    a: Summary
    b: Summary


@dataclass(frozen=True)
class SampleComparison:
    """The outcome of `compare`. `confidence` is a percentage."""

    a: str
    b: str
    test: str
    confidence: float
    metrics: list[ComparedMetric]
    lost_events: int
    complete: bool
    warnings: list[str]
    spoilt_by_failures: list[str]  # Metrics with no verdict, as only some of their runs failed.


def compare_samples(a: Sample, b: Sample, test: str, confidence: float) -> SampleComparison:
    """Test each metric that both samples have."""
    a, b = _with_matching_name(a, b), _with_matching_name(b, a)
    shared = [name for name in a.metrics if name in b.metrics]
    if not shared:
        raise SeekscopeError(
            f"{a.name} and {b.name} have no metric in common",
            "Compare results of the same kind and workload.",
        )
    shared.sort(key=lambda name: name.endswith(_LISTED_LAST))
    lost, complete = a.lost_events + b.lost_events, not (a.why_incomplete or b.why_incomplete)
    # A command that always exits with 1, as diff may, has not failed.
    failed = {name: {a.failed.get(name, 0), b.failed.get(name, 0)} for name in shared}
    spoilt = [name for name in shared if failed[name] not in ({0}, {1})]
    metrics = []
    for name in shared:
        first, second = summarise(a.metrics[name]), summarise(b.metrics[name])
        estimate = TESTS[test](first, second, confidence / 100)
        if not complete or name in (*a.advisory, *b.advisory, *spoilt):
            estimate = Estimate(estimate.difference, estimate.margin)  # Drop the verdict.
        metrics.append(_metric(name, first, second, estimate))
    return SampleComparison(
        a.name, b.name, test, confidence, metrics, lost, complete, _warnings(a, b), spoilt
    )


def _with_matching_name(sample: Sample, other: Sample) -> Sample:
    """Return `sample` with its unnamed column of numbers called "real", if `other` has that."""
    if list(sample.metrics) == ["value"] and "real" in other.metrics:
        return Sample(sample.name, {"real": sample.metrics["value"]}, warnings=sample.warnings)
    return sample


def _metric(name: str, a: Summary, b: Summary, estimate: Estimate) -> ComparedMetric:
    def percent(value: float | None) -> float | None:
        return 100 * value / abs(a.mean) if value is not None and a.mean else None

    return ComparedMetric(
        name=name,
        difference=estimate.difference,
        margin=estimate.margin,
        percent=percent(estimate.difference),
        percent_margin=percent(estimate.margin),
        significant=estimate.significant,
        p_value=estimate.p_value,
        a=a,
        b=b,
    )


def _warnings(a: Sample, b: Sample) -> list[str]:
    warnings = a.warnings + b.warnings
    warnings += [
        f"In {sample.name}, {sample.why_incomplete}, so there is no verdict. "
        "Its figures are too low."
        for sample in (a, b)
        if sample.why_incomplete
    ]
    warnings += [
        f"The two differ in {fact}: {value} against {b.conditions[fact]}."
        for fact, value in a.conditions.items()
        if b.conditions.get(fact, value) != value
    ]
    if unshared := sorted(a.metrics.keys() ^ b.metrics.keys()):
        warnings.append(f"Only one side has {', '.join(unshared)}.")
    return list(dict.fromkeys(warnings))
