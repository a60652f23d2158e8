# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Several captures side by side, the one that loses most time first."""

from collections.abc import Sequence

from rich.text import Text

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.analyses.layout import analyse_layout
from seekscope.base.units import format_count, format_seconds
from seekscope.findings.diagnose import diagnose
from seekscope.render.blocks import listing, section
from seekscope.render.console import print_json, results
from seekscope.report.report import SCHEMA, report_document
from seekscope.report.verdict import verdict


def show_ranking(assessments: Sequence[Assessment], *, as_json: bool = False) -> None:
    """Print the ranking on stdout. As JSON, it holds each capture's whole report."""
    ranked = sorted(assessments, key=_trouble, reverse=True)
    if as_json:
        print_json({"schema": SCHEMA, "reports": [report_document(each) for each in ranked]})
        return
    console = results()
    headers = ["#", "Capture", "Seeks", "Modelled", "Lost", "Main finding"]
    rows = [[str(rank), *_row(each)] for rank, each in enumerate(ranked, start=1)]
    console.print(section("Ranked by modelled disk time", listing(headers, rows, left=1)))
    for rank, each in enumerate(ranked, start=1):
        notes = [verdict(each), *(f"Warning: {warning}" for warning in each.manifest.warnings)]
        console.print()
        console.print(section(f"{rank}. {_name(each)}", Text("\n".join(notes))))


def _disk_seconds(assessment: Assessment) -> float | None:
    if io := assessment.of(analyse_io):
        return io.modelled_seconds
    layout = assessment.of(analyse_layout)
    return layout.walk_seconds if layout else None


def _trouble(assessment: Assessment) -> tuple[float, float]:
    costs = sum(finding.cost_seconds or 0 for finding in assessment.of(diagnose))
    return _disk_seconds(assessment) or 0, costs


def _name(assessment: Assessment) -> str:
    host = assessment.manifest.host.name
    return f"{assessment.capture.name} ({host})" if host else assessment.capture.name


def _row(assessment: Assessment) -> list[str]:
    io, findings = assessment.of(analyse_io), assessment.of(diagnose)
    return [
        _name(assessment),
        format_count(io.seeks if io else None),
        format_seconds(_disk_seconds(assessment)),
        format_count(assessment.manifest.lost_events),
        findings[0].id if findings else "none",
    ]
