# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The screen of `top`: the last second's figures, a scrolling heatmap and the busiest processes."""

import collections
import math
from collections.abc import Iterator

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from seekscope.base.units import format_bytes, format_count, format_share
from seekscope.capture.manifest import Manifest
from seekscope.disk.models import DiskModel
from seekscope.heatmap.renderers.colours import DARK
from seekscope.monitor.interval import Interval

_HISTORY_SECONDS = 1024
_PROCESS_SECONDS = 10
_LABEL_COLUMNS = 13
_FIRST_OCTAVE = 12  # The lowest band starts at 4 KiB, and takes in the shorter seeks.
_MOST_PROCESSES = 15
_LEAST_BANDS = 3
_LABELS = {"io": "Requests", "alloc": "New inodes", "names": "Name misses", "nfs": "NFS calls"}
_SHADES = "░▒▓█"
_ASCII_SHADES = ".:o#"
_LOSS = ("!", "not dim bold red")
_UNKNOWN = ("?", "not dim yellow")


class Top:
    """A rich renderable that fills the terminal. Each interval that is added is one second."""

    def __init__(self, manifest: Manifest, model: DiskModel) -> None:
        self._manifest = manifest
        self._model = model
        self._probes = list(manifest.probes)  # They decide the layout, even while one is silent.
        self._history: collections.deque[Interval] = collections.deque(maxlen=_HISTORY_SECONDS)
        self._losses: collections.deque[bool] = collections.deque(maxlen=_HISTORY_SECONDS)
        self._lost = 0

    def add(self, manifest: Manifest, interval: Interval) -> None:
        """Scroll by one second."""
        self._manifest = manifest
        self._history.append(interval)
        self._losses.append(interval.lost_events > self._lost)
        self._lost = interval.lost_events

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        head = [self._title(), *self._figures()]
        # The rest is the heatmap's and the processes', each with a blank line and a heading.
        room = options.size.height - len(head) - 5
        processes = min(max(room // 3, 1), _MOST_PROCESSES)
        body: list[Text] = []
        if "io" in self._probes and room - processes >= _LEAST_BANDS + 1:
            body = [Text(), *self._heatmap(options, room - processes - 1)]
        for line in head + body:
            line.no_wrap, line.overflow = True, "crop" if options.ascii_only else "ellipsis"
            yield line
        yield Text()
        yield self._processes(max(options.size.height - len(head) - len(body) - 3, 1))

    def _title(self) -> Text:
        manifest = self._manifest
        kind = manifest.filesystem.type if manifest.filesystem else "?"
        disks = ", ".join(disk.name for disk in manifest.disks)
        return Text.assemble(
            (f"{manifest.host.name or ''}:{manifest.path}", "bold"),
            (f"  {kind}{f' on {disks}' if disks else ''}, each second; q quits", "dim"),
        )

    def _figures(self) -> Iterator[Text]:
        rows = dict(self._rates(self._history[-1])) if self._history else {}
        for probe, reason in self._manifest.not_recorded.items():
            if probe in _LABELS:
                rows[_LABELS[probe]] = Text(f"not recorded: {reason}", "dim")
        if self._lost:
            lost = format_count(self._lost, "event")
            rows["Lost"] = Text(f"{lost} so far, so figures are too low", "bold red")
        if self._manifest.warnings:
            rows["Warning"] = Text(self._manifest.warnings[-1], "yellow")
        for label, value in rows.items():
            yield Text.assemble((label.ljust(_LABEL_COLUMNS), "dim"), value)

    def _rates(self, now: Interval) -> Iterator[tuple[str, Text]]:
        if io := now.io:
            moved = f"{format_bytes(io.read_bytes)} read, {format_bytes(io.write_bytes)} written"
            yield _LABELS["io"], _rate(io.requests, moved)
            busiest = max((device.modelled_seconds for device in io.devices), default=0)
            busy = f"{format_share(busiest)} of the disk's time, modelled on {self._model.name}"
            yield "Seeks", _rate(io.seeks, busy)
        if alloc := now.alloc:
            dirs = "" if alloc.dirs is None else f"directories {alloc.dirs:,}, "
            yield (
                _LABELS["alloc"],
                _rate(alloc.inodes, f"{dirs}{format_bytes(alloc.bytes)} allocated"),
            )
        if names := now.names:
            hits = f"hits {format_count(names.hits)}"
            negative = f"negative hits {format_count(names.negative_hits)}"
            yield _LABELS["names"], _rate(names.misses, f"{hits}, {negative}")
        if now.rpcs is not None:
            commonest = collections.Counter(now.rpcs).most_common(3)
            calls = ", ".join(f"{op} {count:,}" for op, count in commonest)
            yield _LABELS["nfs"], _rate(sum(now.rpcs.values()), calls)

    def _heatmap(self, options: ConsoleOptions, most_bands: int) -> Iterator[Text]:
        largest = max((disk.size or 0 for disk in self._manifest.disks), default=0)
        octaves = max(((largest or 1 << 40) - 1).bit_length() - _FIRST_OCTAVE, 1)
        step = math.ceil(octaves / most_bands)
        bands = math.ceil(octaves / step)
        width = max(options.max_width - _LABEL_COLUMNS, 1)
        shown, losses = list(self._history)[-width:], list(self._losses)[-width:]
        columns = [_banded(interval, step, bands) for interval in shown]
        peak = max([2, *(count for column in columns for count in column)])
        shades = _ASCII_SHADES if options.ascii_only else _SHADES
        yield Text.assemble(
            ("Seek distance", "bold"),
            (f", last {width} s; {shades} 1 to {peak:,} requests, log", "dim"),
            ("; ! events lost" if any(losses) else "", "red"),
            ("" if all(interval.io for interval in shown) else "; ? unknown", "yellow"),
        )
        for band in reversed(range(bands + 1)):
            label = f"< {format_bytes(1 << _FIRST_OCTAVE + band * step)}" if band else "no seek"
            line = Text(label.rjust(_LABEL_COLUMNS - 2) + " |" + " " * (width - len(shown)))
            line.stylize("dim")
            for interval, lost, column in zip(shown, losses, columns, strict=True):
                cell = _LOSS if lost and band == bands else _cell(column[band], peak, shades)
                line.append(*(cell if interval.io else _UNKNOWN))
            yield line

    def _processes(self, most: int) -> RenderableType:
        wanted = {"io": "requests", "alloc": "inodes", "names": "misses"}
        figures = [figure for probe, figure in wanted.items() if probe in self._probes]
        totals: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        for interval in list(self._history)[-_PROCESS_SECONDS:]:
            for process in interval.processes:
                totals[process.name].update({key: getattr(process, key) for key in figures})
        table = Table(box=None, pad_edge=False, header_style="dim")
        heading = Text.assemble(("Processes", "bold not dim"), f", last {_PROCESS_SECONDS} s")
        table.add_column(heading, no_wrap=True, min_width=22, max_width=32, overflow="crop")
        for figure in figures:
            table.add_column(figure, justify="right", min_width=9, no_wrap=True, overflow="crop")
        for name in sorted(totals, key=lambda name: -totals[name].total())[:most]:
            table.add_row(Text(name), *(f"{totals[name][figure]:,}" for figure in figures))
        return table


def _rate(count: int, detail: str) -> Text:
    return Text.assemble((f"{count:>9,}", "bold"), f"  {detail}")


def _banded(interval: Interval, step: int, bands: int) -> list[int]:
    """Return the requests with no seek, then those in each band of `step` octaves."""
    counts = [0] * (bands + 1)
    for octave in interval.io.distances if interval.io else ():
        above = max(octave.from_bytes.bit_length() - 1 - _FIRST_OCTAVE, 0)
        counts[min(above // step + 1, bands) if octave.from_bytes else 0] += octave.requests
    return counts


def _cell(count: int, peak: int, shades: str) -> tuple[str, str]:
    if not count:
        return " ", ""
    level = min(int(math.log(count) / math.log(peak) * len(shades)), len(shades) - 1)
    # The glyph carries the count, so one colour serves on dark and light terminals.
    return shades[level], f"not dim {DARK.pair[0][1]}"
