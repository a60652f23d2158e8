# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The scrolling heatmaps of `top`, which have a column for each second."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import ConsoleOptions
from rich.text import Text

from seekscope.analyses.io import Io
from seekscope.base.units import NANOSECONDS, format_bytes, format_seconds
from seekscope.capture.manifest import Manifest
from seekscope.heatmap.renderers.colours import DARK
from seekscope.monitor.interval import Interval

LABEL_COLUMNS = 13
_FIRST_SEEK_OCTAVE = 12  # The lowest band starts at 4 KiB, and takes in the shorter seeks.
_LATENCY_OCTAVES = range(14, 33)  # From 16 us to 8.6 s. The outer bands take in the rest.
_SHADES = "░▒▓█"
_ASCII_SHADES = ".:o#"
_LOSS = ("!", "not dim bold red")
_WAITING = ("W", "not dim bold red")
_UNKNOWN = ("?", "not dim yellow")


@dataclass(frozen=True)
class Second:
    """One column."""

    interval: Interval
    lost_events: bool


def seek_heatmap(
    seconds: Sequence[Second], manifest: Manifest, options: ConsoleOptions, rows: int
) -> Iterator[Text]:
    """Yield a heading and at most `rows` bands of seek distance, the longest first."""
    largest = max((disk.size or 0 for disk in manifest.disks), default=0)
    octaves = max(((largest or 1 << 40) - 1).bit_length() - _FIRST_SEEK_OCTAVE, 1)
    step = math.ceil(octaves / (rows - 1))
    bands = range(1, math.ceil(octaves / step) + 1)
    labels = ["no seek", *(f"< {format_bytes(1 << _FIRST_SEEK_OCTAVE + n * step)}" for n in bands)]

    def counts(io: Io) -> Iterator[tuple[int, int]]:
        for octave in io.distances:
            above = max(octave.from_bytes.bit_length() - 1 - _FIRST_SEEK_OCTAVE, 0)
            yield above // step + 1 if octave.from_bytes else 0, octave.requests

    shown = _last(seconds, options)
    columns = [list(counts(each.interval.io)) if each.interval.io else [] for each in shown]
    return _draw("Seek distance", labels, shown, columns, [None] * len(shown), options)


def latency_heatmap(
    seconds: Sequence[Second], options: ConsoleOptions, rows: int
) -> Iterator[Text]:
    """Yield a heading and at most `rows` bands of latency. A request under way shows as W."""
    step = math.ceil(len(_LATENCY_OCTAVES) / rows)
    starts = [(1 << octave) / NANOSECONDS for octave in _LATENCY_OCTAVES[step::step]]
    labels = [*(f"< {format_seconds(start)}" for start in starts), "longer"]

    def band(latency: float) -> int:
        return sum(latency >= start for start in starts)

    shown = _last(seconds, options)
    columns = [
        [(band(octave.from_seconds), octave.requests) for octave in io.latencies] if io else []
        for io in (each.interval.io for each in shown)
    ]
    waits = (each.interval.waiting_seconds for each in shown)
    return _draw(
        "Latency", labels, shown, columns, [band(wait) if wait else None for wait in waits], options
    )


def _last(seconds: Sequence[Second], options: ConsoleOptions) -> list[Second]:
    return list(seconds)[-max(options.max_width - LABEL_COLUMNS, 1) :]


def _draw(
    title: str,
    labels: list[str],
    shown: list[Second],
    columns: list[list[tuple[int, int]]],
    waiting: list[int | None],
    options: ConsoleOptions,
) -> Iterator[Text]:
    """Yield the lines. `columns` has (band, requests) for each second, and `waiting` a band."""
    top, width = len(labels) - 1, max(options.max_width - LABEL_COLUMNS, 1)
    grid = [[0] * len(labels) for _ in shown]
    for counts, column in zip(grid, columns, strict=True):
        for band, requests in column:
            counts[min(band, top)] += requests
    peak = max([2, *(count for counts in grid for count in counts)])
    shades = _ASCII_SHADES if options.ascii_only else _SHADES
    yield Text.assemble(
        (title, "bold"),
        (f", last {width} s; {shades} 1 to {peak:,} requests, log", "dim"),
        ("; W still waiting" if any(waiting) else "", "red"),
        ("; ! events lost" if any(each.lost_events for each in shown) else "", "red"),
        ("" if all(each.interval.io for each in shown) else "; ? unknown", "yellow"),
    )
    for band in reversed(range(len(labels))):
        line = Text(labels[band].rjust(LABEL_COLUMNS - 2) + " |" + " " * (width - len(shown)))
        line.stylize("dim")
        for second, counts, waits_in in zip(shown, grid, waiting, strict=True):
            if not second.interval.io:
                line.append(*_UNKNOWN)
            elif second.lost_events and band == top:
                line.append(*_LOSS)
            else:
                line.append(*(_WAITING if band == waits_in else _cell(counts[band], peak, shades)))
        yield line


def _cell(count: int, peak: int, shades: str) -> tuple[str, str]:
    if not count:
        return " ", ""
    level = min(int(math.log(count) / math.log(peak) * len(shades)), len(shades) - 1)
    # The glyph carries the count, so one colour serves on dark and light terminals.
    return shades[level], f"not dim {DARK.pair[0][1]}"
