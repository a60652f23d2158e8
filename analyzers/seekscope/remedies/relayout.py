# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Moving the files' data into the order of a walk, in place."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.walk import Walk
from seekscope.relayout.plan import plan_moves
from seekscope.remedies.actions import RunCommand, tree_word
from seekscope.remedies.predictor import Predictor
from seekscope.remedies.remedy import Forecast, Gain, Remedy


def offer(assessment: Assessment) -> Remedy | None:
    """Return the remedy if the file system can move blocks safely."""
    if assessment.filesystem.why_no_relayout():
        return None
    shared = " So do blocks that are shared with a snapshot or a reflink."
    shared *= assessment.filesystem.shares_extents
    return Remedy(
        id="relayout",
        summary="Move the files' data into reading order, while the tree stays in use.",
        action=RunCommand(f"seekscope relayout {tree_word(assessment.manifest)}"),
        caveat=f"Files that are immutable or open for writing stay, and gain nothing.{shared}",
        predict=lambda: _predict(assessment),
    )


def _predict(assessment: Assessment) -> Forecast | None:
    if "files" not in assessment.capture.tables:
        return None
    plan = plan_moves(assessment.of(Walk.of_tar))
    return Forecast(
        Gain("read", plan.before_seconds, plan.after_seconds),
        assessment.of(Predictor).on_the_tree(change="relayout"),
        obstacle=plan.obstacle,
    )
