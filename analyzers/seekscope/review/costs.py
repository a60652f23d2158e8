# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The change in each cost of one workload, and what the runs prove about it.

Only the costs decide: modelled disk time, name-cache misses and NFS calls. Requests, seeks, groups
and extents explain a change, and can each rise while the disk does less work. Disk time is also
judged at both ends of the model's range, as a patch must not slow down any kind of drive.
"""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from seekscope.base.errors import SeekscopeError
from seekscope.bench.results import Run, values_by_metric
from seekscope.compare.comparison import ComparedMetric
from seekscope.compare.statistics import holm, paired_log_ratio, summarise
from seekscope.review.pairs import PairedResults

Outcome = Literal["worse", "better"]
RangeEnd = Literal["low", "high"]

DISK_TIME = "modelled_seconds"
# The figures that decide, each with a floor: all values below it count as equal.
_COSTS = {DISK_TIME: 1e-4, "name_misses": 10.0, "rpcs": 10.0}
_WALL_TIME = {"real": 0.05}
# A phase is judged as if it were at least this share of its workload, and may rise by this share
# of what the workload saves in all.
_MINOR_SHARE = 0.1


@dataclass(frozen=True, kw_only=True)
class VerdictRules:
    """What counts as a change. The threshold and the confidence are percentages."""

    threshold: float
    confidence: float
    wall_time: bool = False
    # The chance of an error is shared among so many looks at the runs, of so many workloads.
    looks: int = 1
    workload_count: int = 1

    def __post_init__(self) -> None:
        if not (50 <= self.confidence <= 99.999 and 0 <= self.threshold < 1e6):
            raise SeekscopeError(
                f"cannot judge a change of {self.threshold:g}% at {self.confidence:g}% confidence",
                "Give a threshold of 0 or more, and a confidence from 50 to 99.999.",
            )

    @property
    def risk(self) -> float:
        """The chance of an error that the whole review may take."""
        return 1 - self.confidence / 100


@dataclass(frozen=True)
class ReviewedMetric(ComparedMetric):
    """A metric of a review. Only one that `decides` is tested, and has a corrected p-value."""

    decides: bool = False
    end: RangeEnd | None = None  # For disk time at an end of the model's range.
    threshold: float | None = None  # The percentage by which this cost may rise.
    outcome: Outcome | None = None  # Set if a change beyond that was proven.

    @property
    def phase(self) -> str:
        """The middle of its name, WORKLOAD.PHASE.FIGURE."""
        return self.name.rsplit(".", 2)[1]

    @property
    def figure(self) -> str:
        """The end of its name."""
        return self.name.rpartition(".")[2]

    @property
    def ratio(self) -> float:
        """The candidate over the base."""
        return 1 + (self.percent or 0) / 100

    @property
    def upper_percent(self) -> float:
        """The upper end of the change's confidence interval, which is symmetric in logarithms."""
        if self.percent_margin is None:
            return math.inf
        return self.percent_margin + math.hypot(100 * self.ratio, self.percent_margin) - 100

    @property
    def beyond_threshold(self) -> bool:
        """Whether its estimate is. It is the same ratio either way, so the sides can be swapped."""
        factor = 1 + (self.threshold or 0) / 100
        return not 1 / factor <= self.ratio <= factor

    @property
    def may_have_risen(self) -> bool:
        """Whether it is a cost whose rise above the threshold is neither proven nor ruled out."""
        is_open = self.decides and not self.outcome
        return is_open and round(self.upper_percent, 9) > (self.threshold or 0)


_Values = tuple[list[float], list[float]]  # The base's and the candidate's, one for each pair.


def review_metrics(pairing: PairedResults, rules: VerdictRules) -> list[ReviewedMetric]:
    """Return the change in every figure that all the complete pairs have."""
    runs, workload = pairing.comparable_runs, pairing.base.workload
    if not runs[0]:
        return []
    before, after = map(values_by_metric, runs)
    values = {f"{workload}.{key}": (before[key], after[key]) for key in before if key in after}
    emulated = any(run.emulated for side in runs for run in side)
    floors = _COSTS | (_WALL_TIME if rules.wall_time and not emulated else {})
    costs: list[ReviewedMetric] = []
    for figure, floor in floors.items():
        phases = {name: each for name, each in values.items() if name.endswith(f".{figure}")}
        costs += _costs(phases, floor, rules)
    for end, phases in _at_range_ends(workload, runs):
        costs += (replace(cost, end=end) for cost in _costs(phases, floors[DISK_TIME], rules))
    costs = list(_tested(costs, rules))
    best = {cost.name: cost for cost in costs if not cost.end}
    shown = [best.get(name) or _difference(name, each) for name, each in values.items()]
    return shown + [cost for cost in costs if cost.end]


