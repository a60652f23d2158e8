# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The last step of `score` and `report`: print, then judge."""

from collections.abc import Sequence

import typer

from seekscope.analyses.assessment import Assessment
from seekscope.render.console import notice
from seekscope.report.fail_on import Conditions
from seekscope.report.report import report_document, show_report


def judge(assessment: Assessment, conditions: Conditions) -> list[str]:
    """Say which of `conditions` the assessment meets."""
    if not conditions.words:
        return []
    crossed = conditions.crossed(report_document(assessment))
    return [f"{assessment.capture.name}: {reason}" for reason in crossed]


def exit_if_crossed(crossed: Sequence[str]) -> None:
    """Give the reasons and exit with 1, if there are any."""
    for reason in crossed:
        notice(f"Failed: {reason}")
    if crossed:
        raise typer.Exit(1)


def conclude(assessment: Assessment, conditions: Conditions, *, as_json: bool) -> None:
    """Print the report, and exit with 1 if it meets one of `conditions`."""
    crossed = judge(assessment, conditions)
    show_report(assessment, as_json=as_json)
    exit_if_crossed(crossed)
