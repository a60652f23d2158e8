# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Allocations: how many, in how many groups, and how close to where they belong."""

from seekscope.analyses.allocations import Alloc, analyse_alloc
from seekscope.analyses.assessment import Assessment
from seekscope.base.units import at_least, format_bytes, format_count, format_share
from seekscope.render.blocks import Facts, Section, listing_if_any

_SHOWN_PROCESSES = 5


def section(assessment: Assessment) -> Section | None:
    """Return the section, if anything was allocated or freed."""
    alloc = assessment.of(analyse_alloc)
    if alloc is None or not any((alloc.inodes, alloc.bytes, alloc.freed_inodes, alloc.freed_bytes)):
        return None
    processes = [
        [process.name, f"{process.inodes:,}", format_bytes(process.bytes)]
        for process in alloc.processes[:_SHOWN_PROCESSES]
    ]
    return Section(
        "Allocations",
        [
            Facts(_facts(alloc, at_least(assessment.undercounts("alloc")))),
            listing_if_any(["Process", "Inodes", "Blocks"], processes),
        ],
    )


def _facts(alloc: Alloc, least: str) -> list[tuple[str, str]]:
    def amount(inodes: int | None, size: int) -> str:
        if inodes is None:
            return f"{least}{format_bytes(size)}, and an unknown number of inodes"
        return f"{least}{format_count(inodes, 'inode')}, {format_bytes(size)}"

    rows = [
        ("Allocated", amount(alloc.inodes, alloc.bytes)),
        ("Freed", amount(alloc.freed_inodes, alloc.freed_bytes)),
    ]
    if alloc.moved_bytes:
        moved = format_bytes(alloc.moved_bytes)
        rows.append(("Moved", f"{least}{moved}, whose old place counts as freed"))
    if alloc.groups_used:
        groups = f"{alloc.groups_used:,} of {format_count(alloc.groups)}"
        rows.append(("Groups used", least + groups))
    directories = "unknown" if alloc.dirs is None else f"{least}{alloc.dirs:,}"
    if alloc.dir_locality is not None:
        directories += (
            f" in {format_count(alloc.dir_groups, 'group')}, "
            f"{format_share(alloc.dir_locality)} beside their parent"
        )
    rows.append(("New directories", directories))
    if alloc.goals_met is not None:
        rows.append(("Goals met", f"{format_share(alloc.goals_met)} of block allocations"))
    return rows
