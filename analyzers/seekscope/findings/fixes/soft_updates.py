# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning on UFS's soft updates, which order metadata writes instead of waiting for them."""

from seekscope.findings.finding import Fix
from seekscope.findings.predictor import Predictor
from seekscope.findings.proposal import Gain, Proposal


def propose(predictor: Predictor) -> Proposal | None:
    """Price creating the tree both ways. tunefs refuses a mounted file system, so it is advice."""
    filesystem = predictor.filesystem
    stated = {*filesystem.features, *filesystem.options}
    needless = any(
        "soft-updates" in word or word in ("asynchronous", "gjournal") for word in stated
    )
    if filesystem.type != "ufs" or not stated or needless or not predictor.write_cost:
        return None
    seconds = predictor.write_cost.create_seconds()
    return Proposal(
        Fix(
            id="soft-updates",
            summary="Unmount the file system and turn on soft updates.",
            command=f"tunefs -n enable {predictor.device}",
        ),
        Gain("create", seconds["normal"], seconds["soft-updates"]),
    )
