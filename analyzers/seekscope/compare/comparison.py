# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Comparing two independent samples, metric by metric."""

from dataclasses import dataclass

from seekscope.base.errors import SeekscopeError
from seekscope.compare import statistics
from seekscope.compare.sample import Sample
from seekscope.compare.statistics import Estimate, Summary, summarise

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


def compare_samples(a: Sample, b: Sample, test: str, confidence: float) -> SampleComparison:
    """Test each metric that both samples have."""
    a, b = _with_matching_name(a, b), _with_matching_name(b, a)
    shared = [name for name in a.metrics if name in b.metrics]
    if not shared:
        raise SeekscopeError(
            f"{a.name} and {b.name} have no metric in common",
            "Compare results of the same kind and workload.",
        )
    lost, complete = a.lost_events + b.lost_events, not (a.why_incomplete or b.why_incomplete)
    metrics = []
    for name in shared:
        first, second = summarise(a.metrics[name]), summarise(b.metrics[name])
        estimate = TESTS[test](first, second, confidence / 100)
        if not complete or name in a.advisory | b.advisory:
            estimate = Estimate(estimate.difference, estimate.margin)  # Drop the verdict.
        metrics.append(_metric(name, first, second, estimate))
    return SampleComparison(
        a.name, b.name, test, confidence, metrics, lost, complete, _warnings(a, b)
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
        f"In {sample.name}, {sample.why_incomplete}, so there is no verdict."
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
