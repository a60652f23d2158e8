# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Clearing chattr +T, which makes ext2/3/4 send every subdirectory to another group."""

import dataclasses

from seekscope.capture.schema import FileFlag
from seekscope.findings import remedies
from seekscope.findings.finding import Fix
from seekscope.findings.fixes._flags import clearing, has, without
from seekscope.findings.predictor import Predictor
from seekscope.findings.proposal import Gain, Proposal


def propose(predictor: Predictor) -> Proposal | None:
    """Price a tree like this one, made with its flags and without."""
    if not (predictor.policy and has(predictor.as_unpacked.tree, FileFlag.TOP_DIRECTORY)):
        return None
    tree = remedies.tree_word(predictor.manifest)
    old = predictor.as_unpacked
    new = dataclasses.replace(old, tree=without(old.tree, FileFlag.TOP_DIRECTORY))
    return Proposal(
        Fix(
            id="clear-top-directories",
            summary="Clear chattr +T, so that new directories stay near their parents.",
            command=f"find {tree} -xdev -type d -exec chattr -T {{}} +",
            new_files_only=True,
        ),
        Gain("read", predictor.read_seconds(old), predictor.read_seconds(new)),
        (old, new),
        clearing(predictor, FileFlag.TOP_DIRECTORY, "flag +T"),
    )
