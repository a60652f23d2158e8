# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The name cache: hits and misses, over time and by name, directory and process."""

from collections.abc import Sequence

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.name_cache import LookupInterval, Missed, Names, Parent, analyse_names
from seekscope.base.units import at_least, format_count, format_seconds, format_share
from seekscope.render.blocks import (
    Block,
    Cell,
    Facts,
    Listing,
    Section,
    Span,
    Sparkline,
    listing_if_any,
)

_SHOWN = 5


def section(assessment: Assessment) -> Section | None:
    """Return the section, if any name was looked up."""
    names = assessment.of(analyse_names)
    if names is None or not (names.misses or names.lookups):
        return None
    return Section(
        "Name cache",
        [
            Facts(_facts(names, at_least(assessment.undercounts("names")))),
            _missed("Name", names.names),
            _missed("Directory", names.parents),
            _missed("Process", names.processes),
            _searched(names.negative_parents),
        ],
    )


def _facts(names: Names, least: str) -> list[tuple[str, Cell]]:
    hits = "not recorded"
    if names.lookups is not None:
        hits = (
            f"{format_count(names.hits)}, and {format_count(names.negative_hits)} negative: "
            f"{format_share(names.hit_rate)} of {format_count(names.lookups, 'lookup')}"
        )
    misses = least + _costed(names.misses, names.miss_seconds)
    if names.absent_misses:
        misses += f"; {names.absent_misses:,} for names that did not exist"
    dotdot = f"{_costed(names.dotdot_misses, names.dotdot_seconds)} missed"
    if names.dotdot_steps is not None:
        dotdot = f"{names.dotdot_steps:,}, of which {dotdot}"
    rows: list[tuple[str, Cell]] = [
        ("Hits", hits),
        ("Misses", misses),
        ("  first", f"{names.first_misses:,}"),
        ("  repeated", _costed(names.repeated_misses, names.repeated_seconds)),
    ]
    if names.dotdot_steps or names.dotdot_misses:
        rows.append(('".." steps', dotdot))
    if len(names.timeline) > 2:
        rows.append(_over_time(names.timeline, rates=names.hit_rate is not None))
    return rows


def _costed(count: int, seconds: float | None) -> str:
    return f"{count:,} ({format_seconds(seconds)})" if seconds else f"{count:,}"


def _over_time(timeline: Sequence[LookupInterval], *, rates: bool) -> tuple[str, Cell]:
    most = max(interval.misses for interval in timeline)
    shares = [i.hit_rate if rates else i.misses / most if i.misses else None for i in timeline]
    step = format_seconds(round(timeline[1].end_seconds - timeline[0].end_seconds))
    scale = "0 to 100%" if rates else f"0 to {most:,}"
    legend = Span(f"\n{scale}, {step} a column", "faint")
    return ("Hit rate" if rates else "Misses over time", (Sparkline(shares), legend))


def _missed(header: str, ranked: Sequence[Missed | Parent]) -> Block | None:
    if not ranked:
        return None
    timed = ranked[0].seconds is not None
    rows = [
        [
            entry.path if isinstance(entry, Parent) else entry.name,
            f"{entry.misses:,}",
            f"{entry.repeated_misses:,}",
            *([format_seconds(entry.seconds)] if timed else []),
        ]
        for entry in ranked[:_SHOWN]
    ]
    return Listing([header, "Misses", "Repeated", *(["Time"] if timed else [])], rows)


def _searched(parents: Sequence[Parent]) -> Block | None:
    rows = [
        [parent.path, format_count(parent.negative_hits), format_count(parent.hits)]
        for parent in parents[:_SHOWN]
    ]
    return listing_if_any(["Searched in vain", "Negative hits", "Hits"], rows)
