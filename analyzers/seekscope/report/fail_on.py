# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""--fail-on: the conditions on a report that give exit status 1."""

import dataclasses
import operator
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from seekscope.analyses.assessment import Assessment
from seekscope.base.errors import SeekscopeError
from seekscope.capture.manifest import PROBES
from seekscope.findings.diagnose import Coverage, coverage, titles
from seekscope.findings.finding import SEVERITIES
from seekscope.report.document import report_document, value_at

_THRESHOLD = re.compile(r"([a-z][\w.]*)\s*(<=|>=|<|>)\s*(-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)")
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_REMEDY = "Give a finding's id, any, a severity (low, medium, high), or a limit like 'slowdown>3'."


@dataclasses.dataclass(frozen=True)
class Conditions:
    """Finding ids, severities, and thresholds on the keys of the JSON report."""

    words: tuple[str, ...]

    @classmethod
    def parse(cls, options: Sequence[str] | None) -> "Conditions":
        """Read repeated or comma-separated options, refusing bad ones before any work is done."""
        words = tuple(word.strip().lower() for text in options or () for word in text.split(","))
        for word in words:
            if not (_THRESHOLD.fullmatch(word) or word in ("any", *SEVERITIES, *titles())):
                raise SeekscopeError(f"--fail-on {word!r} is not a condition", _REMEDY)
        return cls(words)

    def failures(self, assessment: Assessment) -> list[str]:
        """Return why `assessment` does not pass: the conditions that it meets, or else the doubts.

        To pass, it must lack no event, and have the evidence, for what is asked about.
        """
        if not self.words:
            return []
        report = report_document(assessment)
        reasons = [reason for word in self.words for reason in _crossed(word, report)]
        doubts = [_why_incomplete(word, assessment) for word in self.words]
        doubts += [_why_unchecked(word, assessment.of(coverage)) for word in self.words]
        reasons = reasons or [
            f"{doubt}, so it cannot pass" for doubt in dict.fromkeys(doubts) if doubt
        ]
        return [f"{assessment.capture.name}: {reason}" for reason in reasons]


def _why_incomplete(word: str, assessment: Assessment) -> str | None:
    """A limit on a figure of one probe needs only that probe's events. All else needs them all."""
    probe = word.partition(".")[0]
    is_whole = probe in PROBES and not assessment.undercounts(probe)
    return None if is_whole else assessment.manifest.why_incomplete


def _why_unchecked(word: str, rules: Coverage) -> str | None:
    if word in rules.not_checked:
        return f"{word} was not checked, as {rules.not_checked[word]}"
    return rules.why_none_checked if word in ("any", *SEVERITIES) else None


def _crossed(word: str, report: Mapping[str, Any]) -> list[str]:
    if match := _THRESHOLD.fullmatch(word):
        key, relation, limit = match.groups()
        value = _figure(key, report)
        met = _OPERATORS[relation](value, float(limit))
        return [f"{key} is {value:g}, which is {relation} {limit}"] if met else []
    least = "low" if word == "any" else word
    graded = SEVERITIES[SEVERITIES.index(least) :] if least in SEVERITIES else ()
    return [
        f"found {finding['id']} ({finding['severity']})"
        for finding in report["findings"]
        if finding["id"] == word or finding["severity"] in graded
    ]


def _figure(key: str, report: Mapping[str, Any]) -> float:
    """Return the figure `key`: from the top, or inside a section if only one has it."""
    found = [value_at(report, key)]
    if found[0] is None:
        found = [value_at(section, key) for section in report.values()]
    numbers = [value for value in found if isinstance(value, int | float)]
    if len(numbers) != 1:
        problem = "is in several sections of" if numbers else "is not a known figure of"
        remedy = "Name a number that --json prints, like layout.slowdown or io.seeks."
        raise SeekscopeError(
            f"--fail-on: {key} {problem} this report",
            "It needs score --measure." if "measured_" in key else remedy,
        )
    return numbers[0]


def exit_if_failed(reasons: Sequence[str]) -> None:
    """Print the reasons and exit with 1, if there are any."""
    for reason in reasons:
        print(f"Failed: {reason}", file=sys.stderr)
    if reasons:
        raise SystemExit(1)
