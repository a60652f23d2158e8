# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a finding is: a cause, its evidence, its cost and its fixes."""

from typing import Literal

from msgspec import Struct, field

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
    paths: list[str] = field(default_factory=list)  # The worst first.
    fixes: list[Fix] = field(default_factory=list)
    withheld: list[Fix] = field(default_factory=list)  # Those that have an obstacle here.
