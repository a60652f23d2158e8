# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Mounting with noatime, so that reading writes no inodes."""

import dataclasses

from seekscope.analyses.walk import walk_seconds
from seekscope.findings import remedies
from seekscope.findings.finding import Fix
from seekscope.findings.predictor import Predictor
from seekscope.findings.proposal import Change, Gain, Proposal


def propose(predictor: Predictor) -> Proposal | None:
    """Price a read that updates every atime, as even relatime does once a day."""
    filesystem = predictor.filesystem
    if not filesystem.mount_point or {"noatime", "ro", "read-only"} & set(filesystem.options):
        return None
    proposal = Proposal(
        Fix(
            id="noatime",
            summary="Stop keeping access times, unless a mail reader or a cleaner needs them.",
            command=remedies.remount(predictor.manifest, add="noatime"),
        ),
        changes=[Change("atime", filesystem.mount_point, "noatime", filesystem.device or "")],
    )
    # A trace shows what atimes really cost, and then the finding atime-writes speaks for this fix.
    if predictor.traced or not (predictor.actual and predictor.write_cost):
        return proposal
    read, old = walk_seconds(predictor.actual), predictor.as_it_lies
    return dataclasses.replace(
        proposal,
        gain=Gain("read", read + predictor.write_cost.atime_seconds(), read),
        experiment=(dataclasses.replace(old, mount_options=["strictatime"]), old),
    )
