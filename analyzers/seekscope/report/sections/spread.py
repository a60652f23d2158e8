# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Directories by depth: in how many groups they lie, and how many are beside their parent."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.spread import DEEPEST, analyse_spread
from seekscope.base.units import format_share
from seekscope.render.blocks import Listing, Section


def section(assessment: Assessment) -> Section | None:
    """Return the section, if some directories are away from their parents."""
    levels = assessment.of(analyse_spread)
    if sum(level.dirs - level.beside_parent for level in levels) < 2:
        return None
    rows = (
        [
            f"{level.depth} and more" if level.depth == DEEPEST else str(level.depth),
            f"{level.dirs:,}",
            f"{level.groups:,}",
            format_share(level.beside_parent / level.dirs),
        ]
        for level in levels
    )
    return Section(
        "Directory spread",
        [Listing(["Depth", "Directories", "Groups", "Beside parent"], list(rows))],
    )
