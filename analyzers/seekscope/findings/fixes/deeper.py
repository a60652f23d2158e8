# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Putting the tree further from the root, where the allocator no longer spreads directories."""

from seekscope.findings.finding import Fix
from seekscope.findings.predictor import Predictor
from seekscope.findings.proposal import Gain, Proposal, Setup

_LEVELS = (2, 4, 6, 8)
# A further level must save this share of the time to be worth the longer paths.
_LEAST_STEP = 0.02


def propose(predictor: Predictor) -> Proposal | None:
    """Price a tree like this one at its own depth and at the least that is nearly the best."""
    policy, scenario = predictor.policy, predictor.scenario
    if not (policy and scenario) or policy.policy != "ffs-depth":
        return None
    depth, setup = scenario.workload.depth, Setup(scenario.workload.tree)
    now = predictor.read_seconds(setup)
    seconds = {levels: predictor.read_seconds(setup, depth + levels) for levels in _LEVELS}
    good_enough = min(seconds.values()) + _LEAST_STEP * now
    levels = next(levels for levels in _LEVELS if seconds[levels] <= good_enough)
    return Proposal(
        Fix(
            id="deeper",
            summary=f"Make such trees {levels} directories further down, and reach them by a "
            "symlink: this kernel spreads shallow directories. Moving a tree moves no blocks.",
            new_files_only=True,
        ),
        Gain("read", now, seconds[levels]),
    )
