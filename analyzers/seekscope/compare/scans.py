# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Two scans of a tree. They have no noise, so they get their exact difference and no test."""

from collections.abc import Sequence

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.decay import SubtreeChange, scan_date
from seekscope.analyses.walk import walk_seconds
from seekscope.base.units import format_count, format_seconds
from seekscope.capture.notices import NoticeCode
from seekscope.render.blocks import Block, Cell, Facts, Listing, Paragraph, Section, Span


def scan_blocks(a: Assessment, b: Assessment, changes: Sequence[SubtreeChange]) -> list[Block]:
    """Return the whole tree's change, and then that of each subtree."""
    before, after = walk_seconds(a), walk_seconds(b)
    share = f" ({after / before - 1:+.1%})" if abs(after - before) >= before / 2000 > 0 else ""
    codes = {notice.code for scan in (a, b) for notice in scan.manifest.notices}
    if NoticeCode.UNREADABLE in codes:
        share = " (incomplete, so the change is unknown)"
    change = f"{format_seconds(before)} to {format_seconds(after)}{share}"
    rows: list[tuple[str, Cell]] = [
        ("A", _describe(a)),
        ("B", _describe(b)),
        ("Cold walk", f"{change}, modelled on {b.model.name}"),
    ]
    if a.manifest.path != b.manifest.path:
        rows.append(("Note", "A and B have different paths. Subtrees are matched by name."))
    for side, scan in (("A", a), ("B", b)):
        rows += [
            ("Warning", Span(f"In {side}: {each}", "warning")) for each in scan.manifest.warnings
        ]
    table = Listing(
        ("Subtree", "Files", "Added", "Walk in A", "In B", "Change"), list(map(_row, changes))
    )
    body = table if len(changes) > 1 else Paragraph("No subdirectory's walk has changed.")
    return [Section("Two scans", [Facts(rows)]), Section("By subtree", [body])]


def _describe(scan: Assessment) -> str:
    date = scan_date(scan)
    when = f", {date:%Y-%m-%d %H:%M} UTC" if date else ""
    return f"{scan.capture.name}: {scan.manifest.path}{when}"


def _row(change: SubtreeChange) -> list[Cell]:
    seconds, files = change.seconds_b - change.seconds_a, change.files_b - change.files_a
    return [
        Span("(the rest)", "faint") if change.path is None else change.path,
        format_count(change.files_b),
        f"{files:+,}" if files else "",
        format_seconds(max(change.seconds_a, 0)),
        format_seconds(max(change.seconds_b, 0)),
        Span(
            f"{'-' if seconds < 0 else '+'}{format_seconds(abs(seconds))}",
            "bad" if seconds > 0 else "good",
        ),
    ]
