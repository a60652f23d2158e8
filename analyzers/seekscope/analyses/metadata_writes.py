# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Writes of metadata: those that a mere reader causes, and those that each create waits for."""

import dataclasses

import numpy as np
import polars as pl

from seekscope.analyses.accumulators import Totals
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.tree_source import first_allocations
from seekscope.capture.schema import IoFlag, has_flag

_WRITE = pl.col("op") == "write"
_METADATA = has_flag(IoFlag.METADATA)
_PROMPT_NANOSECONDS = 100_000_000


@dataclasses.dataclass(frozen=True)
class IdleWrites:
    """The metadata writes of the phases in which files were only read."""

    requests: int
    sectors: int
    seconds: float  # Modelled, as is the next.
    all_seconds: float  # Of all requests in those phases.
    all_sectors: int


@dataclasses.dataclass(frozen=True)
class Commits:
    """Creates and deletes, and how many had their metadata written before the next began."""

    changes: int
    seconds: float  # The modelled time of those writes.
    waits: pl.DataFrame  # Those that waited: time, ino and parent, which a delete may lack.

    @property
    def waited(self) -> int:
        """How many of the changes waited."""
        return self.waits.height


def analyse_idle_writes(assessment: Assessment) -> IdleWrites | None:
    """Return the writes of the phases that only read, or None if there is no such phase.

    Only recorded allocations can show that a phase created nothing.
    """
    capture = assessment.capture
    if "alloc" not in capture.manifest.probes or "io" not in capture.tables:
        return None
    phase = pl.lit(capture.table("marks")["time"].sort()).search_sorted(pl.col("time"), "right")
    writing_phases: set[int] = set()
    for part in capture.parts("allocs", ["time"]):
        writing_phases.update(part.select(phase.unique()).to_series())
    # ZFS cannot write a file's data without allocating, so there these phases write only metadata.
    is_metadata = pl.lit(value=True) if assessment.filesystem.has_records else _METADATA
    sectors, is_metadata_write = pl.col("sectors").cast(pl.Int64), _WRITE & is_metadata
    phases = Totals(
        "phase",
        requests=is_metadata_write.sum(),
        sectors=(sectors * is_metadata_write).sum(),
        seconds=(pl.col("seconds") * is_metadata_write).sum(),
        all_seconds=pl.sum("seconds"),
        all_sectors=sectors.sum(),
        data_writes=(_WRITE & ~is_metadata).sum(),
    )
    for rows in assessment.requests.parts(["time", "flags"]):
        phases.add(rows.with_columns(phase=phase))
    # Overwriting a file allocates nothing, yet rightly writes its inode.
    reading = phases.table.filter(
        ~pl.col("phase").is_in(list(writing_phases)), pl.col("data_writes") * 4 < pl.col("requests")
    )
    return (
        IdleWrites(*reading.drop("phase", "data_writes").sum().row(0)) if reading.height else None
    )


def analyse_commits(assessment: Assessment) -> Commits | None:
    """Return the figures, or None unless there are both requests and creates or deletes."""
    events = assessment.of(first_allocations)
    changes = events.filter(pl.col("event").is_in(["inode", "free_inode"])).sort("time")
    if not changes.height or "io" not in assessment.capture.tables:
        return None
    times = changes["time"].to_numpy()
    costs = np.zeros(len(times))
    for rows in assessment.requests.parts(["time", "flags"]):
        writes = rows.filter(_WRITE, _METADATA, pl.col("time") >= times[0])
        issued = writes["time"].to_numpy()
        last = np.searchsorted(times, issued, "right") - 1
        prompt = issued - times[last] < _PROMPT_NANOSECONDS
        np.add.at(costs, last[prompt], writes["seconds"].to_numpy()[prompt])
    waits = changes.select("time", "ino", "parent").filter(costs > 0)
    return Commits(len(times), float(costs.sum()), waits)
