# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The report on one assessment, or on a before and an after, as one HTML file."""

import base64
import hashlib
import importlib.resources
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import jinja2
from plotly.offline import get_plotlyjs

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.decay import trend
from seekscope.analyses.headline import model_notices
from seekscope.base.errors import SeekscopeError
from seekscope.base.units import format_bytes, format_count, format_seconds, format_share
from seekscope.base.version import VERSION
from seekscope.findings.diagnose import coverage, diagnose, titles
from seekscope.heatmap.input import HeatmapNote, capture_notes
from seekscope.render.blocks import Block, Cell, inlines
from seekscope.report.html.figures import PageData
from seekscope.report.report import SECTIONS, finding_body, report_document, value_at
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
        "headlines": headlines([report_document(assessment) for assessment in assessments]),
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


# A place in the report's JSON, its label, how to write it, and whether a ratio of two makes sense.
_FIGURES: tuple[tuple[str, str, Callable[[Any], str], bool], ...] = (
    ("io.busy_seconds", "Disk busy, measured", format_seconds, True),
    ("io.modelled_seconds", "Disk time, modelled", format_seconds, True),
    ("io.requests", "Requests", format_count, True),
    ("io.seeks", "Seeks", format_count, True),
    ("io.seek_bytes.median", "Median seek", format_bytes, True),
    ("layout.measured_seconds", "Walk time, measured", format_seconds, True),
    ("layout.walk_seconds", "Walk time, modelled", format_seconds, True),
    ("layout.dir_locality", "Directory locality", format_share, False),
    ("names.misses", "Name-cache misses", format_count, True),
)


@dataclass(frozen=True)
class Headline:
    """One figure of each input."""

    label: str
    values: list[str]
    change: str  # Of the second against the first. It says nothing about noise.


def _change(before: float | None, after: float | None) -> str:
    if not before or not after or before == after:
        return ""
    ratio = max(before, after) / min(before, after)
    if ratio >= 2:
        return f"{ratio:,.1f}x {'more' if after > before else 'less'}"
    return f"{format_share(abs(after / before - 1))} {'more' if after > before else 'less'}"


def headlines(documents: Sequence[dict[str, Any]]) -> list[Headline]:
    """Return the headlines that any of the one or two reports has."""
    found = []
    for place, label, write, compared in _FIGURES:
        values = [value_at(document, place) for document in documents]
        if all(value is None for value in values):
            continue
        # What an incomplete recording counted is only a lower bound, so it shows no change.
        exact = [document["complete"] or place.startswith("layout.") for document in documents]
        texts = [
            write(value) + ("" if is_exact or value is None else " (incomplete)")
            for value, is_exact in zip(values, exact, strict=True)
        ]
        change = _change(*values) if compared and len(values) == 2 and all(exact) else ""
        found.append(Headline(label, texts, change))
    return found
