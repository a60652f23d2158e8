# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What `review` prints. The replies are made from the same parts."""

import os
import shlex
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from seekscope.base.units import format_bytes, format_count, format_seconds
from seekscope.bench.workload import APPLICATION
from seekscope.compare.output import format_figure
from seekscope.render.blocks import Cell, Facts, Listing, Paragraph, Section, Span, Tone
from seekscope.render.console import notice, print_json, results
from seekscope.render.terminal import plain_text, print_blocks
from seekscope.review.cause import MeanChange, WorkloadTotals
from seekscope.review.costs import ReviewedMetric
from seekscope.review.plan import ReviewPlan
from seekscope.review.runs import Review
from seekscope.review.sequence import SIDES
from seekscope.review.verdict import PLACES_IN_RANGE, Judgement

_TONES: dict[str, Tone] = {"regression": "bad", "improvement": "good", "inconclusive": "warning"}
_PATCH_STATUSES = {
    "differs": "differs in {}",
    "inlined": "inlined; other code in {} differs",
    "same": "the same in {}",
    "not-found": "in neither side's binaries",
    "unchecked": "not checked",
}
_MOST_FUNCTIONS = 8
_COST_NAMES = {"modelled_seconds": "", "name_misses": ", misses", "rpcs": ", NFS calls"}
_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "read_bytes": ("bytes read", format_bytes),
    "write_bytes": ("bytes written", format_bytes),
    "flushes": ("flushes sent", format_figure),
    "groups_used": ("groups in use", format_figure),
    "extents": ("extents", format_figure),
}
_ENDS = {"low": "  quick end", "high": "  slow end"}


def plan_document(plan: ReviewPlan) -> dict[str, Any]:
    """Return what --dry-run --json prints."""
    return {
        "sides": {side: plan.describe(side) for side in SIDES},
        "differences": plan.differing_keys,
        "workloads": [workload.name for workload in plan.workloads],
        "looks": plan.looks,
        "seed": plan.first_seed,
        "command": shlex.join(plan.command),
    }


def review_document(review: Review) -> dict[str, Any]:
    """Return what --json prints: the object of `compare`, with the verdict and every run."""
    return {
        "schema": 1,
        **msgspec.to_builtins(review.judgement),
        "test": "paired-log-ratio",
        **msgspec.to_builtins(review.plan.rules),
        "plan": plan_document(review.plan),
        "warnings": review.warnings,
        "patch": review.patch,
        "same_code": review.same_code,
        "workloads": [pairing._asdict() for pairing in review.pairings],
    }


def headline(judgement: Judgement) -> tuple[str, str]:
    """Return the verdict in a few words, and the sentences that say why."""
    if judgement.candidate_failed:
        return "Regression", f"The candidate is not healthy: {judgement.faults['candidate'][0]}."
    if judgement.verdict == "inconclusive":
        return "No verdict", " ".join(judgement.doubts)
    most_changed = judgement.most_changed
    if most_changed is None:
        return "No difference", "The runs rule out a rise above the threshold in every cost."
    changed = judgement.regressed or judgement.improved
    others = f", and {format_count(len(changed) - 1, 'other cost')} with it" if changed[1:] else ""
    where = f" {PLACES_IN_RANGE[most_changed.end]}" if most_changed.end else ""
    sentences = [f"{most_changed.name} {_moved(most_changed)}{where}{others}.", judgement.cause]
    for totals in judgement.totals:
        total = totals.modelled_seconds
        if total and most_changed.name.startswith(f"{totals.workload}."):
            before, after = (format_seconds(side.mean) for side in (total.a, total.b))
            sentences.append(f"In all, {totals.workload} takes {after} of modelled disk time")
            sentences.append(f"in place of {before}.")
    return judgement.verdict.capitalize(), " ".join(filter(None, sentences))


def _moved(metric: ReviewedMetric) -> str:
    return f"{'rose' if metric.ratio > 1 else 'fell'} by {abs(metric.percent or 0):,.1f}%"


def workload_section(judgement: Judgement, totals: WorkloadTotals) -> Section:
    """Return one workload's costs by phase, their total by part, and the figures behind them."""
    own = f"{totals.workload}."
    rows = []
    for cost in (each for each in judgement.metrics if each.decides and each.name.startswith(own)):
        ends = (end for end in judgement.range_ends if end.name == cost.name)
        rows += [_cost_row(cost), *(_cost_row(end) for end in ends if _mark(end) != _mark(cost))]
    if total := totals.modelled_seconds:
        rows.append([Span("total", "strong", strong=True), *_cost_row(total)[1:]])
    rows += [_figure_row(f"  {part.name}", part, format_seconds) for part in totals.parts]
    rows += [_figure_row(_FIGURES[f.name][0], f, _FIGURES[f.name][1]) for f in totals.figures]
    title = f"{totals.workload}: {format_count(totals.pairs, 'pair')}"
    if total:
        title += ", in modelled disk time"
    return Section(title, [Listing(("", *SIDES, "change", "+/-", ""), rows) if rows else None])


def _cost_row(cost: ReviewedMetric) -> list[Cell]:
    name = _ENDS[cost.end] if cost.end else cost.phase + _COST_NAMES.get(cost.figure, ", real time")
    shown = format_figure if cost.figure in ("name_misses", "rpcs") else format_seconds
    margin = "" if cost.percent_margin is None else f"{min(cost.percent_margin, 9999):,.1f}%"
    change = f"{cost.percent or 0:+z,.1f}%"
    return [name, shown(cost.a.mean), shown(cost.b.mean), change, margin, _mark(cost)]


