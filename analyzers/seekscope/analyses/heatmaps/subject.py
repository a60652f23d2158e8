# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One input of a heatmap, and the part of it that is to be shown."""

import functools
import os
from dataclasses import dataclass
from typing import Literal

import polars as pl

from seekscope.analyses.assessment import Assessment
from seekscope.base.errors import SeekscopeError
from seekscope.base.names import printable
from seekscope.base.units import NANOSECONDS
from seekscope.capture.schema import Table

__all__ = ["Options", "Subject"]

_TIMED: tuple[Table, ...] = ("io", "allocs", "names", "counters", "marks")
_LATEST = 1 << 62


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
    owners: bool = False  # Also find the process and the file behind each event.

    def __post_init__(self) -> None:
        if self.end is not None and self.end <= (self.start or 0):
            raise SeekscopeError("--to is not after --from", "Both count from the start.")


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
        """Count times from `origin`, and drop the events of other times and other processes."""
        time = pl.col("time")
        rows = rows.with_columns((time - self.origin).fill_null(0))
        if self.options.start is not None or self.options.end is not None:
            rows = rows.filter(time.is_between(*self.window, closed="left"))
        if wanted := self.options.processes:
            ids = [int(word) for word in wanted if word.isdecimal() and len(word) < 10]
            # The kernel keeps 15 bytes of a process's name on Linux, and 19 on FreeBSD.
            names = [os.fsencode(word)[:kept] for word in wanted for kept in (15, 19, None)]
            rows = rows.filter(pl.col("comm").is_in(names) | pl.col("pid").is_in(ids))
        return rows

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
