# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A new copy of the tree, which the allocator lays out in the order of a walk."""

import dataclasses

from seekscope.analyses.walk import walk_seconds
from seekscope.findings import remedies
from seekscope.findings.predictor import Predictor
from seekscope.findings.proposal import Gain, Proposal


def propose(predictor: Predictor) -> Proposal | None:
    """Price a copy by tar, which unlike cp keeps to readdir order, and carries no chattr flags."""
    # A recording does not show the order of a walk.
    scanned = predictor.scenario and not predictor.scenario.recorded
    if not (scanned and predictor.policy and predictor.actual):
        return None
    old = predictor.as_it_lies
    new = dataclasses.replace(old, tree=old.tree.with_columns(flags=0), order=None)
    return Proposal(
        remedies.fresh_copy(predictor.manifest),
        Gain("read", walk_seconds(predictor.actual), predictor.read_seconds(new)),
        (old, new),
    )
