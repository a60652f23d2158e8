# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The events of another tool's trace, kept on disk until they can be read back in time order."""

import collections
import enum
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seekscope.base.errors import SeekscopeError
from seekscope.capture.notices import Notice, NoticeCode

OPS = ("read", "write", "flush", "discard", "zero", "other")
NO_PID = 0xFFFFFFFF
REJECTED = "rows with junk or impossible values"  # A key of `skipped`.

# `comm` is 0 and `latency` is -1 where unknown. A loss has its count in `sectors`.
EVENT = np.dtype([
    ("time", "i8"), ("sector", "i8"), ("latency", "i8"), ("sectors", "u4"), ("pid", "u4"),
    ("comm", "u4"), ("disk", "u2"), ("step", "u1"), ("op", "u1"), ("flags", "u1"),
], align=True)  # fmt: skip
Events = NDArray[np.void]

_OPAQUE = np.dtype((np.void, EVENT.itemsize))
_MAX_DISKS = 1 << 16


class Step(enum.IntEnum):
    """What happened to a request."""

    OTHER = 0  # A line or record that is understood, but of no use here.
    QUEUE = 1
    ISSUE = 2
    COMPLETE = 3
    REQUEUE = 4
    LOSS = 5


class _Run(NamedTuple):
    """One sorted batch in the file: its first time, and its position and size in bytes."""

    first_time: int
    position: int
    size: int


def joined(batches: Sequence[Events]) -> Events:
    """Concatenate `batches`. NumPy copies opaque records several times faster than fields."""
    if len(batches) == 1:
        return batches[0]
    return np.concatenate([batch.view(_OPAQUE) for batch in batches]).view(EVENT)


def _by_time(events: Events) -> Events:
    times = np.ascontiguousarray(events["time"])
    in_order = (times[1:] >= times[:-1]).all()
    return events if in_order else events.take(np.argsort(times, kind="stable"))


class EventLog:
    """Takes events in any order and yields them by time, with a merge sort through `file`.

    It also holds the names of the disks and processes, which events refer to by number.
    """

    def __init__(self, file: IO[bytes], *, brief: bool = False) -> None:
        self.brief = brief  # Whether requests may be left without their process and latency.
        self.disks: dict[str, int] = {}
        self.comms: dict[bytes | None, int] = {None: 0}
        self.comm_of_pid: dict[int, int] = {}  # For formats that name a process only once.
        self.steps = np.zeros(len(Step), np.int64)  # How many events of each Step there are.
        self.skipped: collections.Counter[str] = collections.Counter()
        self.notices: list[Notice] = []
        self._file = file
        self._runs: list[_Run] = []

    def warn(self, code: NoticeCode, text: str) -> None:
        """Add a notice for the capture."""
        self.notices.append(Notice(code, text))

    def disk(self, name: str) -> int:
        """Return the number of the disk `name`, which may be new."""
        if name not in self.disks and len(self.disks) == _MAX_DISKS:
            raise SeekscopeError(
                f"the trace has more than {_MAX_DISKS:,} disks", "Check which column is the disk."
            )
        return self.disks.setdefault(name, len(self.disks))

    def comm(self, name: bytes | None) -> int:
        """Return the number of the process name `name`, which may be new."""
        return self.comms.setdefault(name, len(self.comms))

    def add(self, events: Events) -> None:
        """Keep a batch of events."""
        if not len(events):
            return
        events = _by_time(events)
        self.steps += np.bincount(events["step"], minlength=len(Step))
        self._runs.append(_Run(int(events["time"][0]), self._file.tell(), events.nbytes))
        self._file.write(events.view(np.uint8).data)

    def ordered(self) -> Iterator[Events]:
        """Yield every event by time. Only the batches that overlap in time are in memory."""
        runs = sorted(self._runs)
        # Events up to the start of the next run are final: no later run can precede them.
        horizons = [run.first_time for run in runs[1:]] + [np.iinfo(np.int64).max]
        waiting: list[Events] = []
        for run, horizon in zip(runs, horizons, strict=False):
            self._file.seek(run.position)
            waiting.append(np.frombuffer(self._file.read(run.size), EVENT))
            cuts = [(each, np.searchsorted(each["time"], horizon, "right")) for each in waiting]
            yield _by_time(joined([each[:cut] for each, cut in cuts]))
            waiting = [each[cut:] for each, cut in cuts if cut < len(each)]