def total_disk_time(pairing: PairedResults, rules: VerdictRules) -> ReviewedMetric | None:
    """Return the change in the modelled time of all phases together, if it is known."""
    totals: _Values = ([], [])
    for side, runs in zip(totals, pairing.comparable_runs, strict=True):
        for run in runs:
            seconds = [phase.modelled_seconds for phase in run.phases]
            if None in seconds:
                return None
            side.append(sum(each or 0 for each in seconds))
    name = f"{pairing.base.workload}.total.{DISK_TIME}"
    return _estimate(name, totals, _COSTS[DISK_TIME], rules) if totals[0] else None


def _at_range_ends(
    workload: str, runs: tuple[list[Run], list[Run]]
) -> Iterator[tuple[RangeEnd, dict[str, _Values]]]:
    """Yield each end of the model's range with the phases' disk times there, if it has a range."""
    ranges = [[[p.modelled_seconds_range for p in run.phases] for run in side] for side in runs]
    everything = [ends for side in ranges for run in side for ends in run]
    if not all(everything) or all(ends and ends[0] == ends[1] for ends in everything):
        return
    names = [f"{workload}.{phase.name}.{DISK_TIME}" for phase in runs[0][0].phases]
    for index, end in enumerate(get_args(RangeEnd)):
        before, after = (
            [[ends[index] for ends in phase if ends] for phase in zip(*side, strict=True)]
            for side in ranges
        )
        yield end, dict(zip(names, zip(before, after, strict=True), strict=False))


def _costs(
    phases: Mapping[str, _Values], floor: float, rules: VerdictRules
) -> Iterator[ReviewedMetric]:
    """Yield the change in one figure for each phase, with the rise that it is allowed."""
    if not phases:
        return
    before, after = (
        [sum(run) for run in zip(*side, strict=True)] for side in zip(*phases.values(), strict=True)
    )
    total = _estimate("", (before, after), floor, rules)
    saved = total.a.mean * max(-total.upper_percent / 100, 0)
    for name, values in phases.items():
        size = max(statistics.mean(values[0]), floor)
        scaled = rules.threshold * max(size, _MINOR_SHARE * total.a.mean) / size
        threshold = max(scaled, 100 * _MINOR_SHARE * saved / size)
        yield replace(_estimate(name, values, floor, rules), decides=True, threshold=threshold)


def _difference(name: str, values: _Values) -> ReviewedMetric:
    a, b = map(summarise, values)
    percent = 100 * (b.mean - a.mean) / abs(a.mean) if a.mean else None
    return ReviewedMetric(name, b.mean - a.mean, None, percent, None, None, None, a, b)


def _estimate(name: str, values: _Values, floor: float, rules: VerdictRules) -> ReviewedMetric:
    """Return the paired change, with a margin that holds at every look."""
    estimate = paired_log_ratio(*values, 1 - rules.risk / rules.looks, floor=floor)
    ratio = math.exp(estimate.difference)
    metric = replace(_difference(name, values), percent=100 * (ratio - 1), p_value=estimate.p_value)
    if estimate.margin is None:
        return metric
    # Half the width of the ratio's asymmetric interval. The cap keeps sinh from overflowing.
    half = ratio * math.sinh(min(estimate.margin, 100))
    return replace(metric, margin=half * metric.a.mean, percent_margin=100 * half)


def _tested(costs: Sequence[ReviewedMetric], rules: VerdictRules) -> Iterator[ReviewedMetric]:
    """Yield the costs with their outcomes, and p-values corrected for every test of the review."""
    corrected = iter(holm([cost.p_value for cost in costs if cost.p_value is not None]))
    for cost in costs:
        if cost.p_value is None:
            yield cost
            continue
        p_value = min(next(corrected) * rules.looks * rules.workload_count, 1.0)
        significant = p_value <= rules.risk
        direction: Outcome = "worse" if cost.ratio > 1 else "better"
        outcome = direction if significant and cost.beyond_threshold else None
        yield replace(cost, p_value=p_value, significant=significant, outcome=outcome)
