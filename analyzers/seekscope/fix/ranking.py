# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Ranking the remedies for a capture: those that can be priced, and those of its findings."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import ModuleType

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.headline import all_notices
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.findings.diagnose import diagnose, remedies_for
from seekscope.findings.finding import Finding
from seekscope.policies.volume import DoesNotFitError
from seekscope.remedies import (
    clear_top_directories,
    deeper,
    disk_order,
    fresh_copy,
    inode_order,
    mkfs_groups,
    no_sync,
    noatime,
    relayout,
    soft_updates,
    split_directory,
    tunefs,
)
from seekscope.remedies.predictor import Predictor
from seekscope.remedies.remedy import Forecast, Remedy

# These are priced whether or not a finding suggests them.
_PRICED = (
    clear_top_directories, deeper, disk_order, fresh_copy, inode_order, mkfs_groups,
    no_sync, noatime, relayout, soft_updates, split_directory, tunefs,
)  # fmt: skip


@dataclass(frozen=True)
class Proposal:
    """A remedy with what is known of its gain."""

    remedy: Remedy
    forecast: Forecast | None = None
    finding: Finding | None = None  # The costliest that suggests it.

    @property
    def at_most_seconds(self) -> float | None:
        """Where there is no forecast, the cost of its finding, which bounds the gain."""
        return self.finding.cost_seconds if self.finding and not self.forecast else None

    @property
    def wanted(self) -> bool:
        """Whether it is predicted to gain enough or, with no forecast, answers a finding."""
        return self.forecast.worthwhile if self.forecast else self.finding is not None

    @property
    def recommended(self) -> bool:
        """Whether it is wanted and possible."""
        return self.wanted and not self.remedy.obstacle


@dataclass(frozen=True)
class Ranking:
    """Every remedy that applies to a capture, the best first."""

    assessment: Assessment
    proposals: list[Proposal]
    warnings: list[str]

    @property
    def recommended(self) -> list[Proposal]:
        """The proposals that are worth carrying out."""
        return [proposal for proposal in self.proposals if proposal.recommended]

    def named(self, ids: list[str]) -> list[Proposal]:
        """Return the proposals with these ids, whether they are recommended or not."""
        known = {proposal.remedy.id: proposal for proposal in self.proposals}
        if missing := next((name for name in ids if name not in known), None):
            problem = f"there is no fix {printable(missing)!r} for this input"
            if missing in map(_fix_id, _PRICED):
                problem = f"{missing} is already in force, or does not suit this file system"
            raise SeekscopeError(problem, f"It has {', '.join(known) or 'no fix'}.")
        return [known[name] for name in dict.fromkeys(ids)]


def rank_fixes(
    assessment: Assessment, progress: Callable[[int, int], None] | None = None
) -> Ranking:
    """Price every remedy that applies, and add those that the findings suggest."""
    warnings = list(_warnings(assessment))
    proposals: dict[str, Proposal] = {}
    for done, module in enumerate(_PRICED):
        if progress:
            progress(done, len(_PRICED))
        try:
            if remedy := module.offer(assessment):
                proposals[remedy.id] = Proposal(remedy)  # It stays listed if the replay fails.
                proposals[remedy.id] = Proposal(remedy, remedy.predict())
        except DoesNotFitError as error:
            warnings.append(f"{_fix_id(module)} could not be priced: {error.problem}.")
    for finding in assessment.of(diagnose):
        for remedy in remedies_for(finding.id, assessment):
            known = proposals.get(remedy.id, Proposal(remedy))
            proposals[remedy.id] = dataclasses.replace(known, finding=known.finding or finding)
    return Ranking(assessment, sorted(proposals.values(), key=_rank), warnings)


def _fix_id(module: ModuleType) -> str:
    return module.__name__.rpartition(".")[2].replace("_", "-")


def _warnings(assessment: Assessment) -> Iterator[str]:
    yield from (notice.text for notice in all_notices(assessment))
    if scenario := assessment.of(Predictor).scenario:
        yield from scenario.warnings
    else:
        yield "The input has no tree to predict on. Give the directory itself."
    if reason := assessment.manifest.why_incomplete:
        yield f"Fixes may be missing, as {reason}."


def _rank(proposal: Proposal) -> tuple[bool, float]:
    if proposal.forecast:
        return False, -proposal.forecast.gain.seconds
    return True, -(proposal.at_most_seconds or 0)
