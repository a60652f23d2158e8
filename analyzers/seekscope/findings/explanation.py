# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Which finding, if any, is the main cause of a report's headline time, and what is left over."""

from dataclasses import dataclass

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.dead_time import elapsed_seconds
from seekscope.analyses.headline import disk_time
from seekscope.findings.diagnose import diagnose, part_of
from seekscope.findings.finding import Finding

_MAIN_SHARE = 0.25
_LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Explanation:
    """What the findings say about the time."""

    largest: Finding | None  # The one that would save most of it.
    of_run: bool  # Its share is of the whole run, and not of the disk time.
    # The share of the disk time that is not transfer, flushes or a finding's, if there is any.
    unexplained_share: float | None

    @property
    def main_cause(self) -> Finding | None:
        """The largest, if it is a real share, and more than what is unexplained."""
        least = max(_MAIN_SHARE, 0 if self.of_run else self.unexplained_share or 0)
        return self.largest if self.largest and (self.largest.share or 0) >= least else None


def explain(assessment: Assessment) -> Explanation:
    """Return the explanation. Causes may overlap, so what is unexplained is a lower bound."""
    time = assessment.of(disk_time)
    causes = [each for each in assessment.of(diagnose) if (each.share or 0) >= _LEAST_SHARE]
    of_disk = [each for each in causes if part_of(each.id) != "run"]

    def seconds(finding: Finding) -> float:
        whole = time.seconds if time and finding in of_disk else elapsed_seconds(assessment)
        return whole * (finding.share or 0)

    largest = max(causes, key=seconds, default=None)
    explained = sum(each.share or 0 for each in of_disk)
    explained += (time.modelled - time.seeking) / time.whole if time else 0
    if largest and part_of(largest.id) == "busy":  # Measured causes include the modelled parts.
        explained = sum(each.share or 0 for each in of_disk if part_of(each.id) == "busy")
    return Explanation(
        largest,
        of_run=largest is not None and largest not in of_disk,
        unexplained_share=max(1 - explained, 0) if time else None,
    )
