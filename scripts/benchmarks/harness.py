# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Measuring commands, and the row that compares one with its peer."""

import dataclasses
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

SEEKSCOPE = str(Path(sys.executable).with_name("seekscope"))

Command = Sequence[str | Path]


class UnavailableError(Exception):
    """This machine lacks something that the job needs."""


@dataclasses.dataclass(frozen=True)
class Row:
    """One figure, beside a peer's from the same run.

    `at_most` and `at_least` bound ours / theirs, or our figure alone if there is no peer.
    """

    job: str  # With its size: "heatmap, 3 million requests".
    unit: str
    ours: float
    peer: str | None = None
    theirs: float | None = None
    at_most: float | None = None
    at_least: float | None = None

    @property
    def bounded_figure(self) -> float:
        """The figure that the target bounds."""
        return self.ours / self.theirs if self.theirs else self.ours

    @property
    def met(self) -> bool:
        """Whether the target holds, if there is one."""
        too_high = self.at_most is not None and self.bounded_figure > self.at_most
        too_low = self.at_least is not None and self.bounded_figure < self.at_least
        return not (too_high or too_low)


@dataclasses.dataclass(frozen=True)
class Cost:
    """What a command took."""

    seconds: float
    mebibytes: float  # The peak resident size of its largest process.
    read_mebibytes: float  # What it fetched from disks.


def require(*programs: str) -> None:
    """Raise UnavailableError unless all of `programs` are installed."""
    if missing := [program for program in programs if not shutil.which(program)]:
        raise UnavailableError(f"needs {', '.join(missing)}")


def measure(command: Command, cwd: Path | None = None) -> Cost:
    """Run `command` once, discarding its output, and return its time and peak memory."""
    require("/usr/bin/time")
    # A direct child would inherit this process's peak size; GNU time's child starts small.
    with tempfile.NamedTemporaryFile("r") as usage:
        started = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M %I", "-o", usage.name, *command],
            cwd=cwd,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=False,
        )
        seconds = time.perf_counter() - started
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed: {done.stderr.decode(errors='replace')}")
        peak_kib, sectors_read = map(int, usage.read().split())
        return Cost(seconds, peak_kib / 1024, sectors_read / 2048)


def median_costs(*commands: Command, runs: int = 3, cwd: Path | None = None) -> list[Cost]:
    """Run `commands` in turn, `runs` times over, and return the median cost of each."""
    rounds = [[measure(command, cwd) for command in commands] for _ in range(runs)]
    return [
        Cost(
            statistics.median(cost.seconds for cost in costs),
            statistics.median(cost.mebibytes for cost in costs),
            statistics.median(cost.read_mebibytes for cost in costs),
        )
        for costs in zip(*rounds, strict=True)
    ]
