# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Several captures side by side, the one that loses most time first."""

from collections.abc import Sequence

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.decay import trend
from seekscope.analyses.headline import all_notices, disk_time
from seekscope.analyses.io import analyse_io
from seekscope.analyses.layout import analyse_layout
from seekscope.analyses.own_load import own_requests
from seekscope.base.units import format_count, format_seconds, format_share
from seekscope.findings.diagnose import coverage, diagnose
from seekscope.render.blocks import Listing, Paragraph, Section, Stack
from seekscope.render.console import print_json
from seekscope.render.terminal import print_blocks
from seekscope.report.document import SCHEMA, report_document
from seekscope.report.report import report_blocks
from seekscope.report.sections.source import format_lost
from seekscope.report.trend import trend_section
from seekscope.report.verdict import verdict

_NEARLY_ALL = 0.99


def show_ranking(
    assessments: Sequence[Assessment], *, as_json: bool = False, details: bool = False
) -> None:
    """Print the ranking, or the trend of one tree. JSON and `details` add each whole report."""
    # A model that the user chose asks how they would rank on that disk.
    measured = all(each.model.basis in ("default", "latencies") for each in assessments)
    ranked = sorted(assessments, key=lambda each: _trouble(each, measured=measured), reverse=True)
    points = trend(assessments)
    if as_json:
        reports = [report_document(each) for each in ranked]
        print_json({"schema": SCHEMA, "reports": reports, "trend": points or None})
        return
    if points:
        latest = next(each for each in assessments if each.capture.name == points[-1].name)
        body = report_blocks(latest, details=True) if details else [_notes(latest)]
        print_blocks([trend_section(points), Section(f"The latest, {_name(latest)}", body)])
        return
    headings = ["#", "Capture", "Seeks", "Disk time", "Lost", "Top finding"]
    rows = [
        [str(rank), *_row(each, measured=measured)] for rank, each in enumerate(ranked, start=1)
    ]
    blocks = [Section("Ranked by disk time", [Listing(headings, rows, names=1)])]
    for rank, each in enumerate(ranked, start=1):
        body = report_blocks(each, details=True) if details else [_notes(each)]
        blocks.append(Section(f"{rank}. {_name(each)}", body))
    print_blocks(blocks)


def _notes(assessment: Assessment) -> Stack:
    notes, share = [verdict(assessment)], assessment.of(_own_share)
    if share < _NEARLY_ALL:
        notes.append(f"{format_share(share)} of its disks' requests were its own.")
    notes += [f"Warning: {notice.text}" for notice in all_notices(assessment)]
    return Stack(list(map(Paragraph, notes)))


def _disk_seconds(assessment: Assessment, *, measured: bool) -> tuple[float | None, str]:
    """Return the disk time and how it is known. It is `measured` where that can be."""
    time = assessment.of(disk_time)
    if time is None:
        return 0.0 if assessment.of(analyse_io) else None, ""
    if measured and time.measured is not None:
        return time.measured, " measured"
    return time.modelled, " modelled"


def _trouble(assessment: Assessment, *, measured: bool) -> tuple[float, float, float]:
    """Return the sort key: its part of the measured and modelled times, and its findings' cost."""
    share = assessment.of(_own_share)
    seconds, modelled = (_disk_seconds(assessment, measured=each)[0] for each in (measured, False))
    costs = sum(finding.cost_seconds or 0 for finding in assessment.of(diagnose))
    return (seconds or 0) * share, (modelled or 0) * share, costs


def _own_share(assessment: Assessment) -> float:
    """Return the share of its disks' requests that went to the file system itself."""
    io, manifest = assessment.of(analyse_io), assessment.manifest
    if not (io and io.requests and manifest.filesystem):
        return 1.0
    disks = list(range(len(manifest.disks)))
    return own_requests(assessment.capture, manifest.filesystem, disks) / io.requests


def _name(assessment: Assessment) -> str:
    host = assessment.manifest.host.name
    return f"{assessment.capture.name} ({host})" if host else assessment.capture.name


def _row(assessment: Assessment, *, measured: bool) -> list[str]:
    io, findings = assessment.of(analyse_io), assessment.of(diagnose)
    seconds, basis = _disk_seconds(assessment, measured=measured)
    layout = assessment.of(analyse_layout)
    seeks = io.seeks if io else layout.seeks if layout else None
    least = ">=" if io and assessment.undercounts("io") else ""
    cleared = assessment.manifest.complete and assessment.of(coverage).checked
    return [
        _name(assessment),
        least + format_count(seeks),
        least + format_seconds(seconds) + basis,
        format_lost(assessment.manifest),
        findings[0].id if findings else "none" if cleared else "unknown",
    ]