def _mark(cost: ReviewedMetric) -> Cell:
    if cost.outcome:
        return Span(cost.outcome, "bad" if cost.outcome == "worse" else "good", strong=True)
    return Span("undecided", "warning") if cost.may_have_risen else ""


def _figure_row(name: str, change: MeanChange, shown: Callable[[float], str]) -> list[Cell]:
    percent = f"{100 * change.difference / change.base:+z,.1f}%" if change.base else ""
    return [Span(name, "faint"), shown(change.base), shown(change.candidate), percent, "", ""]


def finding_lines(judgement: Judgement) -> Iterator[tuple[str, str, str]]:
    """Yield "New" or "Resolved", the id and the evidence of each finding that changed."""
    for word, findings in (("New", judgement.findings), ("Resolved", judgement.resolved_findings)):
        for finding in findings:
            yield word, finding.id, finding.evidence


def plan_facts(plan: ReviewPlan) -> Iterator[tuple[str, str]]:
    """Yield what differs between the sides and what is run, as labels and values."""
    for name in SIDES:
        yield name.capitalize(), plan.describe(name)
    names = ", ".join(workload.name for workload in plan.workloads)
    yield (
        "Workloads",
        names if names == APPLICATION.name else f"{names}, at scale {plan.options.scale:g}",
    )
    pairs = format_count(plan.looks[-1], "pair")
    if plan.looks[1:]:
        pairs = f"{plan.looks[0]} to {pairs} each, until it is decided"
    yield "Runs", f"{pairs}; seeds from {plan.first_seed}"
    yield "Threshold", f"{plan.rules.threshold:g}%, at {plan.rules.confidence:g}% confidence"


def result_facts(review: Review) -> Iterator[tuple[str, str]]:
    """Yield what the runs showed about the machines, the patch and the sides' health."""
    patch = review.patch or []
    for change in patch[:_MOST_FUNCTIONS]:
        status = _PATCH_STATUSES[change.status].format(change.binary)
        yield "Patch", f"{change.function or change.file}: {status}"
    if more := patch[_MOST_FUNCTIONS:]:
        yield "Patch", f"and {format_count(len(more), 'more change')}"
    for side, faults in review.judgement.faults.items():
        yield from (("Fault", f"{side}: {fault}") for fault in faults)
    if not review.pairings:
        return
    first = review.pairings[0]
    runs = [side.runs[0] for side in first]
    kernels = (f"{run.kernel}{' (emulated)' if run.emulated else ''}" for run in runs)
    yield "Kernel", " against ".join(dict.fromkeys(kernels))
    for binary in first.base.build_ids | first.candidate.build_ids:
        ids = [(side.build_ids.get(binary) or "unknown")[:12] for side in first]
        if ids[0] != ids[1]:
            yield "Build id", f"{binary}: {' against '.join(ids)}"
    if not any(review.judgement.faults.values()) and not any(run.unchecked for run in runs):
        yield "Health", "no kernel warning, damage or wrong contents found"
    if runs[0].phases[0].modelled_seconds is not None:
        ends = "; judged at both ends of its range too" if review.judgement.range_ends else ""
        yield "Disk time", f"modelled on {runs[0].model}, not measured{ends}"


def review_warnings(review: Review) -> list[str]:
    """Return the warnings, with any doubts and disagreements that the headline does not give."""
    judgement = review.judgement
    doubts = judgement.doubts if judgement.verdict == "regression" else []
    return [*doubts, *judgement.disagreements, *review.warnings]


def show_plan(plan: ReviewPlan, *, as_json: bool, dry_run: bool) -> None:
    """Print the plan: on stderr, unless it is the whole result."""
    facts = list(plan_facts(plan))
    if plan.builder:
        states = (
            f"the {name} {'is cached' if os.path.isdir(side.kernel or '') else 'will be built'}"
            for name, side in plan.sides.items()
        )
        facts.insert(len(SIDES), ("Kernels", "; ".join(states)))
    section = Section("Plan", [Facts(facts)])
    if not dry_run:
        notice(plain_text([section], results().width) + "\n")
    elif as_json:
        print_json({"schema": 1, "plan": plan_document(plan)})
    else:
        print_blocks([section])


def show_workload(judgement: Judgement, *, as_json: bool) -> None:
    """Print the result of the one workload of `judgement`. With `as_json`, a line on stderr."""
    (totals,) = judgement.totals
    if as_json:
        notice(f"{totals.workload}: {'. '.join(headline(judgement))}")
    else:
        print_blocks([workload_section(judgement, totals)])
        print(flush=True)


def show_review(review: Review, *, as_json: bool) -> None:
    """Print what follows the workloads' results: checks, findings and, last, the verdict."""
    if as_json:
        print_json(review_document(review))
        return
    judgement = review.judgement
    words, why = headline(judgement)
    checks = [*result_facts(review), *(("Warning", each) for each in review_warnings(review))]
    findings = [(word, f"{name}: {evidence}") for word, name, evidence in finding_lines(judgement)]
    sections = {"Checks": checks, "Findings": findings}
    verdict = Span(words, _TONES.get(judgement.verdict, "plain"), strong=True)
    shown = (Section(title, [Facts(rows)]) for title, rows in sections.items() if rows)
    print_blocks([*shown, Paragraph((verdict, f". {why}"))])
