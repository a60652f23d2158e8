# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Making the next file system with another number of groups."""

import dataclasses

from seekscope.analyses.assessment import Assessment
from seekscope.base.units import format_count
from seekscope.remedies.predictor import Predictor
from seekscope.remedies.remedy import Remedy


def offer(assessment: Assessment) -> Remedy | None:
    """Return the remedy if another number is better. It has no command, as mkfs destroys data."""
    predictor = assessment.of(Predictor)
    if not (predictor.policy and predictor.scenario):
        return None
    shape = predictor.scenario.shape
    better = assessment.filesystem.better_groups(shape.size, shape.groups)
    if better is None:
        return None
    groups, how = better
    old = dataclasses.replace(predictor.fresh_untar, groups=shape.groups)  # Both are new.
    return Remedy(
        id="mkfs-groups",
        summary=f"Give the next such file system {format_count(groups, 'group')} "
        f"in place of {shape.groups:,} ({how}). Both times are those of a fresh copy.",
        new_files_only=True,
        predict=lambda: predictor.compare_reads(old, dataclasses.replace(old, groups=groups)),
    )
