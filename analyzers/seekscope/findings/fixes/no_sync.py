# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Ending synchronous writes: the mount option sync, and chattr +S or +D."""

import dataclasses

from seekscope.capture.schema import FileFlag
from seekscope.findings import remedies
from seekscope.findings.finding import Fix
from seekscope.findings.fixes._flags import clearing, has, without
from seekscope.findings.predictor import Predictor
from seekscope.findings.proposal import Change, Gain, Proposal, Setup

_RISK = "A crash may then lose the last seconds of writes that no program has fsynced."


def propose(predictor: Predictor) -> Proposal | None:
    """Price creating the tree with every write made at once, against the usual way."""
    filesystem, scenario = predictor.filesystem, predictor.scenario
    if {"sync", "synchronous"} & set(filesystem.options) and filesystem.mount_point:
        summary, command = (
            "Mount without sync.",
            remedies.remount(predictor.manifest, drop=("sync",)),
        )
        changes = [Change("sync", filesystem.mount_point, "off", filesystem.device or "")]
    elif scenario and has(scenario.workload.tree, FileFlag.SYNC):
        summary = "Clear chattr +S and +D."
        command = f"chattr -R -S -D {remedies.tree_word(predictor.manifest)}"
        changes = clearing(predictor, FileFlag.SYNC, "flag +S", "flag +D")
    else:
        return None
    fix = Fix(id="no-sync", summary=f"{summary} {_RISK}", command=command)
    proposal = Proposal(fix, changes=changes, only_by_name=True)
    if not (scenario and predictor.write_cost):
        return proposal
    seconds, tree = predictor.write_cost.create_seconds(), scenario.workload.tree
    usual = "async"
    if remedies.on_freebsd(predictor.manifest):
        usual = "soft-updates" if "soft-updates" in filesystem.features else "normal"
    by_mount = command.startswith("mount")
    share = 1.0 if by_mount else float((tree["flags"] & int(FileFlag.SYNC) != 0).sum() / len(tree))
    before = seconds[usual] + share * (seconds["sync"] - seconds[usual])
    new = Setup(without(tree, FileFlag.SYNC))
    old = Setup(tree, mount_options=["noatime", "sync"]) if by_mount else Setup(tree)
    return dataclasses.replace(
        proposal, gain=Gain("create", before, seconds[usual]), experiment=(old, new)
    )
