# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A set of runs, whatever measured them."""

from dataclasses import dataclass, field


@dataclass
class Sample:
    """The values of each metric, one per run."""

    name: str  # Safe to print.
    metrics: dict[str, list[float]]
    lost_events: int = 0
    why_incomplete: str | None = None  # If set, its figures are too low and are never judged.
    # Facts that must be the same in two samples for a comparison to be fair: "workload", "model".
    conditions: dict[str, str] = field(default_factory=dict)
    # Metrics that are shown but never judged, such as wall time under emulation.
    advisory: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
