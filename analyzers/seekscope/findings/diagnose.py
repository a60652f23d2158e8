# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running every rule on an assessment, and saying which rules could not be checked."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import cast

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.headline import model_contradicted
from seekscope.base.plugins import modules_of
from seekscope.base.units import format_seconds
from seekscope.findings.evidence import Evidence
from seekscope.findings.finding import Finding
from seekscope.findings.shares import PartOf, share_of_headline
from seekscope.remedies.remedy import Remedy


@functools.cache
def _rules() -> dict[str, ModuleType]:
    return modules_of("seekscope.findings.rules")


def titles() -> dict[str, str]:
    """Return every finding's id, with the few words that name its cause."""
    return {name: rule.TITLE for name, rule in _rules().items()}


def part_of(name: str) -> PartOf:
    """Return the time that the cost of the finding `name` is part of."""
    return cast(PartOf, _rules()[name].PART_OF)


def diagnose(assessment: Assessment) -> list[Finding]:
    """Return the findings with their fixes, the costliest first."""
    findings = [
        finding
        for name in assessment.of(coverage).checked
        if (finding := _rules()[name].check(assessment) or _risk_on_a_drive(name, assessment))
    ]
    for finding in findings:
        if finding.cost_seconds is not None:
            finding.share = share_of_headline(assessment, finding.cost_seconds, part_of(finding.id))
        for remedy in remedies_for(finding.id, assessment):
            (finding.withheld if remedy.obstacle else finding.fixes).append(remedy.fix())
    findings.sort(key=lambda finding: -(finding.cost_seconds or 0))
    if assessment.of(model_contradicted):  # Its seconds cannot be set against measured ones.
        findings.sort(key=lambda finding: part_of(finding.id) != "busy")
    return findings


def _risk_on_a_drive(name: str, assessment: Assessment) -> Finding | None:
    """Return a cause of seeks that costs nothing on a loop device, but would on a drive."""
    spinning = assessment.on_spinning_disk
    about_seeks = part_of(name) in ("walk", "future") or name == "parallel-readers"
    if spinning is None or not about_seeks or name == "read-order":
        return None
    finding: Finding | None = _rules()[name].check(spinning)
    if finding:
        cost, finding.cost_seconds = format_seconds(finding.cost_seconds), None
        finding.evidence += f" On a spinning disk it would cost {cost} (modelled on hdd)."
    return finding


def remedies_for(name: str, assessment: Assessment) -> list[Remedy]:
    """Return the remedies for the finding `name` that apply to this file system."""
    return [remedy for remedy in _rules()[name].remedies(assessment) if remedy]


@dataclass(frozen=True)
class Coverage:
    """Which rules could have fired. One that cannot apply to this file system is in neither."""

    checked: list[str]
    not_checked: dict[str, str]  # By id: what the capture lacks, and how to get it.

    @property
    def reasons(self) -> dict[str, list[str]]:
        """The ids that were not checked, by reason."""
        reasons: dict[str, list[str]] = {}
        for name, reason in self.not_checked.items():
            reasons.setdefault(reason, []).append(name)
        return reasons

    @property
    def why_none_checked(self) -> str | None:
        """Why no rule could have fired, as part of a sentence, or None if one could."""
        if self.checked:
            return None
        commonest = max(self.reasons.items(), key=lambda item: len(item[1]))[0]
        return f"no cause was checked, as {commonest}"


def coverage(assessment: Assessment) -> Coverage:
    """Return which rules the capture has the evidence for."""
    checked, not_checked = [], {}
    for name, rule in _rules().items():
        needs: Sequence[Evidence] = rule.NEEDS
        if not all(need.can_exist(assessment.filesystem) for need in needs):
            continue
        if reason := next(filter(None, (need.why_missing(assessment) for need in needs)), None):
            not_checked[name] = reason
        else:
            checked.append(name)
    return Coverage(checked, not_checked)
