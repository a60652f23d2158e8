# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The results of `bench`, as its JSON holds them. None means not recorded."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct, field, structs

from seekscope.base.limits import LARGEST
from seekscope.bench.side import Side
from seekscope.bench.workload import ParameterValue
from seekscope.capture.notices import Notice, why_incomplete
from seekscope.findings.finding import Finding

TIMES = ("real", "user", "sys", "dead")

_Bounded = Annotated[float, Meta(ge=-LARGEST, le=LARGEST)]
_Count = Annotated[int, Meta(ge=0, le=1 << 62)]


class PartFigures(Struct):
    """The requests of a phase that went to one part of the file system, such as its journal."""

    seconds: _Bounded  # Modelled.
    requests: _Count
    seeks: _Count
    bytes: _Count


class PhaseFigures(Struct, kw_only=True):
    """One phase, or one whole capture. The four times are measured seconds."""

    name: str
    real: _Bounded | None = None
    user: _Bounded | None = None
    sys: _Bounded | None = None
    dead: _Bounded | None = None
    modelled_seconds: _Bounded | None = None
    modelled_seconds_range: tuple[_Bounded, _Bounded] | None = None
    requests: _Count | None = None
    seeks: _Count | None = None
    name_misses: _Count | None = None
    rpcs: _Count | None = None
    flushes: _Count | None = None
    read_bytes: _Count | None = None
    write_bytes: _Count | None = None
    parts: dict[str, PartFigures] | None = None
    misses_by_kind: dict[str, _Count] | None = None
    rpcs_by_op: dict[str, _Count] | None = None


class AllocationFigures(Struct, kw_only=True):
    """Where the allocator put things over a whole run."""

    groups_used: _Count | None = None
    dir_locality: _Bounded | None = None
    extents: _Count | None = None


class Run(Struct, kw_only=True):
    """One pass through a workload, on a new file system."""

    seed: int
    phases: list[PhaseFigures]
    alloc: AllocationFigures = field(default_factory=AllocationFigures)
    model: str
    flush_seconds: tuple[_Bounded, _Bounded, _Bounded] | None = None  # One's: low, best and high.
    kernel: str | None = None
    emulated: bool = False
    lost_events: _Count = 0
    not_recorded: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)  # The warnings, with their codes.
    findings: list[Finding] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # Kernel warnings, fsck's and wrong contents.
    unchecked: list[str] = field(default_factory=list)  # Why any of those was not looked for.

    def __post_init__(self) -> None:
        self.notices = self.notices or [Notice.of_warning(each) for each in self.warnings]

    @property
    def complete(self) -> bool:
        """Whether its trace has every event. If not, the run looks cheaper than it was."""
        return why_incomplete(self.lost_events, self.notices) is None


class BenchResult(Struct, kw_only=True):
    """The runs of one workload on one side."""

    schema: Literal[1] = 1
    workload: str
    scale: float
    parameters: dict[str, ParameterValue]
    side: Side
    build_ids: dict[str, str | None] = field(default_factory=dict)
    runs: Annotated[list[Run], Meta(min_length=1)]


def _figures_by_name(run: Run) -> dict[str, float]:
    """Return the recorded figures of `run`, under names like "untar.seeks" and "alloc.extents"."""
    parts: list[tuple[str, Struct]] = [(phase.name, phase) for phase in run.phases]
    return {
        f"{prefix}.{name}": value
        for prefix, part in [*parts, ("alloc", run.alloc)]
        for name, value in structs.asdict(part).items()
        if isinstance(value, int | float)
    }


def values_by_metric(runs: Sequence[Run]) -> dict[str, list[float]]:
    """Return the values, one a run, of every figure that all of `runs` have."""
    rows = [_figures_by_name(run) for run in runs]
    return {key: [row[key] for row in rows] for key in rows[0] if all(key in row for row in rows)}


def why_runs_incomplete(runs: Sequence[Run]) -> str | None:
    """Return why any of `runs` lacks events, as part of a sentence, or None if none does."""
    lost = sum(run.lost_events for run in runs)
    return why_incomplete(lost, (each for run in runs for each in run.notices))
