# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The report on one assessment, or on a before and an after, as one HTML file."""

import base64
import hashlib
import importlib.resources
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import jinja2
from plotly.offline import get_plotlyjs

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.decay import trend
from seekscope.analyses.headline import model_notices
from seekscope.base.errors import SeekscopeError
from seekscope.base.units import format_seconds
from seekscope.base.version import VERSION
from seekscope.findings.diagnose import coverage, diagnose, titles
from seekscope.heatmap.input import HeatmapNote, capture_notes
from seekscope.render.blocks import Block, Cell, inlines
from seekscope.report.document import report_document
from seekscope.report.html.figures import PageData
from seekscope.report.html.headlines import headlines, outcome
from seekscope.report.report import SECTIONS, finding_body
from seekscope.report.trend import TrendPicture, trend_section
from seekscope.report.verdict import verdict

MAX_PAGE_BYTES = 10_000_000

_SCRIPTS = ("common.js", "grid.js", "decor.js", "heatmap.js", "treemap.js", "main.js")


def write_page(assessments: Sequence[Assessment], file: BinaryIO) -> None:
    """Write the page. It loads nothing from elsewhere, and stays under MAX_PAGE_BYTES."""
    points = trend(assessments) if len(assessments) > 2 else []
    if points:  # The first and the last are the page's before and after.
        by_name = {each.capture.name: each for each in assessments}
        assessments = [by_name[points[0].name], by_name[points[-1].name]]
    elif len(assessments) > 2:
        raise SeekscopeError(
            f"a page shows one input or two, not {len(assessments)}",
            "Give BEFORE and AFTER, or only scans of one tree.",
        )
    figures = PageData(assessments)
    shown = headlines([report_document(assessment) for assessment in assessments])
    scripts = [get_plotlyjs(), "\n".join(map(_asset, _SCRIPTS))]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "seconds": format_seconds,
        "inlines": inlines,
        "kind": lambda block: type(block).__name__,
    }
    template = environment.get_template("report.html")
    context = {
        "version": VERSION,
        "style": _asset("report.css"),
        "scripts": scripts,
        "script_hashes": list(map(_hash, scripts)),
        "sides": [_side(assessment) for assessment in assessments],
        "headlines": shown,
        "outcome": outcome(shown),
        "finding_titles": titles(),
        "trend": points and (trend_section(points), TrendPicture.of(points)),
        "figures": figures,
        "panels": list(_panels(assessments)),
    }
    room = MAX_PAGE_BYTES - 1 - len(template.render(context, data="").encode())
    file.write(template.render(context, data=figures.encoded(room)).encode())


def _asset(name: str) -> str:
    return (importlib.resources.files(__package__) / "assets" / name).read_text("utf-8")


def _hash(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _side(assessment: Assessment) -> dict[str, object]:
    return {
        "name": assessment.capture.name,
        "verdict": verdict(assessment),
        "notes": [
            *capture_notes(assessment.capture),
            *(HeatmapNote(each.text) for each in assessment.of(model_notices)),
        ],
        "findings": [(each, finding_body(each, most_paths=5)) for each in assessment.of(diagnose)],
        "why_incomplete": assessment.manifest.why_incomplete,
        "coverage": assessment.of(coverage),
    }


def _panels(assessments: Sequence[Assessment]) -> Iterator[tuple[Cell, list[list[Block]]]]:
    """Yield the title of each section that any input has, and its blocks for each input."""
    for part in SECTIONS:
        sections = [part.section(assessment) for assessment in assessments]
        if first := next(filter(None, sections), None):
            yield first.title, [section.blocks if section else [] for section in sections]
