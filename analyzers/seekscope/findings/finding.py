# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a finding is, and how severe a fault must be to become one."""

from typing import Literal

import polars as pl
from msgspec import Struct, field

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.dead_time import elapsed_seconds
from seekscope.analyses.tree_source import WalkedTree
from seekscope.remedies.remedy import Fix

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")


class Finding(Struct, kw_only=True):
    """One cause of slowness. All its text is safe to print: see `printable`."""

    id: str
    severity: Severity
    evidence: str  # A sentence with figures.
    cost_seconds: float | None  # What would be saved; None for a risk that costs nothing yet.
    cost_basis: Literal["modelled", "measured"] = "modelled"
    # Its share of the verdict's disk time or, for a fault in lookups, of the run's time.
    share: float | None = None
    paths: list[str] = field(default_factory=list)  # The worst first.
    fixes: list[Fix] = field(default_factory=list)
    withheld: list[Fix] = field(default_factory=list)  # Those that have an obstacle here.


HUGE_DIRECTORY_ENTRIES = 25_000

# Below either of these, a cause is not worth anyone's attention.
_LEAST_SHARE = 0.10
_LEAST_SECONDS = 0.02
FEWEST_GAPS = 16


def severity_of(cost: float, whole: float) -> Severity | None:
    """Return the severity of a cause that takes `cost` of `whole` seconds; None if minor."""
    if cost < _LEAST_SECONDS or cost < _LEAST_SHARE * whole:
        return None
    if cost >= 0.4 * whole:
        return "high"
    return "medium" if cost >= 0.2 * whole else "low"


def gap_severity(tree: WalkedTree, gaps: pl.DataFrame, cost: float) -> Severity | None:
    """Return the severity of `gaps` (column distance) that `cost` so much; None if they are minor.

    Gaps that would still slow a read in disk order count, even if other seeks hide them today.
    """
    crossing = float(
        tree.assessment.model.seek_cost(gaps["distance"].drop_nulls().to_numpy()).sum()
    )
    slows_disk_order = severity_of(crossing, tree.layout.causes["transfer"] + crossing) in (
        "medium",
        "high",
    )
    return severity_of(cost, tree.layout.walk_seconds) or ("low" if slows_disk_order else None)


def lookup_severity(
    assessment: Assessment, cost: float | None, *, frequent: bool = False
) -> tuple[Severity, float | None] | None:
    """Return the severity and the cost of a fault in name lookups, or None if it is minor.

    A fault that costs little is still a risk if it is `frequent`: the same lookups become disk
    reads or round trips on a colder or more distant file system.
    """
    severity = cost and severity_of(cost, elapsed_seconds(assessment))
    if severity:
        return severity, cost
    return ("low", None) if frequent else None
