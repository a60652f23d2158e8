# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The report on one assessment: the verdict, then the findings, then the sections of figures."""

from typing import Any, cast

import msgspec

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.headline import all_notices
from seekscope.base.units import format_seconds
from seekscope.findings.diagnose import diagnose
from seekscope.findings.explanation import explain
from seekscope.findings.finding import Finding, Severity
from seekscope.remedies.remedy import fix_blocks
from seekscope.render.blocks import Block, Paragraph, Section, Span, Stack, Tone
from seekscope.render.console import print_json
from seekscope.render.terminal import print_blocks
from seekscope.report.sections import (
    allocations,
    arc,
    blame,
    dead_time,
    free_space,
    io,
    layout,
    name_cache,
    nfs,
    source,
    spread,
    waits,
)
from seekscope.report.verdict import verdict

SCHEMA = 1
SECTIONS = (
    layout,
    free_space,
    io,
    waits,
    blame,
    allocations,
    spread,
    name_cache,
    arc,
    nfs,
    dead_time,
    source,
)
_SEVERITY_TONES: dict[Severity, Tone] = {"high": "bad", "medium": "warning", "low": "plain"}
_SHOWN_PATHS = 3


def report_document(assessment: Assessment) -> dict[str, Any]:
    """Return what --json prints, as plain dicts and lists."""
    manifest, explanation = assessment.manifest, assessment.of(explain)
    document: dict[str, object] = {
        "schema": SCHEMA,
        "model": assessment.model.document(),
        "mode": manifest.mode,
        "verdict": verdict(assessment),
        "complete": manifest.complete,
        "warnings": [each.text for each in all_notices(assessment)],
        "notices": all_notices(assessment),
        "main_cause": explanation.main_cause and explanation.main_cause.id,
        "unexplained_share": explanation.unexplained_share,
        "findings": assessment.of(diagnose),
    }
    for part in SECTIONS:
        document |= part.document(assessment)
    plain = cast(dict[str, Any], msgspec.to_builtins(document))
    for key in manifest.not_recorded:
        name, _, figure = key.partition(".")
        if isinstance(plain.get(name), dict) and figure in plain[name]:
            plain[name][figure] = None
    return plain


def value_at(document: object, key: str) -> Any:
    """Return what a dotted `key` such as "io.seeks" names in a report's JSON, or None."""
    for name in key.split("."):
        document = document.get(name) if isinstance(document, dict) else None
    return document


def show_report(assessment: Assessment, *, as_json: bool = False) -> None:
    """Print the report on stdout."""
    if as_json:
        print_json(report_document(assessment))
        return
    warnings = (
        Paragraph((Span("Warning: ", "warning"), each.text)) for each in all_notices(assessment)
    )
    print_blocks(
        [
            Stack([Paragraph(Span(verdict(assessment), "strong")), *warnings]),
            *map(_finding, assessment.of(diagnose)),
            *(part.section(assessment) for part in SECTIONS),
        ]
    )


def _finding(finding: Finding) -> Section:
    heading = Span(
        f"{finding.id}: {finding.severity}", _SEVERITY_TONES[finding.severity], strong=True
    )
    cost = ""
    if finding.cost_seconds is not None:
        cost = f", costs {format_seconds(finding.cost_seconds)} ({finding.cost_basis})"
    return Section((heading, cost), [finding_body(finding)])


def finding_body(finding: Finding, most_paths: int = _SHOWN_PATHS) -> Stack:
    """Return a finding's evidence, its worst paths and its fixes."""
    blocks: list[Block] = [Paragraph(finding.evidence)]
    if finding.paths:
        blocks.append(Paragraph((Span("Worst: ", "faint"), ", ".join(finding.paths[:most_paths]))))
    for fix in finding.fixes:
        scope = " Helps new files only." if fix.new_files_only else ""
        blocks += [Paragraph((Span("Fix: ", "good"), fix.summary, scope)), *fix_blocks(fix)]
    for fix in finding.withheld:
        blocks.append(Paragraph((Span(f"{fix.id} is not possible: ", "faint"), fix.obstacle or "")))
    return Stack(blocks)
