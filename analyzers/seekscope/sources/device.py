# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A real device, here or on a host, whose reads can be timed. Nothing here can write to it."""

import errno
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import from_printable, printable
from seekscope.base.portable import PortableProgram
from seekscope.base.programs import with_refusal
from seekscope.base.units import parse_duration
from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import Manifest
from seekscope.disk.models import Seconds
from seekscope.filesystems.known import filesystem_of

_LEAST_BUDGET, _MOST_BUDGET = 1, 3600
# Up to this many requests of others, for each of ours, hardly change the times.
_HARMLESS_SHARE = 0.02
_HARMLESS_REQUESTS = 10


@dataclass(frozen=True)
class ReadTimes:
    """The outcome of timing some runs of reads."""

    runs: list[Seconds]  # The time of each read that was made before its run's time was up.
    empty_reads: int  # Those that began with a sector of zeros.
    other_requests: int | None  # Those of other programs meanwhile, if the system tells.

    @property
    def reads(self) -> int:
        """How many were made."""
        return sum(map(len, self.runs))

    @property
    def why_disturbed(self) -> str | None:
        """A sentence, if other programs used the disk enough to slow the reads."""
        if (self.other_requests or 0) <= max(_HARMLESS_REQUESTS, _HARMLESS_SHARE * self.reads):
            return None
        return (
            f"The device was busy: other programs made {self.other_requests:,} requests beside the "
            f"{self.reads:,} that were timed, so the times are too long. Try again when it is idle."
        )


@dataclass(frozen=True)
class TimedDevice:
    """A block device that can be read."""

    name: str  # Safe to print.
    size: int
    host: str | None

    @classmethod
    def open(cls, path: Path, device: str | None = None, host: str | None = None) -> Self:
        """Return the device `path`, or the one under that directory, whose mount names `device`."""
        node = from_printable(device) if device else os.fsencode(path)
        reply = _run_timer(host, path=os.fsencode(path), device=node, runs=[], seconds=0)
        return cls(printable(reply["device"]), reply["size"], host)

    @classmethod
    def under(cls, path: Path, manifest: Manifest, host: str | None = None) -> Self:
        """Return the device of the file system that `manifest` describes."""
        filesystem = filesystem_of(manifest)
        if not manifest.disks:
            raise SeekscopeError(
                f"{printable(path)} is on {filesystem.name}, which has no block device to time",
                "Name a directory on a disk file system, such as ext4, XFS or UFS.",
            )
        return cls.open(path, filesystem.info.device, host)

    def time(self, runs: Sequence[tuple[Integers, Integers]], seconds: float) -> ReadTimes:
        """Make each run's reads (offsets, lengths) one at a time, within `seconds` for them all."""
        packed = [np.column_stack(run).astype("<i8").tobytes() for run in runs]
        node = from_printable(self.name)
        reply = _run_timer(self.host, path=node, device=node, runs=packed, seconds=seconds)
        times = [np.array(run) for run in reply["times"]]
        return ReadTimes(times, reply["empty_reads"], reply["other_requests"])


def _run_timer(host: str | None, **arguments: object) -> dict[str, Any]:
    with PortableProgram("timer", arguments, host, as_root=True) as timer:
        try:
            reply: dict[str, Any] = json.loads(timer.stdout.readall())
        except ValueError:
            raise timer.failure("the timing of the device") from None
    if "problem" in reply:
        remedies = {
            errno.EACCES: "Timing reads the device itself, so run it as root.",
            errno.EPERM: "Timing reads the device itself, which a container must be allowed to do.",
        }
        place = printable(reply["device"]) + (f" on {host}" if host else "")
        remedy = remedies.get(reply["errno"], "Check that it is a disk, and that it can be read.")
        raise SeekscopeError(
            f"cannot read {place}: {printable(reply['problem'])}",
            with_refusal(remedy, timer.root_refusal),
        )
    return reply


def parse_budget(text: str) -> float:
    """Return the seconds of --budget."""
    seconds = parse_duration(text)
    if not _LEAST_BUDGET <= seconds <= _MOST_BUDGET:
        raise SeekscopeError(f"--budget cannot be {printable(text)}", "Give from 1s to 1h.")
    return seconds
