# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What `review` prints. The Markdown comment is made from the same parts."""

from collections.abc import Iterator
from typing import Any

import msgspec

from seekscope.base.units import format_count
from seekscope.compare.output import format_change, format_figure
from seekscope.render.blocks import (
    Block,
    Cell,
    Facts,
    Listing,
    Paragraph,
    Section,
    Span,
    Tone,
    listing_if_any,
)
from seekscope.render.console import print_json
from seekscope.render.terminal import print_blocks
from seekscope.review.runs import SIDES, Review
from seekscope.review.verdict import PLACES_IN_RANGE, Judgement, ReviewedMetric

_TONES: dict[str, Tone] = {"regression": "bad", "improvement": "good", "inconclusive": "warning"}
_PATCH_STATUSES = {
    "differs": "differs in {}",
    "inlined": "inlined; other code in {} differs",
    "same": "the same in {}",
    "not-found": "in neither side's binaries",
    "unchecked": "not checked",
}


def review_document(review: Review) -> dict[str, Any]:
    """Return what --json prints: the object of `compare`, with the verdict and every run."""
    return {
        "schema": 1,
        **msgspec.to_builtins(review.judgement),
        "test": "paired-log-ratio",
        **msgspec.to_builtins(review.rules),
        "warnings": review.warnings,
        "patch": review.patch,
        "workloads": [pairing._asdict() for pairing in review.pairings],
    }


def headline(judgement: Judgement) -> tuple[str, str]:
    """Return the verdict in a few words, and a sentence that says why."""
    changed, most_changed = judgement.regressed or judgement.improved, judgement.most_changed
    if judgement.verdict == "inconclusive":
        return "No verdict", " ".join(judgement.doubts)
    if most_changed is None:
        costs = [*judgement.metrics, *judgement.range_ends]
        most = max(metric.upper_percent for metric in costs if metric.decides)
        return "No difference proven", f"The runs rule out a rise of more than {max(most, 0):.1f}%."
    others = f", and {format_count(len(changed) - 1, 'other cost')} with it" if changed[1:] else ""
    verb = "rose" if judgement.regressed else "fell"
    why = f"{most_changed.name} {verb} by {abs(most_changed.percent or 0):.1f}%"
    where = f" {PLACES_IN_RANGE[most_changed.end]}" if most_changed.end else ""
    return judgement.verdict.capitalize(), f"{why}{where}{others}."


def metric_table(judgement: Judgement, *, decides: bool) -> Listing | None:
    """Return the table of the costs, or of the other figures. Only the JSON has CPU times."""
    rows = []
    for metric in judgement.metrics:
        if metric.decides == decides and not metric.name.endswith((".user", ".sys")):
            ends = (end for end in judgement.range_ends if end.name == metric.name)
            rows += [_row(metric), *(_row(end) for end in ends if end.outcome != metric.outcome)]
    return listing_if_any(("metric", *SIDES, "change", ""), rows)


def _row(metric: ReviewedMetric) -> list[Cell]:
    name = f"  {PLACES_IN_RANGE[metric.end]}" if metric.end else metric.name
    mark: Cell = ""
    if metric.outcome:
        mark = Span(metric.outcome, "bad" if metric.outcome == "worse" else "good", strong=True)
    means = (format_figure(side.mean) for side in (metric.a, metric.b))
    return [name, *means, format_change(metric), mark]


def finding_lines(judgement: Judgement) -> Iterator[tuple[str, str, str]]:
    """Yield "New" or "Resolved", the id and the evidence of each finding that changed."""
    for word, findings in (("New", judgement.findings), ("Resolved", judgement.resolved_findings)):
        for finding in findings:
            yield word, finding.id, finding.evidence


def method_facts(review: Review) -> Iterator[tuple[str, str]]:
    """Yield what was run and how it was judged, as labels and values."""
    first, rules = review.pairings[0], review.rules
    names = ", ".join(pairing.base.workload for pairing in review.pairings)
    pairs = format_count(len(first.base.runs), "pair")
    yield "Runs", f"{names} at scale {first.base.scale:g}; {pairs}, interleaved"
    for name, bench in zip(SIDES, first, strict=True):
        run = bench.runs[0]
        ids = [f"{binary} {(id_ or 'unknown')[:12]}" for binary, id_ in bench.build_ids.items()]
        machine = f"{bench.side.fs} on {run.kernel}{' (emulated)' if run.emulated else ''}"
        yield name.capitalize(), machine + (f"; build ids: {', '.join(ids)}" if ids else "")
    for change in review.patch or ():
        status = _PATCH_STATUSES[change.status].format(change.binary)
        yield "Patch", f"{change.function or change.file}: {status}"
    if first.base.runs[0].phases[0].modelled_seconds is not None:
        ends = "; judged at both ends of its range too" if review.judgement.range_ends else ""
        yield "Disk time", f"modelled on {first.base.runs[0].model}, not measured{ends}"
    yield "Threshold", f"{rules.threshold:g}%, at {rules.confidence:g}% confidence"


def review_warnings(review: Review) -> list[str]:
    """Return the warnings, with any doubts and disagreements that the headline does not give."""
    judgement = review.judgement
    doubts = judgement.doubts if judgement.regressed else []
    return [*doubts, *judgement.disagreements, *review.warnings]


def show_review(review: Review, *, as_json: bool) -> None:
    """Print the costs, the figures that explain them, the findings and, last, the verdict."""
    if as_json:
        print_json(review_document(review))
        return
    judgement = review.judgement
    words, why = headline(judgement)
    findings = [(f"{word} {name}", evidence) for word, name, evidence in finding_lines(judgement)]
    parts: dict[str, Block | None] = {
        "Method": Facts(
            [*method_facts(review), *(("Warning", each) for each in review_warnings(review))]
        ),
        "Costs, which decide": metric_table(judgement, decides=True),
        "Other figures": metric_table(judgement, decides=False),
        "Findings": Facts(findings) if findings else None,
    }
    verdict = Span(words, _TONES.get(judgement.verdict, "plain"), strong=True)
    sections = (Section(title, [part]) for title, part in parts.items() if part)
    print_blocks([*sections, Paragraph((verdict, f". {why}"))])
