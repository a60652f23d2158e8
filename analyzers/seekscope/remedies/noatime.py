# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Mounting with noatime, so that reading writes no inodes."""

import dataclasses

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.walk import walk_seconds
from seekscope.remedies.actions import Remount, RunCommand, device_word
from seekscope.remedies.predictor import Predictor
from seekscope.remedies.remedy import Forecast, Gain, Remedy
from seekscope.remedies.settings import AtimeOption


def offer(assessment: Assessment) -> Remedy | None:
    """Return the remedy if the file system is mounted and writes access times."""
    filesystem = assessment.filesystem
    if not (filesystem.info.mount_point and filesystem.writes_atimes):
        return None
    by_property = RunCommand(f"zfs set atime=off {device_word(assessment.manifest)}")
    return Remedy(
        id="noatime",
        summary="Stop keeping access times, unless a mail reader or a cleaner needs them.",
        action=by_property if filesystem.is_pooled else Remount(assessment, AtimeOption, "noatime"),
        predict=lambda: _predict(assessment),
    )


def _predict(assessment: Assessment) -> Forecast | None:
    """Price a read that updates every access time, as even relatime does once a day."""
    predictor = assessment.of(Predictor)
    # A trace shows what access times really cost, and the finding atime-writes reports that.
    if "io" in assessment.capture.tables or not (predictor.actual and predictor.write_cost):
        return None
    read, setup = walk_seconds(predictor.actual), predictor.current_layout
    return Forecast(
        Gain("read", read + predictor.write_cost.atime_seconds(), read),
        (dataclasses.replace(setup, mount_options=["strictatime"]), setup),
    )
