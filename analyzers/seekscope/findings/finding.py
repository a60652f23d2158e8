# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a finding is: a cause, its evidence, its cost and its fixes."""

from typing import Literal

from msgspec import Struct, field

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("low", "medium", "high")

# Below either of these, a cause is not worth anyone's attention.
_LEAST_SHARE = 0.10
_LEAST_SECONDS = 0.02


class Fix(Struct, kw_only=True):
    """One remedy that fits this file system and operating system."""

    id: str  # "noatime", "disk-order"...
    summary: str  # A sentence.
    command: str | None = None  # Quoted for a shell, with `names.shell_word`.
    new_files_only: bool = False


class Finding(Struct, kw_only=True):
    """One cause of slowness. All its text is safe to print: see `names.printable`."""

    id: str
    severity: Severity
    evidence: str  # A sentence with figures.
    cost_seconds: float | None  # What would be saved; None for a risk that costs nothing yet.
    cost_basis: Literal["modelled", "measured"] = "modelled"
    paths: list[str] = field(default_factory=list)  # The worst first.
    fixes: list[Fix] = field(default_factory=list)


def severity_of(cost: float, whole: float) -> Severity | None:
    """Grade a cause that takes `cost` of `whole` seconds. None says to stay quiet about it."""
    if cost < _LEAST_SECONDS or cost < _LEAST_SHARE * whole:
        return None
    if cost >= 0.4 * whole:
        return "high"
    return "medium" if cost >= 0.2 * whole else "low"
