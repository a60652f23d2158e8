# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The verdict, and the warnings that qualify it."""

from rich.console import Group, RenderableType
from rich.text import Text

from seekscope.analyses.assessment import Assessment
from seekscope.report.verdict import verdict

POSITION = 0


def document(assessment: Assessment) -> dict[str, object]:
    """The keys "verdict" and "warnings"."""
    return {"verdict": verdict(assessment), "warnings": assessment.manifest.warnings}


def render(assessment: Assessment) -> RenderableType:
    """The first lines of the report."""
    warnings = assessment.manifest.warnings
    return Group(
        Text(verdict(assessment), style="bold"),
        *(Text.assemble(("Warning: ", "yellow"), warning) for warning in warnings),
    )
