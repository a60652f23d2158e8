# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running every rule on an assessment."""

from seekscope.analyses.assessment import Assessment
from seekscope.base.plugins import modules_of
from seekscope.findings.finding import Finding

_RULES = "seekscope.findings.rules"


def diagnose(assessment: Assessment) -> list[Finding]:
    """Return the findings, the costliest first."""
    found = [rule.check(assessment) for rule in modules_of(_RULES).values()]
    return sorted(filter(None, found), key=lambda finding: -(finding.cost_seconds or 0))


def titles() -> dict[str, str]:
    """Return every finding's id, with the few words that name its cause."""
    return {name: rule.TITLE for name, rule in modules_of(_RULES).items()}
