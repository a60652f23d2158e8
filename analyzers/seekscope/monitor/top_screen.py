# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The screen of `top`: the last second's figures, scrolling heatmaps, and who is busiest."""

import collections
from collections.abc import Iterator

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from seekscope.analyses.io import Io
from seekscope.base.units import format_bytes, format_count, format_seconds, format_share
from seekscope.capture.manifest import Manifest
from seekscope.disk.models import DiskModel
from seekscope.monitor import top_tables
from seekscope.monitor.interval import Interval
from seekscope.monitor.top_heatmaps import LABEL_COLUMNS, Second, latency_heatmap, seek_heatmap
from seekscope.monitor.top_tables import VIEWS, View

_HISTORY_SECONDS = 1024
_VALUE_COLUMNS = 9
_LEAST_BANDS = 4
_MOST_BANDS = 19
_ROWS_FOR_TWO_HEATMAPS = 22
_COLUMNS_FOR_TWO_TABLES = 150
_LABELS = {
    "io": "Requests",
    "alloc": "New inodes",
    "names": "Name misses",
    "nfs": "NFS calls",
    "arc": "ARC misses",
}


class Top:
    """A rich renderable that fills the terminal. Each interval that is added is one second."""

    def __init__(self, manifest: Manifest, model: DiskModel, view: View = "processes") -> None:
        self._manifest = manifest
        self._model = model
        self._view = view
        self._wants_seeks = False
        self._probes = list(manifest.probes)  # They decide the layout, even while one is silent.
        self._history: collections.deque[Second] = collections.deque(maxlen=_HISTORY_SECONDS)
        self._lost = 0

    def add(self, manifest: Manifest, interval: Interval) -> None:
        """Scroll by one second."""
        self._manifest = manifest
        self._history.append(Second(interval, interval.lost_events > self._lost))
        self._lost = interval.lost_events

    def press(self, key: str) -> None:
        """Switch the table by its first letter, or the heatmap by l for latency and s for seeks."""
        self._view = next((view for view in VIEWS if view[0] == key), self._view)
        self._wants_seeks = {"s": True, "l": False}.get(key, self._wants_seeks)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width, height = options.max_width, options.size.height
        head = [self._title(width), *self._figures(width)]
        yield from _on_one_line_each(head, options)
        room = height - len(head) - 2  # One line stays free, and a blank one precedes the tables.
        if room < 1:
            return
        if self._history and (ranked := self._history[-1].interval.filesystems):
            rows = min(len(ranked), max(room // 6, 1))
            yield from (
                Text(),
                top_tables.filesystem_table(self._history[-1].interval, width, rows),
            )
            room -= rows + 2
        heatmaps = list(self._heatmaps(options, room - max(room // 3, 2)))
        yield from _on_one_line_each(heatmaps, options)
        yield Text()
        yield self._tables(width, max(room - len(heatmaps), 2))

    def _title(self, width: int) -> Text:
        manifest = self._manifest
        kind = manifest.filesystem.type if manifest.filesystem else "?"
        disks = ", ".join(disk.name for disk in manifest.disks)
        place, what = manifest.path, f"{kind} on {disks}" if disks else kind
        if manifest.filesystems:
            place, what = "", format_count(len(manifest.filesystems), "file system")
        rest = f"  {what}; keys: p f c, l s, q"
        name = ":".join(filter(None, (manifest.host.name, place)))
        return Text.assemble(
            (top_tables.fitted(name, max(width - len(rest), 12)), "bold"), (rest, "dim")
        )

    def _figures(self, width: int) -> Iterator[Text]:
        rows = dict(self._rates(self._history[-1].interval, width)) if self._history else {}
        for probe, reason in self._manifest.not_recorded.items():
            if probe in _LABELS and not (self._manifest.filesystems and probe != "io"):
                rows[_LABELS[probe]] = Text(f"not recorded: {reason}", "dim")
        if self._lost:
            lost = format_count(self._lost, "event")
            rows["Lost"] = Text(f"{lost} so far, so figures are too low", "bold red")
        if self._manifest.warnings:
            rows["Warning"] = Text(self._manifest.warnings[-1], "yellow")
        for label, value in rows.items():
            yield Text.assemble((label.ljust(LABEL_COLUMNS), "dim"), value)

    def _rates(self, now: Interval, width: int) -> Iterator[tuple[str, Text]]:
        if io := now.io:
            moved = f"{format_bytes(io.read_bytes)} read, {format_bytes(io.write_bytes)} written"
            flushes = f", {format_count(io.flushes, 'flush', 'flushes')}" if io.flushes else ""
            yield _LABELS["io"], _figure(f"{io.requests:,}", moved + flushes)
            if self._is_timed:
                yield from self._measured(io, now, width)
            busiest = max((device.modelled_seconds for device in io.devices), default=0)
            busy = f"would keep {self._model.name} {format_share(busiest)} busy (modelled)"
            yield "Seeks", _figure(f"{io.seeks:,}", busy)
        if alloc := now.alloc:
            dirs = "" if alloc.dirs is None else f"directories {alloc.dirs:,}, "
            allocated = f"{dirs}{format_bytes(alloc.bytes)} allocated"
            yield _LABELS["alloc"], _figure(f"{alloc.inodes:,}", allocated)
        if names := now.names:
            hits = f"hits {format_count(names.hits)}"
            negative = f"negative hits {format_count(names.negative_hits)}"
            yield _LABELS["names"], _figure(f"{names.misses:,}", f"{hits}, {negative}")
        if arc := now.arc:
            yield (
                _LABELS["arc"],
                _figure(f"{arc.misses:,}", f"metadata {arc.misses - arc.data_misses:,}"),
            )
        if now.rpcs is not None:
            commonest = collections.Counter(now.rpcs).most_common(3)
            calls = ", ".join(f"{op} {count:,}" for op, count in commonest)
            yield _LABELS["nfs"], _figure(f"{sum(now.rpcs.values()):,}", calls)

    @property
    def _is_timed(self) -> bool:
        """Whether any request has had a latency, so that the layout stays when the disk is idle."""
        return any(each.interval.slowest for each in self._history)

    def _measured(self, io: Io, now: Interval, width: int) -> Iterator[tuple[str, Text]]:
        if "io.busy_seconds" not in self._manifest.not_recorded:
            depth = f"queue depth {io.queue_depth:.1f}" if io.queue_depth else ""
            yield "Busy", _figure(format_share(io.busy_share), depth)
        if latency := io.latency:
            rest = f"median; p99 {format_seconds(latency.p99)}, max {format_seconds(latency.max)}"
            yield "Latency", _figure(format_seconds(latency.median), rest)
        else:
            yield "Latency", _figure("-", "no read or write completed")
        recent = list(self._history)[-top_tables.SECONDS :]
        requests = (request for second in recent for request in second.interval.slowest)
        worst = max(requests, key=lambda request: request.seconds, default=None)
        if worst is None:
            yield f"Worst in {top_tables.SECONDS}s", _figure("-", "")
            return
        who = " by ".join(filter(None, (worst.op, worst.writer or worst.process)))
        state = "still waiting: " if worst.unfinished and worst in now.slowest else ""
        room = max(width - LABEL_COLUMNS - _VALUE_COLUMNS - len(f"  {state}{who}, "), 12)
        file = worst.file and top_tables.fitted(self._manifest.relative(worst.file), room)
        yield (
            f"Worst in {top_tables.SECONDS}s",
            _figure(format_seconds(worst.seconds), ", ".join(filter(None, (state + who, file)))),
        )

    def _heatmaps(self, options: ConsoleOptions, rows: int) -> Iterator[Text]:
        """Yield at most `rows` lines. Each heatmap takes a blank line and a heading."""
        both = self._is_timed and rows >= _ROWS_FOR_TWO_HEATMAPS
        bands = min(rows // (1 + both) - 2, _MOST_BANDS)
        if "io" not in self._probes or bands < _LEAST_BANDS:
            return
        if both or (self._is_timed and not self._wants_seeks):
            yield from (Text(), *latency_heatmap(self._history, options, bands))
        if both or not self._is_timed or self._wants_seeks:
            yield from (Text(), *seek_heatmap(self._history, self._manifest, options, bands))

    def _tables(self, width: int, height: int) -> RenderableType:
        """Return the chosen table, and in a wide window another beside it."""
        recent = [each.interval for each in self._history][-top_tables.SECONDS :]

        def table(view: View, columns: int) -> RenderableType:
            size = (columns, height)
            return top_tables.consumer_table(view, recent, self._manifest, self._probes, size)

        if width < _COLUMNS_FOR_TWO_TABLES or "io" not in self._probes:
            return table(self._view, width)
        left: View = "cgroups" if self._view == "cgroups" else "processes"
        grid = Table.grid(padding=(0, 2, 0, 0))
        grid.add_row(table(left, width // 2 - 2), table("files", width - width // 2))
        return grid


def _on_one_line_each(lines: list[Text], options: ConsoleOptions) -> Iterator[Text]:
    for line in lines:
        line.no_wrap, line.overflow = True, "crop" if options.ascii_only else "ellipsis"
        yield line


def _figure(value: str, detail: str) -> Text:
    return Text.assemble((value.rjust(_VALUE_COLUMNS), "bold"), f"  {detail}")
