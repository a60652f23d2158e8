# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning on UFS's soft updates, which order metadata writes instead of waiting for them."""

from seekscope.analyses.assessment import Assessment
from seekscope.remedies.actions import RunCommand, device_word
from seekscope.remedies.predictor import Predictor
from seekscope.remedies.remedy import Forecast, Gain, Remedy


def offer(assessment: Assessment) -> Remedy | None:
    """Return the remedy if they are off. tunefs itself refuses a mounted file system."""
    if not assessment.filesystem.lacks_soft_updates:
        return None
    return Remedy(
        id="soft-updates",
        summary="Unmount the file system and turn on soft updates.",
        action=RunCommand(f"tunefs -n enable {device_word(assessment.manifest)}"),
        predict=lambda: _predict(assessment.of(Predictor)),
    )


def _predict(predictor: Predictor) -> Forecast | None:
    if not predictor.write_cost:
        return None
    seconds = predictor.write_cost.create_seconds()
    return Forecast(Gain("create", seconds["normal"], seconds["soft-updates"]))
