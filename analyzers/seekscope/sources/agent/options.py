# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What to record, where, and within which limits."""

from dataclasses import dataclass

from seekscope.base.directories import probe_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.programs import check_host_name
from seekscope.capture.manifest import PROBES

MODES = ("auto", "full", "summary")

# How long a recording may last if no duration is given: without a command, and with one.
IDLE_SECONDS = 300
COMMAND_SECONDS = 3600


@dataclass(frozen=True, kw_only=True)
class RecordOptions:
    """A limit of 0 is no limit."""

    probes: tuple[str, ...] = ()  # Empty for all that apply.
    backend: str = "auto"
    mode: str = "auto"
    host: str | None = None
    duration: float | None = None  # Seconds. None for the default limit.
    max_size: int = 4 << 30  # Of the spool.
    min_free: int = 100 << 20  # On the spool's disk.
    max_rate: int | None = None  # Requests a second, for mode "auto". None leaves it to the tracer.
    scan: bool = False
    redact: bool = False

    def __post_init__(self) -> None:
        backends = sorted(file.stem for file in probe_directory().glob("agent/backends/*.sh"))
        _check("back end", self.backend, ("auto", *backends))
        _check("mode", self.mode, MODES)
        for probe in self.probes:
            _check("probe", probe, PROBES)
        if self.host is not None:
            check_host_name(self.host)


def _check(noun: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise SeekscopeError(
            f"there is no {noun} '{printable(value)}'", f"Choose among: {', '.join(choices)}."
        )
