# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The layout of a scanned tree."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.blame import analyse_blame
from seekscope.analyses.fragmented_files import worth_defragmenting
from seekscope.analyses.layout import DirectoryCost, Layout, analyse_layout
from seekscope.analyses.readers import reader_seconds
from seekscope.analyses.walk import walk_range
from seekscope.base.units import format_bytes, format_count, format_seconds, format_share
from seekscope.capture.manifest import ONLY_FILE, TimedWalk
from seekscope.render.blocks import Bar, Block, Facts, Listing, Section, listing_if_any
from seekscope.report.sections.source import range_facts

_SHOWN = 5
_READERS = {"name": "by name", "inode": "by inode", "stat": "for stat alone"}
_CAUSES = {
    "transfer": "transfer",
    "inside_files": "seeks inside files",
    "between_files": "seeks between files",
    "between_dirs": "seeks between directories",
    "inodes": "seeks to and from inodes",
}


def format_tree(layout: Layout) -> str:
    """Return how much a tree holds."""
    dirs = format_count(layout.dirs, "directory", "directories")
    return f"{format_count(layout.files, 'file')}, {dirs}, {format_bytes(layout.bytes)}"


def format_timed_walk(timed: TimedWalk) -> str:
    """Return a measured walk time, with its margin if it is from a sample."""
    margin = f" +/- {format_seconds(timed.margin_seconds)}" if timed.margin_seconds else ""
    return format_seconds(timed.seconds) + margin


def section(assessment: Assessment) -> Section | None:
    """The scores, the causes of the walk time, and the directories that cost most."""
    layout = assessment.of(analyse_layout)
    if layout is None:
        return None
    parts = [Facts(_facts(assessment, layout)), _cause_listing(assessment, layout)]
    parts.append(_fragmented_listing(assessment))
    # Blame lists directories by what was traced, which says more than a prediction.
    if assessment.of(analyse_blame) is None and ONLY_FILE not in assessment.manifest.settings:
        parts.append(_cost_listing("Costliest subtrees", layout.subtrees))
        parts.append(_cost_listing("Costliest directories", layout.costliest))
    return Section("Layout", [*parts])


def known_causes(assessment: Assessment, layout: Layout) -> dict[str, float | None]:
    """Return the walk's seconds by cause, with None for one that the scan cannot show."""
    return {
        cause: None if f"layout.causes.{cause}" in assessment.manifest.not_recorded else seconds
        for cause, seconds in layout.causes.items()
    }


def _facts(assessment: Assessment, layout: Layout) -> list[tuple[str, str]]:
    rows = [("Tree", format_tree(layout))]
    states = [
        format_count(count, "further hard link") if state == "hard_links" else f"{count:,} {state}"
        for state, count in layout.file_states.items()
        if count
    ]
    if states:
        rows.append(("Unusual files", ", ".join(states)))
    if timed := assessment.manifest.timed_walk:
        sample = f"{timed.timed_requests:,} of the walk's {format_count(timed.requests, 'read')}"
        rows.append(("Measured", f"{format_timed_walk(timed)}, from {sample} on the device"))
    time, seeks = format_seconds(layout.walk_seconds), format_count(layout.seeks, "seek")
    rows.append(("Walk time", f"{time} modelled on {assessment.model.name}, {seeks}"))
    if not timed:
        measurable = not assessment.filesystem.logical_addresses
        advice = "score --measure times it" if measurable else "calibrate narrows it"
        rows += range_facts(assessment, assessment.of(walk_range), advice)
    readers = assessment.of(reader_seconds)
    others = (
        f"{format_seconds(readers[name])} {how}" for name, how in _READERS.items() if readers[name]
    )
    if listed := ", ".join(others):
        rows.append(("Other readers", f"{listed} (modelled)"))
    if layout.slowdown is not None:
        rows.append(("Slowdown", f"{layout.slowdown:,.1f}x the same bytes laid end to end"))
    return [
        *rows,
        ("Layout score", _score(layout)),
        ("Dir locality", _locality(assessment, layout)),
    ]


def _score(layout: Layout) -> str:
    if layout.layout_score is None:
        return "none: no file has two blocks on the disk"
    # Rounding must not turn a file with gaps into a perfect one.
    score = min(layout.layout_score, 0.999) if layout.fragmented_files else layout.layout_score
    return f"{score:.3f}, with {format_count(layout.fragmented_files, 'fragmented file')}"


def _locality(assessment: Assessment, layout: Layout) -> str:
    if layout.dir_locality is None:
        return "none: there are no subdirectories" if layout.dirs == 1 else "unknown"
    text = f"{format_share(layout.dir_locality)} in their parent's group"
    filesystem = assessment.manifest.filesystem
    if filesystem and filesystem.geometry:
        groups = format_count(filesystem.geometry.groups, "group")
        text += f"; {format_count(layout.groups_used)} of {groups} used"
    return text


def _cause_listing(assessment: Assessment, layout: Layout) -> Block | None:
    if not layout.walk_seconds:
        return None
    rows = []
    for cause, seconds in known_causes(assessment, layout).items():
        share = None if seconds is None else seconds / layout.walk_seconds
        rows.append((_CAUSES[cause], format_seconds(seconds), format_share(share), Bar(share or 0)))
    return Listing(("Cause", "Modelled", "Share", ""), rows)


def _fragmented_listing(assessment: Assessment) -> Block | None:
    files = assessment.of(worth_defragmenting)
    rows = [
        (file.path, format_bytes(file.bytes), f"{file.pieces:,}", format_seconds(file.seek_seconds))
        for file in files[:_SHOWN]
    ]
    if len(files) > _SHOWN:
        rows.append(("more are in --json", "", "", ""))
    return listing_if_any(("Worth defragmenting", "Size", "Pieces", "Modelled gain"), rows)


def _cost_listing(title: str, costs: list[DirectoryCost]) -> Block | None:
    rows = [
        (cost.path, f"{cost.files:,}", f"{cost.seeks:,}", format_seconds(cost.seek_seconds))
        for cost in costs[:_SHOWN]
    ]
    return listing_if_any((title, "Files", "Seeks", "Modelled"), rows)
