# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Ending synchronous writes: the mount option sync, and chattr +S or +D."""

from seekscope.analyses.assessment import Assessment
from seekscope.capture.schema import FileFlag, has_flag
from seekscope.remedies.actions import Action, ClearFlags, Remount
from seekscope.remedies.predictor import Predictor, without_flag
from seekscope.remedies.remedy import Forecast, Gain, Remedy, Setup
from seekscope.remedies.settings import DirsyncFlag, SyncFlag, SyncOption


def offer(assessment: Assessment) -> Remedy | None:
    """Return the remedy if the mount, or a directory of the scan, is synchronous."""
    filesystem = assessment.filesystem
    lasting = filesystem.lasting_sync_options
    whole_mount = (filesystem.mounted_sync or "wsync" in lasting) and not filesystem.remote
    action: Action | None
    if whole_mount and lasting:
        kept = " and ".join(lasting)
        summary = f"Unmount it, and mount it without sync and {kept}. A remount keeps {kept}."
        action = None
    elif whole_mount:
        summary, action = "Mount without sync.", Remount(assessment, SyncOption, "off")
    elif not assessment.tree.files.filter(has_flag(FileFlag.SYNC)).is_empty():
        summary = "Clear chattr +S and +D from the tree. fix --apply changes only its directories."
        action = ClearFlags(
            assessment, [SyncFlag, DirsyncFlag], FileFlag.SYNC, inherited_by_files=True
        )
    else:
        return None
    return Remedy(
        id="no-sync",
        summary=summary,
        action=action,
        caveat="A crash may then lose the last seconds of writes that no program has fsynced.",
        only_by_name=True,
        predict=lambda: _predict(assessment.of(Predictor), whole_mount=whole_mount),
    )


def _predict(predictor: Predictor, *, whole_mount: bool) -> Forecast | None:
    """Price creating the tree with its synchronous writes, and without."""
    if not (predictor.scenario and predictor.write_cost):
        return None
    seconds, tree = predictor.write_cost.create_seconds(), predictor.scenario.workload.tree
    if whole_mount:
        share, old = 1.0, Setup(tree, mount_options=["noatime", "sync"])
    else:
        share, old = tree.filter(has_flag(FileFlag.SYNC)).height / tree.height, Setup(tree)
    usual = seconds[predictor.filesystem.metadata_mode]
    gain = Gain("create", usual + share * (seconds["sync"] - usual), usual)
    return Forecast(gain, (old, Setup(without_flag(tree, FileFlag.SYNC))))
