# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The verdict on paired runs.

Only the costs decide: modelled disk time, name-cache misses and NFS calls. Requests, seeks, groups
and extents explain a change, and can each rise while the disk does less work. Disk time is also
judged at both ends of the model's range, as a patch must not slow down any kind of drive.
"""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

from seekscope.base.errors import SeekscopeError
from seekscope.bench.results import BenchResult, Run, why_runs_incomplete
from seekscope.compare.comparison import ComparedMetric, sample_of_runs
from seekscope.compare.statistics import MIN_RUNS, holm, paired_log_ratio, summarise
from seekscope.findings.finding import SEVERITIES, Finding

Verdict = Literal["regression", "improvement", "no-difference", "inconclusive"]
Outcome = Literal["worse", "better"]
RangeEnd = Literal["low", "high"]

# The figures that decide, each with a floor: all values below it count as equal.
_COSTS = {"modelled_seconds": 0.05, "name_misses": 10.0, "rpcs": 10.0}
_WALL_TIME = {"real": 0.05}
PLACES_IN_RANGE: dict[RangeEnd | None, str] = {
    None: "by the best estimate",
    "low": "at the model's quick end",
    "high": "at the model's slow end",
}


@dataclass(frozen=True, kw_only=True)
class VerdictRules:
    """What counts as a change. Both figures are percentages."""

    threshold: float
    confidence: float
    wall_time: bool = False

    def __post_init__(self) -> None:
        if not (50 <= self.confidence <= 99.999 and 0 <= self.threshold < 1e6):
            raise SeekscopeError(
                f"cannot judge a change of {self.threshold:g}% at {self.confidence:g}% confidence",
                "Give a threshold of 0 or more, and a confidence from 50 to 99.999.",
            )


class PairedResults(NamedTuple):
    """One workload's results on both sides. Runs at the same index share a seed."""

    base: BenchResult
    candidate: BenchResult


@dataclass(frozen=True)
class ReviewedMetric(ComparedMetric):
    """A metric of a review. Only one that `decides` is tested, and has a corrected p-value."""

    decides: bool = False
    end: RangeEnd | None = None  # For disk time at an end of the model's range.
    outcome: Outcome | None = None  # Set if a change beyond the threshold was proven.

    @property
    def upper_percent(self) -> float:
        """The upper end of the change's confidence interval, which is symmetric in logarithms."""
        half = self.percent_margin or 0
        return half + math.hypot(100 * _ratio(self), half) - 100


@dataclass(frozen=True)
class Judgement:
    """The verdict and its evidence. `doubts` are the reasons why it cannot be a pass."""

    verdict: Verdict
    regressed: list[str]
    improved: list[str]
    findings: list[Finding]  # New in the candidate, or more severe there.
    resolved_findings: list[Finding]
    doubts: list[str]
    lost_events: int
    complete: bool
    metrics: list[ReviewedMetric]
    range_ends: list[ReviewedMetric]  # The disk times again, at each end of the model's range.
    disagreements: list[str]  # A sentence for each disk time that the model's ends judge apart.
    most_changed: ReviewedMetric | None  # The cost that regressed most, or else that improved most.


def judge_runs(
    pairings: Sequence[PairedResults], rules: VerdictRules, doubts: Sequence[str] = ()
) -> Judgement:
    """Return one verdict for all workloads. A doubt prevents a pass, but not a regression."""
    metrics = [metric for pairing in pairings for metric in _metrics(pairing, rules)]
    metrics = _with_holm_correction(metrics, rules)
    metrics = [replace(metric, outcome=_outcome(metric, rules)) for metric in metrics]
    worse = [metric for metric in metrics if metric.outcome == "worse"]
    regressed = list(dict.fromkeys(metric.name for metric in worse))
    better = [
        metric
        for metric in metrics
        if metric.outcome == "better" and not metric.end and metric.name not in regressed
    ]
    improved, changed = [metric.name for metric in better], worse or better
    doubts = [*doubts, *(doubt for pairing in pairings for doubt in _doubts(pairing, metrics))]
    verdict: Verdict = "improvement" if improved else "no-difference"
    if regressed or doubts:
        verdict = "regression" if regressed else "inconclusive"
    runs = [run for pairing in pairings for side in pairing for run in side.runs]
    return Judgement(
        verdict=verdict,
        regressed=regressed,
        improved=improved,
        findings=_new_findings(pairings),
        resolved_findings=_new_findings((candidate, base) for base, candidate in pairings),
        doubts=list(dict.fromkeys(doubts)),
        lost_events=sum(run.lost_events for run in runs),
        complete=all(run.complete for run in runs),
        metrics=[metric for metric in metrics if not metric.end],
        range_ends=[metric for metric in metrics if metric.end],
        disagreements=list(_disagreements(metrics)),
        most_changed=max(
            changed, key=lambda each: (not each.end, abs(each.percent or 0)), default=None
        ),
    )


def _outcome(metric: ReviewedMetric, rules: VerdictRules) -> Outcome | None:
    # The same ratio either way, so that swapping the sides mirrors the verdict.
    factor = 1 + rules.threshold / 100
    if metric.significant and not 1 / factor <= _ratio(metric) <= factor:
        return "worse" if _ratio(metric) > 1 else "better"
    return None


