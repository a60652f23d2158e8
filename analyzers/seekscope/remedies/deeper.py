# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Copying the tree further from the root, where FreeBSD 15 no longer spreads directories."""

import dataclasses

from seekscope.analyses.assessment import Assessment
from seekscope.base.units import format_count
from seekscope.remedies.actions import mounted_path, path_word
from seekscope.remedies.fresh_copy import copy_remedy, predict_copy
from seekscope.remedies.predictor import Predictor
from seekscope.remedies.remedy import Forecast, Gain, Remedy
from seekscope.replay.workload import depth_of


def offer(assessment: Assessment) -> Remedy | None:
    """Return the remedy if the tree lies at a depth where its allocator may spread it.

    Where the tree cannot be copied, it is advice for the next one.
    """
    filesystem, manifest = assessment.filesystem, assessment.manifest
    if filesystem.spreads_directories != "shallow" or not filesystem.geometry:
        return None
    # The subdirectories of a directory at depth D are spread over groups / 2^D groups, so
    # spreading stops at depth log2(groups). One more level lifts a group's limit on directories.
    levels = filesystem.geometry.groups.bit_length() + 1 - depth_of(manifest)
    if levels <= 0:
        return None
    how = (
        f"{format_count(levels, 'directory', 'directories')} further down, and reach it by a "
        "symlink: FreeBSD 15 spreads shallow directories. Moving a tree moves no blocks."
    )
    advice = Remedy(
        id="deeper",
        summary=f"Make the next such tree {how}",
        new_files_only=True,
        predict=lambda: _predict_next(assessment.of(Predictor), levels),
    )
    tree, below = mounted_path(manifest), ".deep" + "/d" * levels
    copy = copy_remedy(
        assessment,
        path_word(tree and tree.rstrip("/") + below, f"TREE{below}"),
        Remedy(
            id="deeper",
            summary=f"Copy the tree {how}",
            predict=lambda: _predict_copy(assessment.of(Predictor), levels),
        ),
    )
    if copy.obstacle:
        return dataclasses.replace(advice, caveat=f"This one cannot be copied. {copy.obstacle}")
    return copy


def _predict_copy(predictor: Predictor, levels: int) -> Forecast | None:
    """Price the deeper copy. If one beside the tree does about as well, price only the depth."""
    beside = predict_copy(predictor)
    deep = predict_copy(predictor, depth_of(predictor.manifest) + levels)
    if not (beside and deep):
        return None
    of_depth = Gain("read", beside.after_seconds, deep.after_seconds)
    return Forecast(deep if of_depth.worthwhile else of_depth, is_rough=True)


def _predict_next(predictor: Predictor, levels: int) -> Forecast | None:
    """Price a tree that is made as this one was, at its own depth and `levels` further down."""
    if not (predictor.policy and predictor.creation):
        return None
    before, after = (
        predictor.recorded_seconds(predictor.policy, depth)
        for depth in (None, predictor.creation.workload.depth + levels)
    )
    return Forecast(Gain("read", before, after), is_rough=True)
