# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Ranking the fixes for a capture: those that can be priced, and those of its findings."""

import dataclasses
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from seekscope.analyses.assessment import Assessment
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.plugins import modules_of
from seekscope.base.units import format_count
from seekscope.findings.diagnose import diagnose
from seekscope.findings.finding import Fix
from seekscope.findings.predictor import Predictor
from seekscope.findings.proposal import Change, Proposal
from seekscope.policies.volume import DoesNotFitError

_SYSCTL = re.compile(r"sysctl (?:-w )?([a-z][\w.]*)=(\d+)")


@dataclass
class Ranking:
    """The fixes that are recommended, the best first, and those that would gain too little."""

    predictor: Predictor
    fixes: list[Proposal] = field(default_factory=list)
    rejected: list[Proposal] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def named(self, ids: list[str]) -> list[Proposal]:
        """The proposals with these ids, whether they are recommended or not."""
        known = {proposal.fix.id: proposal for proposal in self.fixes + self.rejected}
        if missing := [name for name in ids if name not in known]:
            raise SeekscopeError(
                f"there is no fix {printable(missing[0])!r} for this input",
                f"It has {', '.join(known)}." if known else "It has none.",
            )
        return [known[name] for name in dict.fromkeys(ids)]


def rank_fixes(
    assessment: Assessment, progress: Callable[[int, int], None] | None = None
) -> Ranking:
    """Price every fix that applies, and add what the findings suggest besides."""
    ranking = Ranking(Predictor(assessment), warnings=list(assessment.manifest.warnings))
    if scenario := ranking.predictor.scenario:
        ranking.warnings += scenario.warnings
    else:
        ranking.warnings.append("The input has no tree to predict on. Give the directory itself.")
    if lost := assessment.manifest.lost_events:
        ranking.warnings.append(
            f"The recording lost {format_count(lost, 'event')}: fixes may be missing."
        )
    proposals: dict[str, Proposal] = {}
    modules = modules_of("seekscope.findings.fixes")
    for done, (name, module) in enumerate(modules.items()):
        if progress:
            progress(done, len(modules))
        try:
            if proposal := module.propose(ranking.predictor):
                proposals[proposal.fix.id] = proposal
        except DoesNotFitError as error:
            ranking.warnings.append(f"{name} could not be priced: {error.problem}.")
    suggested = _add_suggestions(assessment, proposals)
    for proposal in sorted(proposals.values(), key=_rank):
        if proposal.gain.worthwhile if proposal.gain else proposal.fix.id in suggested:
            ranking.fixes.append(proposal)
        else:
            ranking.rejected.append(proposal)
    return ranking


def _add_suggestions(assessment: Assessment, proposals: dict[str, Proposal]) -> set[str]:
    # Returns the ids of the unpriced fixes that a finding speaks for.
    suggested = set()
    for finding in assessment.of(diagnose):
        for fix in finding.fixes:
            proposal = proposals.get(fix.id) or _unpriced(fix)
            if proposal.gain is None and fix.id not in suggested:
                suggested.add(fix.id)
                proposals[fix.id] = dataclasses.replace(
                    proposal, at_most_seconds=finding.cost_seconds
                )
    return suggested


def _unpriced(fix: Fix) -> Proposal:
    if match := _SYSCTL.fullmatch(fix.command or ""):
        return Proposal(fix, changes=[Change("sysctl", match[1], match[2])], only_by_name=True)
    return Proposal(fix)


def _rank(proposal: Proposal) -> tuple[bool, float]:
    if proposal.gain:
        return False, -proposal.gain.seconds
    return True, -(proposal.at_most_seconds or 0)