def _disagreements(metrics: Sequence[ReviewedMetric]) -> Iterator[str]:
    for name in dict.fromkeys(metric.name for metric in metrics if metric.end):
        same = [metric for metric in metrics if metric.name == name]
        if len({metric.outcome for metric in same}) > 1:
            judged = (
                f"{each.outcome or 'not proven to differ'} {PLACES_IN_RANGE[each.end]} "
                f"({each.percent:+.1f}%)"
                for each in same
            )
            yield f"{name} depends on the drive: it is {'; '.join(judged)}."


def _ratio(metric: ComparedMetric) -> float:
    return 1 + (metric.percent or 0) / 100


def _complete_pairs(pairing: PairedResults) -> list[tuple[Run, Run]]:
    """Return the pairs in which both runs are complete. An incomplete run looks too cheap."""
    pairs = zip(pairing.base.runs, pairing.candidate.runs, strict=True)
    return [(a, b) for a, b in pairs if a.complete and b.complete]


def _metrics(pairing: PairedResults, rules: VerdictRules) -> Iterator[ReviewedMetric]:
    pairs = _complete_pairs(pairing)
    if not pairs:
        return
    base, candidate = (sample_of_runs(runs, "") for runs in zip(*pairs, strict=True))
    floors = _COSTS | (_WALL_TIME if rules.wall_time else {})
    for name, before in base.metrics.items():
        if name in candidate.metrics:
            emulated = name in base.advisory | candidate.advisory
            floor = None if emulated else floors.get(name.rpartition(".")[2])
            full_name = f"{pairing.base.workload}.{name}"
            yield _metric(full_name, before, candidate.metrics[name], floor, rules)
    yield from _metrics_at_ends(pairing.base.workload, pairs, rules)


def _metrics_at_ends(
    workload: str, pairs: Sequence[tuple[Run, Run]], rules: VerdictRules
) -> Iterator[ReviewedMetric]:
    ranges = [
        {phase.name: phase.modelled_seconds_range for phase in run.phases}
        for pair in pairs
        for run in pair
    ]
    for phase in ranges[0]:
        known = [ends for each in ranges if (ends := each.get(phase))]
        if len(known) < len(ranges) or all(low == high for low, high in known):
            continue
        for end, values in zip(get_args(RangeEnd), zip(*known, strict=True), strict=True):
            name, floor = f"{workload}.{phase}.modelled_seconds", _COSTS["modelled_seconds"]
            yield replace(_metric(name, [*values[::2]], [*values[1::2]], floor, rules), end=end)


def _metric(
    name: str, before: list[float], after: list[float], floor: float | None, rules: VerdictRules
) -> ReviewedMetric:
    """Return the change in one metric. It is tested, and decides, only if it has a `floor`."""
    a, b = summarise(before), summarise(after)
    percent = 100 * (b.mean - a.mean) / abs(a.mean) if a.mean else None
    shown = ReviewedMetric(name, b.mean - a.mean, None, percent, None, None, None, a, b)
    if floor is None:
        return shown
    estimate = paired_log_ratio(before, after, rules.confidence / 100, floor=floor)
    ratio = math.exp(estimate.difference)
    shown = replace(shown, decides=True, percent=100 * (ratio - 1), p_value=estimate.p_value)
    if estimate.margin is None:
        return shown
    # Half the width of the ratio's asymmetric interval. The cap keeps sinh from overflowing.
    half = ratio * math.sinh(min(estimate.margin, 100))
    return replace(shown, margin=half * a.mean, percent_margin=100 * half)


def _with_holm_correction(
    metrics: list[ReviewedMetric], rules: VerdictRules
) -> list[ReviewedMetric]:
    raw = {row: metric.p_value for row, metric in enumerate(metrics) if metric.p_value is not None}
    corrected = dict(zip(raw, holm(list(raw.values())), strict=True))
    level = 1 - rules.confidence / 100
    return [
        replace(metric, p_value=p, significant=p <= level)
        if (p := corrected.get(row)) is not None
        else metric
        for row, metric in enumerate(metrics)
    ]


def _doubts(pairing: PairedResults, metrics: Sequence[ReviewedMetric]) -> Iterator[str]:
    workload = pairing.base.workload
    for name, side in pairing._asdict().items():
        if reason := why_runs_incomplete(side.runs):
            yield f"In the {name}'s runs of {workload}, {reason}."
        for probe in ("io", "nfs"):
            if why := side.runs[0].not_recorded.get(probe):
                yield f"The {name} could not record {probe}: {why}."
    pairs = len(_complete_pairs(pairing))
    if pairs < MIN_RUNS:
        yield f"A verdict needs {MIN_RUNS} whole pairs of runs, and {workload} has {pairs}."
    elif not any(metric.decides and metric.name.startswith(f"{workload}.") for metric in metrics):
        yield f"No cost of {workload} was recorded in every run of both sides."


def _median_severities(runs: Sequence[Run]) -> dict[str, float]:
    """Return each finding's median rank, 0 for absent, so that one odd run changes nothing."""
    ranks = [
        Counter({finding.id: SEVERITIES.index(finding.severity) + 1 for finding in run.findings})
        for run in runs
    ]
    return {name: statistics.median(rank[name] for rank in ranks) for run in ranks for name in run}


def _new_findings(pairs: Iterable[tuple[BenchResult, BenchResult]]) -> list[Finding]:
    """Return the findings that are new or more severe in the second of a pair, once for each id."""
    found: dict[str, Finding] = {}
    for before, after in pairs:
        old, new = _median_severities(before.runs), _median_severities(after.runs)
        for finding in (finding for run in after.runs for finding in run.findings):
            if new[finding.id] >= old.get(finding.id, 0) + 1:
                found.setdefault(finding.id, finding)
    return list(found.values())
