# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One input of a heatmap: its filters, its clock, and the notes that go under its picture."""

import functools
import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.analyses import selection
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.attribution import Labeller, analyse_labels
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.units import NANOSECONDS, SECTOR, format_count, format_seconds
from seekscope.capture.addresses import Integers, group_of_offset
from seekscope.capture.manifest import PROBES
from seekscope.capture.reader import Capture
from seekscope.capture.schema import Table
from seekscope.heatmap.axes import DISK_STRIDE

_TIMED_TABLES: tuple[Table, ...] = ("io", "allocs", "names", "counters", "marks")
_FOREVER = 1 << 62
_CLOCK_SAMPLES_PER_PART = 4096


@dataclass(frozen=True, kw_only=True)
class HeatmapOptions:
    """What to show. An event is kept if it passes every filter that is set."""

    start: float | None = None  # Seconds from the start of the recording.
    end: float | None = None
    devices: tuple[str, ...] = ()
    processes: tuple[str, ...] = ()  # Names or process ids.
    paths: tuple[str, ...] = ()  # Files or directories.
    cgroups: tuple[str, ...] = ()  # Paths, units, containers or jails.
    op: Literal["read", "write"] | None = None
    fold: bool = True
    clock: Literal["trace", "model", "requests"] = "trace"  # What the time axis counts.
    owners: bool = False  # Also find the process and the file behind each event.

    def __post_init__(self) -> None:
        if self.end is not None and self.end <= (self.start or 0):
            raise SeekscopeError("--to is not after --from", "Both count from the start.")

    @property
    def picks_requests(self) -> bool:
        """Whether a filter goes by whom a request was for, which counters do not tell."""
        return bool(self.processes or self.paths or self.cgroups)

    @property
    def filters(self) -> dict[str, str]:
        """The flag of each filter that is set, and a few words on what it keeps."""
        filters = {"--op": f"{self.op}s"} if self.op else {}
        for flag, noun, names in (
            ("--device", "disk", self.devices),
            ("--process", "process", self.processes),
            ("--path", "path", self.paths),
            ("--cgroup", "cgroup", self.cgroups),
        ):
            if names:
                filters[flag] = f"{noun} {printable(' or '.join(names))}"
        for word, time in (("from", self.start), ("to", self.end)):
            if time is not None:
                filters[f"--{word}"] = f"{word} {time:g} s"
        return filters


