# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The few figures at the top of the page, and whether an after is better than its before."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from seekscope.base.units import format_bytes, format_count, format_seconds, format_share
from seekscope.capture.notices import NoticeCode
from seekscope.report.document import value_at

_LEAST_JUDGED_RATIO = 1.05


class _Figure(NamedTuple):
    key: str  # Its place in the report's JSON.
    label: str
    write: Callable[[Any], str]
    # A "total" is the disk's whole time, and a "cost" is anything else of which less is better.
    # The change of an "amount" is neither good nor bad, and that of a "share" is not shown.
    kind: Literal["total", "cost", "amount", "share"]
    from_histogram: bool = False  # In summary mode.


_FIGURES = (
    _Figure("io.busy_seconds", "Disk busy, measured", format_seconds, "total"),
    _Figure("io.latency.p99", "p99 latency, measured", format_seconds, "cost", from_histogram=True),
    _Figure("io.latency.max", "Longest wait, measured", format_seconds, "cost"),
    _Figure(
        "io.modelled_seconds", "Disk time, modelled", format_seconds, "total", from_histogram=True
    ),
    _Figure("io.requests", "Requests", format_count, "amount"),
    _Figure("io.flushes", "Flushes", format_count, "amount"),
    _Figure("io.seeks", "Seeks", format_count, "cost"),
    _Figure("io.seek_bytes.median", "Median seek", format_bytes, "amount", from_histogram=True),
    _Figure("layout.measured_seconds", "Walk time, measured", format_seconds, "total"),
    _Figure("layout.walk_seconds", "Walk time, modelled", format_seconds, "total"),
    _Figure("layout.dir_locality", "Directory locality", format_share, "share"),
    _Figure("names.misses", "Name-cache misses", format_count, "cost"),
)


@dataclass(frozen=True)
class Headline:
    """One figure of each input. A change is that of the second, and says nothing about noise."""

    label: str
    values: list[str]
    change: str = ""
    judgement: Literal["better", "worse", ""] = ""
    decides: bool = False  # Both inputs have it whole, and it is all of the disk's time.


def headlines(documents: Sequence[dict[str, Any]]) -> list[Headline]:
    """Return the headlines that any of the one or two reports has."""
    return [
        _headline(figure, documents)
        for figure in _FIGURES
        if any(value_at(document, figure.key) is not None for document in documents)
    ]


def outcome(shown: Sequence[Headline]) -> Headline | None:
    """Return the headline that tells better from worse, if it does. A measured one comes first."""
    deciding = next((headline for headline in shown if headline.decides), None)
    return deciding if deciding and deciding.judgement else None


def _headline(figure: _Figure, documents: Sequence[dict[str, Any]]) -> Headline:
    values = [value_at(document, figure.key) for document in documents]
    texts = [_text(figure, document) for document in documents]
    comparable = len(values) == 2 and all(values) and figure.kind != "share"
    # What an incomplete recording counted is only a lower bound, so it shows no change.
    if not (comparable and all(_is_whole(figure, document) for document in documents)):
        return Headline(figure.label, texts)
    before, after = values
    ratio, more = max(values) / min(values), after > before
    size = f"{ratio:,.1f}x" if ratio >= 2 else format_share(abs(after / before - 1))
    is_judged = figure.kind != "amount" and ratio >= _LEAST_JUDGED_RATIO
    return Headline(
        figure.label,
        texts,
        change="" if ratio == 1 else f"{size} {'more' if more else 'less'}",
        judgement="" if not is_judged else "worse" if more else "better",
        decides=figure.kind == "total",
    )


def _text(figure: _Figure, document: dict[str, Any]) -> str:
    value = value_at(document, figure.key)
    if value is None:
        return figure.write(None)
    about = "about " if figure.from_histogram and value_at(document, "io.approximate") else ""
    return about + figure.write(value) + ("" if _is_whole(figure, document) else " (incomplete)")


def _is_whole(figure: _Figure, document: dict[str, Any]) -> bool:
    if figure.key.startswith("layout."):  # Lost events take nothing from a scan.
        return all(notice["code"] != NoticeCode.UNREADABLE for notice in document["notices"])
    return bool(document["complete"])
