# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The few figures at the top of the page, and how they changed between two inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from seekscope.base.units import format_bytes, format_count, format_seconds, format_share

# A place in the report's JSON, its label, how to write it, and whether a ratio of two makes sense.
_FIGURES: tuple[tuple[str, str, Callable[[Any], str], bool], ...] = (
    ("io.modelled_seconds", "Disk time, modelled", format_seconds, True),
    ("io.requests", "Requests", format_count, True),
    ("io.seeks", "Seeks", format_count, True),
    ("io.seek_bytes.median", "Median seek", format_bytes, True),
    ("layout.walk_seconds", "Walk time, modelled", format_seconds, True),
    ("layout.dir_locality", "Directory locality", format_share, False),
    ("names.misses", "Name-cache misses", format_count, True),
)


@dataclass(frozen=True)
class Headline:
    """One figure of each input."""

    label: str
    values: list[str]
    change: str  # Of the second against the first. It says nothing about noise.


def _lookup(document: dict[str, Any], place: str) -> Any:
    value: Any = document
    for key in place.split("."):
        value = value.get(key) if value else None
    return value


def _change(before: float | None, after: float | None) -> str:
    if not before or not after or before == after:
        return ""
    ratio = max(before, after) / min(before, after)
    if ratio >= 2:
        return f"{ratio:,.1f}x {'more' if after > before else 'less'}"
    return f"{format_share(abs(after / before - 1))} {'more' if after > before else 'less'}"


def headlines(documents: Sequence[dict[str, Any]]) -> list[Headline]:
    """Return the headlines that any of the one or two reports has."""
    found = []
    for place, label, write, compared in _FIGURES:
        values = [_lookup(document, place) for document in documents]
        if any(value is not None for value in values):
            change = _change(*values) if compared and len(values) == 2 else ""
            found.append(Headline(label, list(map(write, values)), change))
    return found