class HeatmapInput:
    """An assessment, seen through the options."""

    def __init__(self, assessment: Assessment, options: HeatmapOptions, label: str = "") -> None:
        self.assessment = assessment
        self.capture = assessment.capture
        self.manifest = assessment.manifest
        self.filesystem = assessment.filesystem
        self.options = options
        self.label = label or self.capture.name
        self.summary_mode = self.manifest.mode == "summary"
        self.process_columns = ["pid", "comm"] if options.processes or options.owners else []
        # Whether a disk address can be turned into a group.
        self.has_groups = bool(self.filesystem.geometry and self.filesystem.addresses.known)

    def why_missing(self, events: str, probe: str) -> str:
        """Return why there are none of the `events` that `probe` records."""
        reason = self.assessment.why_not_recorded(probe)
        return f"it has no {events}" + (f" ({probe} probe: {reason})" if reason else "")

    def groups_at(self, addresses: Integers) -> pl.Series:
        """Return the group at each address of an axis, or null where there is none."""
        assert self.filesystem.geometry is not None
        disks, sectors = np.divmod(addresses, DISK_STRIDE)
        offsets = pl.lit(pl.Series(self.filesystem.addresses.offsets(disks, sectors * SECTOR)))
        groups = group_of_offset(self.filesystem.geometry, offsets)
        return pl.select(pl.when(offsets >= 0).then(groups)).to_series()

    # Time.

    @functools.cached_property
    def origin(self) -> int:
        """The time that is shown as zero: the start of the recording, or else its first event."""
        if self.manifest.start is not None:
            return self.manifest.start
        parts = (next(self.capture.parts(table, ["time"]), None) for table in _TIMED_TABLES)
        times = (part["time"].drop_nulls().first() for part in parts if part is not None)
        return min((time for time in times if isinstance(time, int)), default=0)

    @property
    def window(self) -> tuple[int, int]:
        """The first time that is shown, and the first that is not, counted from `origin`."""
        start, end = self.options.start, self.options.end
        return (
            -_FOREVER if start is None else min(round(start * NANOSECONDS), _FOREVER),
            _FOREVER if end is None else min(round(end * NANOSECONDS), _FOREVER),
        )

    def on_clock(self, times: Integers) -> Integers:
        """Return what the chosen clock reads at `times`, which are counted from `origin`."""
        if self.options.clock == "trace":
            return times
        return np.interp(times, *self._clock_samples).astype(np.int64)

    @functools.cached_property
    def _clock_samples(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The times of some of the requests, and what the chosen clock reads at each."""
        times, readings, elapsed = [], [], 0.0
        for part in self.assessment.requests.parts(["time"]):
            counting = self.options.clock == "requests"
            steps = np.ones(part.height) if counting else part["seconds"].to_numpy() * NANOSECONDS
            samples = min(part.height, _CLOCK_SAMPLES_PER_PART)
            sampled = np.linspace(0, part.height - 1, samples).astype(int)
            times.append((part["time"] - self.origin).fill_null(0).to_numpy()[sampled])
            readings.append(elapsed + (np.cumsum(steps) - steps)[sampled])
            elapsed += steps.sum()
        if self.summary_mode or not times:
            raise SeekscopeError(
                f"{self.capture.name} has no single requests to count", "Leave out --clock."
            )
        rising_times = np.maximum.accumulate(np.concatenate(times))
        return rising_times.astype(np.float64), np.concatenate(readings)

    def losses(self, probes: list[str]) -> tuple[Integers, Integers]:
        """Return the start and end of each loss of `probes` in `window`, on the chosen clock."""
        first, last = self.window
        start = pl.col("time") - self.origin
        end = pl.max_horizontal("time", "end") - self.origin
        starts, ends = (
            self.capture.table("losses", ["time", "end", "probe"])
            .filter(end >= first, start < last, pl.col("probe").is_in(probes).fill_null(True))
            .select(start=start.clip(first), end=end.clip(upper_bound=last - 1))
        )
        return self.on_clock(starts.to_numpy()), self.on_clock(ends.to_numpy())

    # Filters.

    def filter_events(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the rows that pass --from, --to, --process and --cgroup, on the chosen clock."""
        time = pl.col("time")
        rows = rows.with_columns((time - self.origin).fill_null(0))
        if self.options.start is not None or self.options.end is not None:
            rows = rows.filter(time.is_between(*self.window, closed="left"))
        if self.options.processes:
            rows = rows.filter(selection.of_processes(self.options.processes, rows.columns))
        if self.options.cgroups:
            rows = rows.filter(selection.in_cgroups(self.options.cgroups, rows["cgroup"]))
        return rows.with_columns(time=self.on_clock(rows["time"].to_numpy()))

    @functools.cached_property
    def has_traced_paths(self) -> bool:
        """Whether the tracer named the files of requests."""
        return any(part["path"].count() for part in self.capture.parts("io", ["path"]))

    def with_files(self, requests: pl.DataFrame) -> pl.DataFrame:
        """Return the `requests` that pass --path, with a labeller's columns if there is one."""
        labeller, paths = self.labeller, self.options.paths
        rows = labeller.label(requests) if labeller else requests
        if not paths:
            return rows
        wanted = selection.in_paths(paths, self.manifest)
        return rows.filter(wanted | self._in_paths(rows, labeller.path) if labeller else wanted)

    def filter_disks(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the rows whose "disk" is one that --device names."""
        if not self.options.devices:
            return rows
        names = [os.path.basename(disk.name) for disk in self.manifest.disks]
        wanted = [os.path.basename(device) for device in self.options.devices]
        disks = [index for index, name in enumerate(names) if name in wanted]
        if not disks:
            raise SeekscopeError(
                f"{self.capture.name} has no disk {printable(self.options.devices[0])}",
                f"Its disks: {printable(', '.join(names)) or 'none'}.",
            )
        return rows.filter(pl.col("disk").is_in(disks))

    def filter_paths(self, rows: pl.DataFrame, path_of: Callable[[int], bytes]) -> pl.DataFrame:
        """Return the rows whose "file" is one that --path names, or lies below one."""
        return rows.filter(self._in_paths(rows, path_of)) if self.options.paths else rows

    def _in_paths(self, rows: pl.DataFrame, path_of: Callable[[int], bytes]) -> pl.Expr:
        files = rows.select(pl.col("file").drop_nulls().unique())
        paths = selection.absolute_paths(map(path_of, files["file"]), self.manifest)
        files = files.with_columns(path=pl.Series(paths, dtype=pl.Binary))
        kept = files.filter(selection.in_paths(self.options.paths, self.manifest))
        return pl.col("file").is_in(kept["file"].implode())

    @property
    def labeller(self) -> Labeller | None:
        """What ties requests and allocations to files, if the options need that and it exists."""
        needed = self.options.owners or self.options.paths
        return self.assessment.of(analyse_labels) if needed else None

    def why_no_paths(self) -> str | None:
        """Return why --path, if it is given, cannot pick out requests or allocations."""
        if not self.options.paths or self.labeller:
            return None
        reason = self.filesystem.why_unmatched() or "it was recorded without --scan"
        return f"--path needs to know where files lie, and {reason}"


class HeatmapNote(NamedTuple):
    """A sentence under a picture."""

    text: str
    incomplete: bool = False  # It says that events are missing, and is drawn in red.


def capture_notes(capture: Capture, probes: Collection[str] = PROBES) -> list[HeatmapNote]:
    """Return what a reader must know before trusting a picture of the events of `probes`.

    Each reason why some of those are missing gets one red note. A notice is shown in its own words.
    """
    manifest, notes = capture.manifest, []
    others = capture.table("losses").filter(~pl.col("probe").is_in(list(probes)))
    if (count := manifest.lost_events - int(others["count"].sum())) > 0:
        lost = format_count(count, "event was", "events were")
        notes.append(HeatmapNote(f"{lost} lost, so the picture is incomplete.", incomplete=True))
    if manifest.mode == "summary":
        notes.append(HeatmapNote("Summary mode: counted in the kernel, once a second."))
    if skipped := [f"{count:,} {why}" for why, count in manifest.skipped.items() if count]:
        notes.append(HeatmapNote(f"Skipped: {', '.join(skipped)}."))
    notes += [
        HeatmapNote(each.text, bool(each.why_incomplete) and each.probe in (None, *probes))
        for each in manifest.notices
    ]
    # A capture from elsewhere may hold any text.
    return [n if n.text.isprintable() else n._replace(text=printable(n.text)) for n in notes]


def flush_notes(input_: HeatmapInput, seconds: float) -> Iterator[HeatmapNote]:
    """Yield a note if flushes, which have no place to draw, would add a fifth to `seconds`."""
    flushes = sum(part.filter(op="flush").height for part in input_.capture.parts("io", ["op"]))
    flushing = flushes * input_.assessment.model.flush_seconds
    if seconds and flushing > seconds / 5:
        count = format_count(flushes, "flush", "flushes")
        yield HeatmapNote(f"The modelled time leaves out {format_seconds(flushing)} for {count}.")
