# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Several captures side by side, the one that loses most time first."""

from collections.abc import Sequence

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.analyses.layout import analyse_layout
from seekscope.base.units import format_count, format_seconds
from seekscope.findings.diagnose import coverage, diagnose
from seekscope.render.blocks import Listing, Paragraph, Section, Stack
from seekscope.render.console import print_json
from seekscope.render.terminal import print_blocks
from seekscope.report.report import SCHEMA, report_document
from seekscope.report.sections.source import format_lost
from seekscope.report.verdict import verdict


def show_ranking(assessments: Sequence[Assessment], *, as_json: bool = False) -> None:
    """Print the ranking on stdout. As JSON, it holds each capture's whole report."""
    ranked = sorted(assessments, key=_trouble, reverse=True)
    if as_json:
        print_json({"schema": SCHEMA, "reports": [report_document(each) for each in ranked]})
        return
    headings = ["#", "Capture", "Seeks", "Modelled", "Lost", "Main finding"]
    rows = [[str(rank), *_row(each)] for rank, each in enumerate(ranked, start=1)]
    blocks = [Section("Ranked by modelled disk time", [Listing(headings, rows, names=1)])]
    for rank, each in enumerate(ranked, start=1):
        notes = [verdict(each), *(f"Warning: {warning}" for warning in each.manifest.warnings)]
        blocks.append(Section(f"{rank}. {_name(each)}", [Stack(list(map(Paragraph, notes)))]))
    print_blocks(blocks)


def _disk_seconds(assessment: Assessment) -> float | None:
    if io := assessment.of(analyse_io):
        return io.modelled_seconds
    layout = assessment.of(analyse_layout)
    return layout.walk_seconds if layout else None


def _trouble(assessment: Assessment) -> tuple[float, float]:
    """Return the sort key: the disk time, and then the cost of the findings."""
    costs = sum(finding.cost_seconds or 0 for finding in assessment.of(diagnose))
    return _disk_seconds(assessment) or 0, costs


def _name(assessment: Assessment) -> str:
    host = assessment.manifest.host.name
    return f"{assessment.capture.name} ({host})" if host else assessment.capture.name


def _row(assessment: Assessment) -> list[str]:
    io, findings = assessment.of(analyse_io), assessment.of(diagnose)
    least = ">=" if io and assessment.undercounts("io") else ""
    cleared = assessment.manifest.complete and assessment.of(coverage).checked
    return [
        _name(assessment),
        least + format_count(io.seeks if io else None),
        least + format_seconds(_disk_seconds(assessment)),
        format_lost(assessment.manifest),
        findings[0].id if findings else "none" if cleared else "unknown",
    ]
