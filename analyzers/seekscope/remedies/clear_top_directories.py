# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Clearing chattr +T, which makes ext2/3/4 send every subdirectory to another group."""

import dataclasses

from seekscope.analyses.assessment import Assessment
from seekscope.capture.schema import FileFlag, has_flag
from seekscope.remedies.actions import ClearFlags
from seekscope.remedies.predictor import Predictor, without_flag
from seekscope.remedies.remedy import Forecast, Remedy
from seekscope.remedies.settings import TopDirectoryFlag


def offer(assessment: Assessment) -> Remedy | None:
    """Return the remedy if the scan found the flag."""
    if assessment.tree.files.filter(has_flag(FileFlag.TOP_DIRECTORY)).is_empty():
        return None
    return Remedy(
        id="clear-top-directories",
        summary="Clear chattr +T, which sends each new subdirectory to another group.",
        action=ClearFlags(assessment, [TopDirectoryFlag], FileFlag.TOP_DIRECTORY),
        new_files_only=True,
        predict=lambda: _predict(assessment.of(Predictor)),
    )


def _predict(predictor: Predictor) -> Forecast | None:
    """Price a tree like this one, made with its flags and without."""
    if not predictor.policy:
        return None
    old = predictor.fresh_untar
    new = dataclasses.replace(old, tree=without_flag(old.tree, FileFlag.TOP_DIRECTORY))
    return predictor.compare_reads(old, new)
