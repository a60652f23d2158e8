# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading a job's trace while it grows, and cutting it into runs and phases."""

import collections
import itertools
from collections.abc import Iterator, Mapping, Sequence

import polars as pl
from msgspec.structs import replace

from seekscope.base.errors import SeekscopeError
from seekscope.capture.manifest import Manifest
from seekscope.capture.reader import Capture
from seekscope.capture.schema import PROBE_TABLES, Table, conform, empty, is_phase_mark
from seekscope.sources.spool.parser import Parser

_BLOCK_BYTES = 16 << 20
# Signs of life in a row, with no event between, after which a tracer has nothing left to print. If
# its own count says that it has, it gets longer before those events are taken as lost.
_QUIET_BEATS, _QUIET_BEATS_IF_BEHIND = 2, 20


class JobTrace:
    """The trace of one job. It holds the events of one run at a time."""

    def __init__(self) -> None:
        self._parser = Parser("the trace")
        self._rows = collections.defaultdict[Table, list[pl.DataFrame]](list)

    def feed(self, data: bytes) -> None:
        """Read the next part of the spool."""
        for start in range(0, len(data), _BLOCK_BYTES):
            self._keep(self._parser.feed(data[start : start + _BLOCK_BYTES]))

    def note_end_of_run(self) -> None:
        """Begin to wait for `caught_up`."""
        self._parser.liveness.restart_quiet()

    @property
    def caught_up(self) -> bool:
        """Whether the tracers have printed all that they saw."""
        beats = _QUIET_BEATS_IF_BEHIND if self._parser.awaits_events else _QUIET_BEATS
        return self._parser.liveness.all_quiet_for(beats)

    def take_run(self, probes: Sequence[str]) -> Capture:
        """Return the run that has just ended, with the events of these `probes`."""
        tables, manifest = self._parser.drain()
        self._keep(tables)
        unwanted = {table for probe, table in PROBE_TABLES.items() if probe not in probes}
        unwanted -= {"blocks"}  # ZFS's alloc probe fills it too.
        whole = {name: pl.concat(self._rows[name]) for name in self._rows.keys() - unwanted}
        self._rows.clear()
        marks = whole.get("marks", empty("marks")).select("time", "label").rows()
        if not marks or marks[-1][1] != "(end)":
            raise SeekscopeError(
                "the trace ends before the workload does",
                " ".join(manifest.warnings) or "Check that `seekscope record` works there.",
            )
        manifest.probes = [probe for probe in manifest.probes if probe in probes]
        manifest.not_recorded = {
            key: why
            for key, why in manifest.not_recorded.items()
            if key.partition(".")[0] in probes
        }
        pairs = itertools.pairwise(marks)
        stretches = [(start, end) for (start, label), (end, _) in pairs if label != "(check)"]
        return _cut(manifest, whole, stretches)

    def finish(self) -> int:
        """Return how many lost events came to light only when the tracers ended."""
        losses = self._parser.finish()["losses"]
        return int(losses["count"].sum())

    def _keep(self, tables: Mapping[Table, pl.DataFrame]) -> None:
        for name, rows in tables.items():
            self._rows[name].append(conform(name, rows))


def cut_phases(run: Capture) -> Iterator[tuple[str, Capture]]:
    """Yield the name of each phase of `run`, and a capture of its events up to the next mark."""
    tables = {name: run.table(name) for name in run.tables}
    for (start, label), (end, _) in itertools.pairwise(tables["marks"].rows()):
        if is_phase_mark(label):
            yield label, _cut(run.manifest, tables, [(start, end)])


def _cut(
    manifest: Manifest, tables: Mapping[Table, pl.DataFrame], stretches: Sequence[tuple[int, int]]
) -> Capture:
    """Return a capture of the events within `stretches`, each from a time up to another."""
    time = pl.col("time")
    inside = pl.any_horizontal(time.is_between(*each, closed="left") for each in stretches)
    # A loss counts unless it is known to lie outside.
    overlaps = pl.any_horizontal((pl.col("end") >= a) & (time < b) for a, b in stretches)
    start, end = stretches[0][0], stretches[-1][1]
    wanted = {"losses": overlaps.fill_null(True), "marks": time.is_between(start, end, "left")}
    kept = {name: rows.filter(wanted.get(name, inside)) for name, rows in tables.items()}
    lost = int(kept.get("losses", empty("losses"))["count"].sum())
    manifest = replace(
        manifest, start=start, end=end, lost_events=lost, command=None, tracer_cpu_seconds=None
    )
    return Capture.from_tables(
        manifest, {n: rows for n, rows in kept.items() if rows.height}, "run"
    )
