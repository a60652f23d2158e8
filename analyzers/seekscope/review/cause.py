# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Why a workload's cost changed: its totals by part of the file system, and a sentence of cause."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from seekscope.base.units import format_bytes, format_count, format_seconds
from seekscope.bench.results import PhaseFigures, Run, values_by_metric
from seekscope.review.costs import (
    ReviewedMetric,
    VerdictRules,
    total_disk_time,
)
from seekscope.review.pairs import PairedResults

_Runs = tuple[list[Run], list[Run]]
_Amounts = Callable[[PhaseFigures], Mapping[str, float] | None]

_SECOND_CAUSE_SHARE = 0.3  # Of the first.
_NOTABLE_RATIO = 1.2
_LAYOUT = {"alloc.groups_used": "groups in use", "alloc.extents": "extents"}


@dataclass(frozen=True)
class MeanChange:
    """The mean of one figure over each side's runs."""

    name: str
    base: float
    candidate: float

    @property
    def difference(self) -> float:
        """The candidate less the base."""
        return self.candidate - self.base

    @property
    def log_ratio(self) -> float:
        """The logarithm of the candidate over the base. It is large if either is 0."""
        return math.log((self.candidate + 1e-9) / (self.base + 1e-9))


@dataclass(frozen=True, kw_only=True)
class WorkloadTotals:
    """What a workload cost in all its phases together."""

    workload: str
    pairs: int
    modelled_seconds: ReviewedMetric | None
    parts: list[MeanChange]  # Modelled seconds.
    figures: list[MeanChange]
    main_cause: str | None  # A part, a kind of miss or an NFS call.
    cause: str | None  # A sentence, if a cost changed.


class _Counted(NamedTuple):
    """A cost other than disk time, and the kinds that it divides into."""

    noun: str
    kinds: _Amounts
    format: Callable[[float], str]


def _count(value: float) -> str:
    return format_count(round(value))


def _clock_kinds(phase: PhaseFigures) -> dict[str, float]:
    kinds = {"user CPU time": phase.user, "system CPU time": phase.sys, "waiting": phase.dead}
    return {name: seconds for name, seconds in kinds.items() if seconds is not None}


_COUNTED = {
    "name_misses": _Counted("name-cache misses", lambda phase: phase.misses_by_kind, _count),
    "rpcs": _Counted("NFS calls", lambda phase: phase.rpcs_by_op, _count),
    "real": _Counted("real time", _clock_kinds, format_seconds),
}


def workload_totals(
    pairing: PairedResults, changed: Sequence[ReviewedMetric], rules: VerdictRules
) -> WorkloadTotals:
    """Return the totals, and the cause of the first of `changed`: costs that went the same way."""
    runs = pairing.comparable_runs
    main_cause, cause = _cause(runs, changed) if changed else (None, None)
    sums = _changes(runs, None, _summed_figures)
    return WorkloadTotals(
        workload=pairing.base.workload,
        pairs=len(pairing.base.runs),
        modelled_seconds=total_disk_time(pairing, rules),
        parts=_changes(runs, None, _of_parts("seconds")),
        figures=[*sums, *_layout_changes(runs)],
        main_cause=main_cause,
        cause=cause,
    )


def _summed_figures(phase: PhaseFigures) -> dict[str, float]:
    figures = {name: getattr(phase, name) for name in ("read_bytes", "write_bytes", "flushes")}
    return {name: value for name, value in figures.items() if value is not None}


def _of_parts(figure: str) -> _Amounts:
    def amounts(phase: PhaseFigures) -> dict[str, float] | None:
        parts = phase.parts
        return None if parts is None else {name: getattr(parts[name], figure) for name in parts}

    return amounts


def _changes(runs: _Runs, phases: Sequence[str] | None, amounts: _Amounts) -> list[MeanChange]:
    """Return the mean of each of `amounts`, summed over `phases`, or [] if any is unknown."""
    base, candidate = (
        [amounts(p) for run in side for p in run.phases if phases is None or p.name in phases]
        for side in runs
    )
    if None in base or None in candidate:
        return []

    def mean(name: str, side: Sequence[Mapping[str, float] | None]) -> float:
        return sum(each.get(name, 0) for each in side if each) / len(runs[0])

    names = dict.fromkeys(name for each in base + candidate for name in each or ())
    return [MeanChange(name, mean(name, base), mean(name, candidate)) for name in names]


def _layout_changes(runs: _Runs) -> list[MeanChange]:
    base, candidate = (values_by_metric(side) if side else {} for side in runs)
    return [
        MeanChange(name.partition(".")[2], *(statistics.mean(s[name]) for s in (base, candidate)))
        for name in _LAYOUT
        if name in base and name in candidate
    ]


def _cause(runs: _Runs, changed: Sequence[ReviewedMetric]) -> tuple[str | None, str | None]:
    """Return the main cause's name and the sentence, or None if the figures do not divide."""
    first = changed[0]
    affected = {cost.phase for cost in changed if cost.figure == first.figure}
    phases = [phase.name for phase in runs[0][0].phases if phase.name in affected]
    sign = 1 if first.outcome == "worse" else -1
    counted = _COUNTED.get(first.figure)
    changes = _changes(runs, phases, counted.kinds if counted else _of_parts("seconds"))
    changes = sorted(changes, key=lambda change: -sign * change.difference)
    if not changes or sign * changes[0].difference <= 0:
        return None, None
    least = _SECOND_CAUSE_SHARE * abs(changes[0].difference)
    causes = [change for change in changes[:2] if sign * change.difference >= least]
    if counted:
        noun, layout = counted.noun, ""
        clauses = [
            f"by {counted.format(abs(each.difference))} for {each.name} "
            f"({_in_place_of(each, counted.format)})"
            for each in causes
        ]
    else:
        noun, layout = "disk time", _layout_clause(runs)
        clauses = [
            f"by {format_seconds(abs(each.difference))} for {each.name} "
            f"({_evidence(runs, phases, each)})"
            for each in causes
        ]
    verb = "rose" if sign > 0 else "fell"
    return causes[0].name, f"In {_listed(phases)}, {noun} {verb} {' and '.join(clauses)}{layout}."


def _evidence(runs: _Runs, phases: Sequence[str], seconds: MeanChange) -> str:
    """Return the figure of a part that best explains the change in its `seconds`."""
    figures = {
        figure: change
        for figure in ("bytes", "requests", "seeks")
        for change in _changes(runs, phases, _of_parts(figure))
        if change.name == seconds.name
    }
    if seconds.name == "flushes":
        return _in_place_of(figures["requests"], _count)
    # More bytes take more requests, and those more seeks, so the first that explains enough wins.
    explained = {name: change.log_ratio / seconds.log_ratio for name, change in figures.items()}
    best = next((name for name, share in explained.items() if share > 0.5), None)
    best = best or max(explained, key=explained.__getitem__)
    if explained[best] < 0.1:
        return f"as many seeks, but {'longer' if seconds.difference > 0 else 'shorter'} ones"
    if best == "bytes":
        return _in_place_of(figures[best], format_bytes)
    return _in_place_of(figures[best], _count, f" {best}")


def _layout_clause(runs: _Runs) -> str:
    notable = [
        _in_place_of(change, _count, f" {_LAYOUT[f'alloc.{change.name}']}")
        for change in _layout_changes(runs)
        if abs(change.log_ratio) > math.log(_NOTABLE_RATIO)
    ]
    return f", with {' and '.join(notable)}" if notable else ""


def _in_place_of(change: MeanChange, shown: Callable[[float], str], unit: str = "") -> str:
    return f"{shown(change.candidate)}{unit} in place of {shown(change.base)}"


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
