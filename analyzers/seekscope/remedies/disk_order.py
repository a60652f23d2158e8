# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading the tree in the order in which it lies, which changes nothing on the disk."""

from seekscope.analyses.assessment import Assessment
from seekscope.capture.manifest import OTHER_MOUNTS
from seekscope.filesystems.systems import FREEBSD
from seekscope.order.disk_order import analyse_gain
from seekscope.remedies.actions import RunCommand, tree_word
from seekscope.remedies.predictor import Predictor
from seekscope.remedies.remedy import Forecast, Gain, Remedy


def offer(assessment: Assessment) -> Remedy:
    """Return the remedy, which applies everywhere."""
    options = assessment.filesystem.system.faithful_tar_options
    # A pipe would hide a failure of `order`, and without one --prefetch fetches no data.
    # With set -C, no earlier backup is overwritten.
    line = (
        f"(set -C; seekscope order -0 {tree_word(assessment.manifest)} >backup.list && "
        f"tar --null --no-recursion {options} -T backup.list -cf - >backup.tar)"
    )
    return Remedy(
        id="disk-order",
        summary="Have backups read the tree in disk order.",
        action=RunCommand(line),
        caveat="Other mounts below the tree are left out."
        if OTHER_MOUNTS in assessment.manifest.skipped
        else None,
        predict=lambda: _predict(assessment.of(Predictor)),
    )


def _predict(predictor: Predictor) -> Forecast | None:
    """Price `seekscope order` against a plain walk."""
    gain = predictor.actual and predictor.actual.of(analyse_gain)
    if not gain:
        return None
    return Forecast(
        Gain("read", gain.plain_seconds, gain.ordered_seconds),
        predictor.on_the_tree(reader="disk-order"),
        is_rough=predictor.filesystem.system is FREEBSD,  # So is the walk there.
    )
