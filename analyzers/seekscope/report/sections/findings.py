# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Findings: each cause with its evidence, cost, worst paths and fixes."""

from rich.console import Group, RenderableType
from rich.text import Text

from seekscope.analyses.assessment import Assessment
from seekscope.base.units import format_seconds
from seekscope.findings.diagnose import diagnose
from seekscope.findings.finding import Finding
from seekscope.render.blocks import Pasteable, section

POSITION = 10

_STYLES = {"high": "bold red", "medium": "bold yellow", "low": "bold"}
_SHOWN_PATHS = 3


def document(assessment: Assessment) -> dict[str, object]:
    """The key "findings"."""
    return {"findings": assessment.of(diagnose)}


def render(assessment: Assessment) -> RenderableType | None:
    """The section, if there are findings."""
    parts: list[RenderableType] = []
    for finding in assessment.of(diagnose):
        parts += [Text(), render_finding(finding)]
    return Group(*parts[1:]) if parts else None


def render_finding(finding: Finding) -> RenderableType:
    """One finding, under a heading of its own."""
    cost = ""
    if finding.cost_seconds is not None:
        cost = f", costs {format_seconds(finding.cost_seconds)} ({finding.cost_basis})"
    title = Text.assemble((f"{finding.id}: {finding.severity}", _STYLES[finding.severity]), cost)
    lines = [Text(finding.evidence)]
    if finding.paths:
        lines.append(Text.assemble(("Worst: ", "dim"), ", ".join(finding.paths[:_SHOWN_PATHS])))
    parts = [section(title, Group(*lines))]
    for fix in finding.fixes:
        scope = " Helps new files only." if fix.new_files_only else ""
        parts.append(section(None, Text.assemble(("Fix: ", "green"), fix.summary, scope)))
        if fix.command:
            parts.append(Pasteable(fix.command))
    return Group(*parts)
