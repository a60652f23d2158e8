# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The verdict on all workloads together."""

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from seekscope.bench.results import BenchResult, Run, why_runs_incomplete
from seekscope.compare.statistics import MIN_RUNS
from seekscope.findings.finding import SEVERITIES, Finding
from seekscope.review.cause import WorkloadTotals, workload_totals
from seekscope.review.costs import (
    RangeEnd,
    ReviewedMetric,
    VerdictRules,
    review_metrics,
)
from seekscope.review.pairs import PairedResults
from seekscope.review.sequence import SIDES, pairs_to_settle

Verdict = Literal["regression", "improvement", "no-difference", "inconclusive"]

PLACES_IN_RANGE: dict[RangeEnd | None, str] = {
    None: "by the best estimate",
    "low": "at the model's quick end",
    "high": "at the model's slow end",
}
_COSTS_BY_PROBE = {"io": "disk time", "names": "name-cache misses", "nfs": "NFS calls"}


@dataclass(frozen=True)
class Judgement:
    """The verdict and its evidence. `doubts` are the reasons why it cannot be a pass."""

    verdict: Verdict
    regressed: list[str]
    improved: list[str]
    faults: dict[str, list[str]]  # By side: what was wrong with its health.
    cause: str | None  # That of `most_changed`.
    totals: list[WorkloadTotals]
    findings: list[Finding]  # New in the candidate, or more severe there.
    resolved_findings: list[Finding]
    doubts: list[str]
    lost_events: int
    complete: bool
    metrics: list[ReviewedMetric]
    range_ends: list[ReviewedMetric]  # The disk times again, at each end of the model's range.
    disagreements: list[str]  # A sentence for each disk time that the model's ends judge apart.
    most_changed: ReviewedMetric | None  # The cost that regressed most, or else that improved most.

    @property
    def candidate_failed(self) -> bool:
        """Whether only the candidate was unhealthy."""
        return _only_candidate_in(self.faults)


def _only_candidate_in(faults: Mapping[str, Sequence[str]]) -> bool:
    return bool(faults["candidate"]) and not faults["base"]


def judge_runs(
    pairings: Sequence[PairedResults],
    rules: VerdictRules,
    doubts: Sequence[str] = (),
    failures: Mapping[str, str] | None = None,
) -> Judgement:
    """Return one verdict for all workloads. A doubt prevents a pass, but not a regression.

    `failures` has, by side, what kept it from finishing a run.
    """
    by_workload = [(pairing, review_metrics(pairing, rules)) for pairing in pairings]
    metrics = [metric for _, own in by_workload for metric in own]
    faults = _faults(pairings, failures or {})
    regressed = list(dict.fromkeys(each.name for each in metrics if each.outcome == "worse"))
    better = (each.name for each in metrics if each.outcome == "better" and not each.end)
    improved = [name for name in better if name not in regressed]
    doubts = [*doubts, *(f"The base is not healthy: {fault}." for fault in faults["base"])]
    if not any(faults.values()):  # A fault ends the runs early, which is no further doubt.
        doubts += (doubt for each in by_workload for doubt in _doubts(*each))
    verdict: Verdict = "improvement" if improved else "no-difference"
    if regressed or _only_candidate_in(faults):
        verdict = "regression"
    elif doubts:
        verdict = "inconclusive"
    totals = [workload_totals(pairing, _changed(own), rules) for pairing, own in by_workload]
    most_changed = next(iter(_changed(metrics)), None)
    causes = (
        t.cause for t, (_, own) in zip(totals, by_workload, strict=True) if most_changed in own
    )
    runs = [run for pairing in pairings for side in pairing for run in side.runs]
    return Judgement(
        verdict=verdict,
        regressed=regressed,
        improved=improved,
        faults=faults,
        cause=next(causes, None),
        totals=totals,
        findings=_new_findings(pairings),
        resolved_findings=_new_findings((candidate, base) for base, candidate in pairings),
        doubts=list(dict.fromkeys(doubts)),
        lost_events=sum(run.lost_events for run in runs),
        complete=all(run.complete for run in runs),
        metrics=[metric for metric in metrics if not metric.end],
        range_ends=[metric for metric in metrics if metric.end],
        disagreements=list(_disagreements(metrics)),
        most_changed=most_changed,
    )


def _changed(metrics: Sequence[ReviewedMetric]) -> list[ReviewedMetric]:
    """Return the costs that regressed, or else those that improved, the most changed first."""
    worse = [metric for metric in metrics if metric.outcome == "worse"]
    better = [metric for metric in metrics if metric.outcome == "better" and not metric.end]
    # Over its threshold, as a small phase has a high one.
    return sorted(
        worse or better,
        key=lambda each: (bool(each.end), -abs(each.percent or 0) / (each.threshold or 1)),
    )


def _faults(pairings: Sequence[PairedResults], failures: Mapping[str, str]) -> dict[str, list[str]]:
    faults = {}
    for index, side in enumerate(SIDES):
        seen = [fault for each in pairings for run in each[index].runs for fault in run.faults]
        faults[side] = list(dict.fromkeys(filter(None, [*seen, failures.get(side)])))
    return faults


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


def _doubts(pairing: PairedResults, metrics: Sequence[ReviewedMetric]) -> Iterator[str]:
    """Yield each reason why this workload gives no pass, with what would settle it."""
    workload = pairing.base.workload
    for name, side in zip(SIDES, pairing, strict=True):
        if reason := why_runs_incomplete(side.runs):
            yield f"In the {name}'s runs of {workload}, {reason}. Lower --scale, or the load."
    for probe, cost in _COSTS_BY_PROBE.items():
        if why := next(filter(None, (s.runs[0].not_recorded.get(probe) for s in pairing)), None):
            remedy = "Try another kernel" if pairing.base.side.in_guest else "Try a guest's kernel"
            yield (
                f"{workload} is judged on {cost}, which could not be recorded: {why.rstrip('.')}. "
                f"{remedy}, or another workload."
            )
    pairs = len(pairing.comparable_runs[0])
    if pairs < MIN_RUNS:
        yield f"A verdict needs {MIN_RUNS} whole pairs of runs, and {workload} has {pairs}."
    elif not any(metric.decides for metric in metrics):
        yield f"No cost of {workload} was recorded in every run of both sides."
    elif not any(metric.outcome == "worse" for metric in metrics):
        yield from _open_question([metric for metric in metrics if metric.may_have_risen])


def _open_question(costs: Sequence[ReviewedMetric]) -> Iterator[str]:
    if not costs:
        return
    worst = max(costs, key=lambda cost: cost.upper_percent / (cost.threshold or 1))
    where = f" {PLACES_IN_RANGE[worst.end]}" if worst.end else ""
    pairs = pairs_to_settle(costs)
    remedy = f"About {pairs} pairs should settle it: pass --max-runs {pairs}, or raise --scale."
    yield (
        f"{worst.name} changed by {worst.percent:+.1f}%{where}, and {worst.a.n} pairs do not rule "
        f"out a rise of {worst.upper_percent:,.1f}%. "
        + (remedy if pairs else "More pairs would hardly settle it: change --threshold or --scale.")
    )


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
