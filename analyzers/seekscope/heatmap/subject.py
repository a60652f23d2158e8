# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One input of a heatmap, and the part of it that is to be shown."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.attribution import Labeller, analyse_labels
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import from_printable, printable
from seekscope.base.units import NANOSECONDS
from seekscope.capture.addresses import Integers
from seekscope.capture.schema import Table

_TIMED: tuple[Table, ...] = ("io", "allocs", "names", "counters", "marks")
_LATEST = 1 << 62
_CLOCK_POINTS = 4096  # For each part of the requests.


@dataclass(frozen=True, kw_only=True)
class Options:
    """What to show. An event is kept if it passes every filter that is set."""

    start: float | None = None  # Seconds from the start of the recording.
    end: float | None = None
    devices: tuple[str, ...] = ()
    processes: tuple[str, ...] = ()  # Names or process ids.
    paths: tuple[str, ...] = ()  # Files or directories of the scanned tree.
    op: Literal["read", "write"] | None = None
    fold: bool = True
    clock: Literal["trace", "model", "requests"] = "trace"  # What the time axis counts.
    owners: bool = False  # Also find the process and the file behind each event.

    def __post_init__(self) -> None:
        if self.end is not None and self.end <= (self.start or 0):
            raise SeekscopeError("--to is not after --from", "Both count from the start.")

    def describe(self) -> list[str]:
        """A sentence that names the filters, if there are any: a picture gets passed on alone."""
        named = {"disk": self.devices, "process": self.processes, "path": self.paths}
        parts = [f"{self.op}s"] if self.op else []
        parts += [f"{noun} {printable(' or '.join(of))}" for noun, of in named.items() if of]
        ends = {"from": self.start, "to": self.end}
        parts += [f"{word} {time:g} s" for word, time in ends.items() if time is not None]
        return [f"Only {', '.join(parts)}."] if parts else []


class Subject:
    """An assessment under some options."""

    def __init__(self, assessment: Assessment, options: Options, label: str | None = None) -> None:
        self.assessment = assessment
        self.capture = assessment.capture
        self.manifest = assessment.manifest
        self.options = options
        self.label = label or self.capture.name
        self.summary = self.manifest.mode == "summary"
        filesystem = self.manifest.filesystem
        self.geometry = filesystem.geometry if filesystem else None

    @functools.cached_property
    def origin(self) -> int:
        """The time that is shown as zero."""
        if self.manifest.start is not None:
            return self.manifest.start
        firsts = (next(self.capture.parts(table, ["time"]), None) for table in _TIMED)
        times = (part["time"].drop_nulls().first() for part in firsts if part is not None)
        return min((time for time in times if isinstance(time, int)), default=0)

    @property
    def window(self) -> tuple[int, int]:
        """The first time that is shown, and the first that is not, counted from `origin`."""
        start, end = self.options.start, self.options.end
        return (
            -_LATEST if start is None else min(round(start * NANOSECONDS), _LATEST),
            _LATEST if end is None else min(round(end * NANOSECONDS), _LATEST),
        )

    @property
    def process_columns(self) -> list[str]:
        """The columns that say who caused an event, if anything will look at them."""
        return ["pid", "comm"] if self.options.processes or self.options.owners else []

    def select(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Drop the events of other times and processes, and put the rest on the shown clock."""
        time = pl.col("time")
        rows = rows.with_columns((time - self.origin).fill_null(0))
        if self.options.start is not None or self.options.end is not None:
            rows = rows.filter(time.is_between(*self.window, closed="left"))
        if wanted := self.options.processes:
            ids = [int(word) for word in wanted if word.isdecimal() and len(word) < 10]
            # The kernel keeps 15 bytes of a process's name on Linux, and 19 on FreeBSD.
            names = [os.fsencode(word)[:kept] for word in wanted for kept in (15, 19, None)]
            rows = rows.filter(pl.col("comm").is_in(names) | pl.col("pid").is_in(ids))
        return rows.with_columns(time=self.on_clock(rows["time"].to_numpy()))

    def on_clock(self, times: Integers) -> Integers:
        """Put times that are counted from `origin` on the clock that is shown."""
        if self.options.clock == "trace":
            return times
        return np.interp(times, *self._clock).astype(np.int64)

    @functools.cached_property
    def _clock(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        # Some times of the trace, and what the clock that is shown read at each.
        traced, shown, busy = [], [], 0.0
        for part in self.assessment.requests.parts(["time"]):
            costs = part["seconds"].to_numpy() * NANOSECONDS
            if self.options.clock == "requests":
                costs = np.ones(part.height)
            kept = np.linspace(0, part.height - 1, min(part.height, _CLOCK_POINTS)).astype(int)
            traced.append((part["time"] - self.origin).fill_null(0).to_numpy()[kept])
            shown.append(busy + (np.cumsum(costs) - costs)[kept])
            busy += costs.sum()
        if self.summary or not traced:
            raise SeekscopeError(
                f"{self.capture.name} has no single requests to count",
                "Leave out --clock.",
            )
        times = np.maximum.accumulate(np.concatenate(traced)).astype(np.float64)
        return times, np.concatenate(shown)

    def lack(self, things: str, *keys: str) -> str:
        """Say that there are no `things`, with the manifest's reason under one of `keys`."""
        reason = next(filter(None, map(self.manifest.not_recorded.get, keys)), None)
        return f"{things} were not recorded ({reason})" if reason else f"it has no {things}"

    def refusal(self, *flags: str) -> str | None:
        """Say so if any of these filters is set, as it means nothing to some kind of heatmap."""
        options = self.options
        given = {
            "--from": options.start is not None,
            "--to": options.end is not None,
            "--device": options.devices,
            "--process": options.processes,
            "--path": options.paths,
            "--op": options.op,
        }
        return next((f"{flag} does not apply to it" for flag in flags if given[flag]), None)

    @property
    def labeller(self) -> Labeller | None:
        """What ties requests and allocations to files, if anything does."""
        return self.assessment.of(analyse_labels)

    def why_no_paths(self) -> str | None:
        """Why --path, if it is given, cannot pick out requests or allocations."""
        if not self.options.paths or self.labeller:
            return None
        reason = self.assessment.filesystem.why_unmatched() or "it was recorded without --scan"
        return f"--path needs to know where files lie, and {reason}"

    def in_paths(self, rows: pl.DataFrame, path_of: Callable[[int], bytes]) -> pl.DataFrame:
        """Keep the rows whose "file" is one of the paths asked for, or lies below one."""
        if not self.options.paths:
            return rows
        root = from_printable(self.manifest.path or "/")
        wanted = (os.path.normpath(os.fsencode(path)) for path in self.options.paths)
        relative = (os.path.relpath(path, root) if os.path.isabs(path) else path for path in wanted)
        prefixes = tuple(b"" if path == b"." else path + b"/" for path in relative)
        files = rows["file"].drop_nulls().unique()
        kept = [file for file in files if (path_of(file) + b"/").startswith(prefixes)]
        return rows.filter(pl.col("file").is_in(kept))

    def disks(self) -> list[int] | None:
        """The disks that --device names, or None for all."""
        names = [os.path.basename(disk.name) for disk in self.manifest.disks]
        wanted = [os.path.basename(device) for device in self.options.devices]
        chosen = [index for index, name in enumerate(names) if name in wanted]
        if wanted and not chosen:
            raise SeekscopeError(
                f"{self.capture.name} has no disk {printable(self.options.devices[0])}",
                f"Its disks: {printable(', '.join(names)) or 'none'}.",
            )
        return chosen or None
