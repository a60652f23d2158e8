# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The verdict on paired runs.

Only the costs decide: modelled disk time, name-cache misses and NFS calls. Requests, seeks, groups
and extents explain a change, and can each rise while the disk does less work.
"""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from seekscope.bench.results import Bench, Run, why_runs_incomplete
from seekscope.compare.comparison import Metric
from seekscope.compare.runs import sample_of
from seekscope.compare.statistics import MIN_RUNS, holm, paired_log_ratio, summarise
from seekscope.findings.finding import SEVERITIES, Finding

Verdict = Literal["regression", "improvement", "no-difference", "inconclusive"]

# The figures that decide, each with the least value that matters. Smaller ones count as equal.
_COSTS = {"modelled_seconds": 0.05, "name_misses": 10.0, "rpcs": 10.0}
_WALL_TIME = {"real": 0.05}


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What counts as a change. Both figures are percentages."""

    threshold: float
    confidence: float
    wall_time: bool = False


class Pairing(NamedTuple):
    """One workload's results on both sides. Runs at the same index share a seed."""

    base: Bench
    candidate: Bench


@dataclass(frozen=True)
class ReviewMetric(Metric):
    """Only a metric that `decides` is tested. Its p-value is corrected for the number of those."""

    decides: bool = False

    @property
    def most_percent(self) -> float:
        """The upper end of the change's interval, which lies further away than the lower."""
        half = self.percent_margin or 0
        return half + math.hypot(100 * _ratio(self), half) - 100


@dataclass(frozen=True)
class Judgement:
    """The verdict and its grounds. `doubts` say why there could be no clean pass."""

    verdict: Verdict
    regressed: list[str]
    improved: list[str]
    findings: list[Finding]  # New in the candidate, or more severe there.
    resolved_findings: list[Finding]
    doubts: list[str]
    lost_events: int
    complete: bool
    metrics: list[ReviewMetric]


def judge(pairings: Sequence[Pairing], rules: Rules, doubts: Sequence[str] = ()) -> Judgement:
    """Judge all workloads together. A regression stands despite doubts; nothing else does."""
    metrics = _corrected([one for pairing in pairings for one in _metrics(pairing, rules)], rules)
    proven = [metric for metric in metrics if metric.significant]
    # The same ratio either way, so that swapping the sides mirrors the verdict.
    factor = 1 + rules.threshold / 100
    regressed = [metric.name for metric in proven if _ratio(metric) > factor]
    improved = [metric.name for metric in proven if _ratio(metric) < 1 / factor]
    doubts = [*doubts, *(doubt for one in pairings for doubt in _doubts(one, metrics))]
    verdict: Verdict = "improvement" if improved else "no-difference"
    if regressed or doubts:
        verdict = "regression" if regressed else "inconclusive"
    return Judgement(
        verdict=verdict,
        regressed=regressed,
        improved=improved,
        findings=_distinct([_gained(one.base.runs, one.candidate.runs) for one in pairings]),
        resolved_findings=_distinct([_gained(b.runs, a.runs) for a, b in pairings]),
        doubts=list(dict.fromkeys(doubts)),
        lost_events=sum(run.lost_events for one in pairings for side in one for run in side.runs),
        complete=all(run.complete for one in pairings for side in one for run in side.runs),
        metrics=metrics,
    )


def _ratio(metric: Metric) -> float:
    return 1 + (metric.percent or 0) / 100


def _whole_pairs(pairing: Pairing) -> list[tuple[Run, Run]]:
    # An incomplete run looks cheaper than it was, so the other side would seem to regress.
    pairs = zip(pairing.base.runs, pairing.candidate.runs, strict=True)
    return [(a, b) for a, b in pairs if a.complete and b.complete]


def _metrics(pairing: Pairing, rules: Rules) -> Iterator[ReviewMetric]:
    pairs = _whole_pairs(pairing)
    if not pairs:
        return
    base, candidate = (sample_of(runs, "") for runs in zip(*pairs, strict=True))
    floors = _COSTS | (_WALL_TIME if rules.wall_time else {})
    for name, before in base.metrics.items():
        if name in candidate.metrics:
            emulated = name in base.advisory | candidate.advisory
            floor = None if emulated else floors.get(name.rpartition(".")[2])
            full_name = f"{pairing.base.workload}.{name}"
            yield _metric(full_name, before, candidate.metrics[name], floor, rules)


def _metric(
    name: str, before: list[float], after: list[float], floor: float | None, rules: Rules
) -> ReviewMetric:
    a, b = summarise(before), summarise(after)
    percent = 100 * (b.mean - a.mean) / abs(a.mean) if a.mean else None
    shown = ReviewMetric(name, b.mean - a.mean, None, percent, None, None, None, a, b)
    if floor is None:
        return shown
    estimate = paired_log_ratio(before, after, rules.confidence / 100, floor=floor)
    ratio = math.exp(estimate.difference)
    shown = replace(shown, decides=True, percent=100 * (ratio - 1), p_value=estimate.p_value)
    if estimate.margin is None:
        return shown
    # Half the width of the ratio's interval, which is lopsided. The bound keeps it finite.
    half = ratio * math.sinh(min(estimate.margin, 100))
    return replace(shown, margin=half * a.mean, percent_margin=100 * half)


def _corrected(metrics: list[ReviewMetric], rules: Rules) -> list[ReviewMetric]:
    raw = {metric.name: metric.p_value for metric in metrics if metric.p_value is not None}
    corrected = dict(zip(raw, holm(list(raw.values())), strict=True))
    level = 1 - rules.confidence / 100
    return [
        replace(metric, p_value=p, significant=p <= level)
        if (p := corrected.get(metric.name)) is not None
        else metric
        for metric in metrics
    ]


def _doubts(pairing: Pairing, metrics: Sequence[ReviewMetric]) -> Iterator[str]:
    workload = pairing.base.workload
    for name, side in pairing._asdict().items():
        if reason := why_runs_incomplete(side.runs):
            yield f"In the {name}'s runs of {workload}, {reason}."
        for probe in ("io", "nfs"):
            if why := side.runs[0].not_recorded.get(probe):
                yield f"The {name} could not record {probe}: {why}."
    pairs = len(_whole_pairs(pairing))
    if pairs < MIN_RUNS:
        yield f"A verdict needs {MIN_RUNS} whole pairs of runs, and {workload} has {pairs}."
    elif not any(metric.decides and metric.name.startswith(f"{workload}.") for metric in metrics):
        yield f"No cost of {workload} was recorded in every run of both sides."


def _severities(runs: Sequence[Run]) -> dict[str, float]:
    # The median over the runs, where 0 is absent: one odd run neither adds a finding nor hides it.
    ranks = [
        Counter({finding.id: SEVERITIES.index(finding.severity) + 1 for finding in run.findings})
        for run in runs
    ]
    return {name: statistics.median(one[name] for one in ranks) for run in ranks for name in run}


def _gained(before: Sequence[Run], after: Sequence[Run]) -> list[Finding]:
    old, new = _severities(before), _severities(after)
    findings = (finding for run in after for finding in run.findings)
    return [finding for finding in findings if new[finding.id] >= old.get(finding.id, 0) + 1]


def _distinct(groups: Sequence[Sequence[Finding]]) -> list[Finding]:
    first: dict[str, Finding] = {}
    for finding in (finding for group in groups for finding in group):
        first.setdefault(finding.id, finding)
    return list(first.values())
