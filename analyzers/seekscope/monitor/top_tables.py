# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The tables of `top`: the busiest processes, files, cgroups and file systems."""

import collections
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from seekscope.analyses.consumers import Consumer, short_name
from seekscope.base.units import format_bytes, format_seconds, format_share
from seekscope.capture.manifest import Manifest
from seekscope.monitor.interval import Interval

View = Literal["processes", "files", "cgroups"]
VIEWS: tuple[View, ...] = ("processes", "files", "cgroups")
SECONDS = 10  # The tables add up this many.

_FIGURE_COLUMNS = 11
_Totals = dict[str, collections.Counter[str]]
_FORMATS: dict[str, Callable[[int], str]] = {
    "requests": "{:,}".format,
    "read": format_bytes,
    "written": format_bytes,
    "waited": lambda nanoseconds: format_seconds(nanoseconds / 1e9),
    "inodes": "{:,}".format,
    "misses": "{:,}".format,
}


def consumer_table(
    view: View,
    intervals: Sequence[Interval],
    manifest: Manifest,
    probes: list[str],
    size: tuple[int, int],
) -> RenderableType:
    """Return the table of a `view`. `size` is its width, and its height with the heading."""
    width, height = size
    heading = Text.assemble((view.capitalize(), "bold not dim"), f", last {SECONDS} s")
    if reason := manifest.not_recorded.get(f"io.{view}"):
        return Text.assemble(heading, (f": not recorded, as {reason}", "dim"))[
            : width * height // 2
        ]
    totals = _totals(view, intervals, manifest)
    figures = ["requests"] if "io" in probes else []
    if "io" in probes and (view != "processes" or any(row["waited"] for row in totals.values())):
        figures += ["read", "written", "waited"]
    if view == "processes":
        figures += [
            each for probe, each in (("alloc", "inodes"), ("names", "misses")) if probe in probes
        ]
    figures = figures[: max((width - 16) // _FIGURE_COLUMNS, 1)]
    name_width = max(width - _FIGURE_COLUMNS * len(figures), 1)
    table = _table(heading, name_width, figures)

    def load(name: str) -> tuple[int, int]:
        row = totals[name]
        return -row["waited"], -row["requests"] - row["inodes"] - row["misses"]

    for name in sorted(totals, key=load)[: height - 1]:
        cells = (_FORMATS[figure](totals[name][figure]) for figure in figures)
        table.add_row(Text(fitted(name, name_width)), *cells)
    return table


def _totals(view: View, intervals: Sequence[Interval], manifest: Manifest) -> _Totals:
    totals: _Totals = collections.defaultdict(collections.Counter)
    for interval in intervals:
        if view == "files":
            _add(totals, interval.files, lambda each: manifest.relative(each.name))
        elif view == "cgroups":
            _add(totals, interval.cgroups, lambda each: short_name(each.name))
        else:
            _add_processes(totals, interval)
    return totals


def _add_processes(totals: _Totals, interval: Interval) -> None:
    """Add each name's requests, and the writes that a thread of the kernel made for it."""
    for process in interval.processes:
        totals[process.name].update(
            requests=process.requests,
            read=process.read_bytes or 0,
            written=process.write_bytes or 0,
            waited=round((process.latency_seconds or 0) * 1e9),
            inodes=process.inodes,
            misses=process.misses,
        )
    written = {process.name: process.write_bytes or 0 for process in interval.processes}
    for writer in interval.writers or ():
        if (for_it := writer.bytes - written.get(writer.name, 0)) > 0:
            waited = (writer.latency_seconds or 0) * for_it / writer.bytes
            totals[f"{writer.name} (writeback)"].update(
                requests=round(writer.requests * for_it / writer.bytes),
                written=for_it,
                waited=round(waited * 1e9),
            )


def _add(
    totals: _Totals, consumers: Iterable[Consumer] | None, name: Callable[[Consumer], str]
) -> None:
    for each in consumers or ():
        totals[name(each)].update(
            requests=each.requests,
            read=each.read_bytes,
            written=each.write_bytes,
            waited=round((each.latency_seconds or 0) * 1e9),
        )


def filesystem_table(interval: Interval, width: int, rows: int) -> RenderableType:
    """Return the busiest file systems of the last second, with the figures of their disks."""
    figures = ["requests", "disk", "busy", "depth"]
    name_width = min(max(width - _FIGURE_COLUMNS * len(figures), 1), 36)
    table = _table(Text("File systems", "bold not dim"), name_width, figures)
    for each in interval.filesystems[:rows]:
        table.add_row(
            Text(fitted(each.path, name_width)),
            f"{each.requests:,}",
            Text(",".join(each.disks)),
            format_share(each.busy_share),
            "" if each.queue_depth is None else f"{each.queue_depth:.1f}",
        )
    return table


def _table(heading: Text, name_width: int, figures: list[str]) -> Table:
    table = Table(box=None, padding=0, header_style="dim")
    table.add_column(heading, no_wrap=True, width=name_width, overflow="crop")
    for figure in figures:
        table.add_column(
            figure, justify="right", width=_FIGURE_COLUMNS, no_wrap=True, overflow="crop"
        )
    return table


def fitted(name: str, width: int) -> str:
    """Return `name`, without its start if it is too long: the end of a path says most."""
    return name if len(name) <= width else "..." + name[len(name) - width + 3 :]
