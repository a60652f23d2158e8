# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The report on one assessment: the verdict, then the findings, then the sections of figures."""

import msgspec

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.headline import all_notices
from seekscope.base.units import format_seconds
from seekscope.findings.diagnose import diagnose
from seekscope.findings.finding import Finding, Severity
from seekscope.remedies.remedy import fix_blocks
from seekscope.render.blocks import Block, Paragraph, Section, Span, Stack, Tone
from seekscope.render.console import print_json
from seekscope.render.terminal import print_blocks
from seekscope.report.document import build_report
from seekscope.report.key_figures import key_figures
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


def show_report(assessment: Assessment, *, as_json: bool = False, details: bool = False) -> None:
    """Print the report on stdout."""
    if as_json:
        print_json(assessment.of(build_report))
    else:
        print_blocks(report_blocks(assessment, details=details))


def report_blocks(assessment: Assessment, *, details: bool) -> list[Block | None]:
    """Return the report. Without `details` it takes about one screen."""
    warnings = (
        Paragraph((Span("Warning: ", "warning"), each.text)) for each in all_notices(assessment)
    )
    opening = Stack([Paragraph(Span(verdict(assessment), "strong")), *warnings])
    findings = assessment.of(diagnose)
    if details:
        sections = (part.section(assessment) for part in SECTIONS)
        return [opening, *map(_finding, findings), *sections]
    first = _finding(_with_first_fix(findings[0])) if findings else None
    return [opening, first, key_figures(assessment)]


def _with_first_fix(finding: Finding) -> Finding:
    withheld = [] if finding.fixes else finding.withheld[:1]
    return msgspec.structs.replace(finding, fixes=finding.fixes[:1], withheld=withheld)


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
