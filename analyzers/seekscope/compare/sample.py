# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A sample: the figures of a set of runs, whatever measured them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.bench.results import TIMES, Run, values_by_metric, why_runs_incomplete


@dataclass
class Sample:
    """The values of each metric, one per run."""

    name: str  # Safe to print.
    metrics: dict[str, list[float]]
    lost_events: int = 0
    why_incomplete: str | None = None  # If set, its figures are too low and are never judged.
    # Facts that must be the same in two samples for a fair comparison, such as "workload".
    conditions: dict[str, str] = field(default_factory=dict)
    # Metrics that are shown but never judged, such as wall time under emulation.
    advisory: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)


def sample_of_runs(runs: Sequence[Run], name: str) -> Sample:
    """Return a sample of the figures that all of `runs` have."""
    metrics = values_by_metric(runs)
    emulated = any(run.emulated for run in runs)
    return Sample(
        name,
        metrics,
        lost_events=sum(run.lost_events for run in runs),
        why_incomplete=why_runs_incomplete(runs),
        conditions={"disk model": runs[0].model},
        advisory={key for key in metrics if emulated and key.rpartition(".")[2] in TIMES},
    )


def select_metrics(sample: Sample, wanted: Sequence[str]) -> None:
    """Keep only the metrics that have one of `wanted` among the dotted parts of their name."""
    kept: dict[str, list[float]] = {}
    for part in wanted:
        found = {name: runs for name, runs in sample.metrics.items() if f".{part}." in f".{name}."}
        if not found:
            raise SeekscopeError(
                f"{sample.name} has no metric {printable(part)}",
                f"It has {', '.join(sample.metrics)}.",
            )
        kept |= found
    sample.metrics = kept
