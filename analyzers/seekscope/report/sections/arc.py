# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The misses of ZFS's cache."""

from seekscope.analyses.arc import analyse_arc
from seekscope.analyses.assessment import Assessment
from seekscope.base.units import at_least, format_bytes, format_share
from seekscope.render.blocks import Facts, Section, listing_if_any

_SHOWN = 5


def section(assessment: Assessment) -> Section | None:
    """Return the section, if there were misses."""
    arc = assessment.of(analyse_arc)
    if arc is None or not arc.misses:
        return None
    least = at_least(assessment.undercounts("arc"))
    rows = [
        (
            "Misses",
            f"{least}{arc.misses:,} in the pool ({format_bytes(arc.bytes)} with any parity)",
        ),
        ("Of metadata", format_share(1 - arc.data_misses / arc.misses)),
        ("Of this dataset", format_share(arc.dataset_misses / arc.misses)),
    ]
    processes = [[each.name, f"{each.misses:,}"] for each in arc.processes[:_SHOWN]]
    return Section(
        "ZFS's cache (ARC)", [Facts(rows), listing_if_any(["Process", "Misses"], processes)]
    )
