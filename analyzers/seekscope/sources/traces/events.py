# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The events of another tool's trace, kept on disk until they can be read back in time order."""

import collections
import enum
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seekscope.base.errors import SeekscopeError
from seekscope.capture.notices import Notice, NoticeCode
from seekscope.capture.writer import PART_ROWS

OPS = ("read", "write", "flush", "discard", "zero", "other")
NO_PID = 0xFFFFFFFF
REJECTED = "rows with junk or impossible values"  # A key of `skipped`.

# The columns of a batch of events. `comm` is 0 and `latency` is -1 where unknown. A loss has its
# count in `sectors`.
_TYPES = {
    "time": "i8", "sector": "i8", "latency": "i8", "sectors": "u4", "pid": "u4", "comm": "u4",
    "disk": "u2", "step": "u1", "op": "u1", "flags": "u1",
}  # fmt: skip
_MAX_DISKS = 1 << 16
_END_OF_TIME = np.iinfo(np.int64).max


class Step(enum.IntEnum):
    """What happened to a request."""

    OTHER = 0  # A line or record that is understood, but of no use here.
    QUEUE = 1
    ISSUE = 2
    COMPLETE = 3
    REQUEUE = 4
    LOSS = 5


class Events:
    """A batch of events, as an array for each column."""

    def __init__(self, columns: Mapping[str, NDArray[Any]]) -> None:
        self._columns = {name: np.asarray(columns[name], kind) for name, kind in _TYPES.items()}

    def __len__(self) -> int:
        return len(self["time"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name]

    def select(self, rows: slice | NDArray[Any]) -> "Events":
        """Return the events that a slice, a mask or some row numbers pick."""
        return Events({name: column[rows] for name, column in self._columns.items()})

    def by_time(self) -> "Events":
        """Return them sorted by time. Those of one time keep their order."""
        times = self["time"]
        in_order = (times[1:] >= times[:-1]).all()
        return self if in_order else self.select(np.argsort(times, kind="stable"))


NO_EVENTS = Events(dict.fromkeys(_TYPES, np.empty(0)))


def joined(batches: Iterable[Events]) -> Events:
    """Return `batches` as one."""
    filled = [batch for batch in batches if len(batch)] or [NO_EVENTS]
    if len(filled) == 1:
        return filled[0]
    return Events({name: np.concatenate([batch[name] for batch in filled]) for name in _TYPES})


class _Run(NamedTuple):
    """One sorted batch in the file.

    Each column is stored as its distances from its least value, in the narrowest type that holds
    them, or not at all if it is constant. That takes about a quarter of the space.
    """

    position: int
    size: int  # In events.
    bounds: dict[str, tuple[int, int]]  # The least and the greatest value of each column.

    @property
    def first_time(self) -> int:
        return self.bounds["time"][0]

    @classmethod
    def write(cls, events: Events, file: IO[bytes]) -> "_Run":
        bounds = {name: (int(events[name].min()), int(events[name].max())) for name in _TYPES}
        run = cls(file.tell(), len(events), bounds)
        for name, (low, high) in bounds.items():
            if low < high:
                file.write((events[name] - low).astype(np.min_scalar_type(high - low)).data)
        return run

    def read(self, file: IO[bytes]) -> Events:
        file.seek(self.position)
        columns = {}
        for name, (low, high) in self.bounds.items():
            columns[name] = np.full(self.size, low, _TYPES[name])
            if low < high:
                stored = np.min_scalar_type(high - low)
                distances = np.frombuffer(file.read(self.size * stored.itemsize), stored)
                columns[name] += distances.astype(_TYPES[name], copy=False)
        return Events(columns)


class EventLog:
    """Takes events in any order and yields them by time, with a merge sort through `file`.

    It also holds the names of the disks and processes, which events refer to by number.
    """

    def __init__(self, file: IO[bytes], *, brief: bool = False) -> None:
        self.brief = brief  # Whether requests may be left without their process and latency.
        # A brief reading needs latencies up to this time, as the first part of a capture's
        # requests chooses the disk model.
        self.timed_until = _END_OF_TIME
        self.disks: dict[str, int] = {}
        self.comms: dict[bytes | None, int] = {None: 0}
        self.comm_of_pid: dict[int, int] = {}  # For formats that name a process only once.
        self.steps = np.zeros(len(Step), np.int64)  # How many events of each Step there are.
        self.skipped: collections.Counter[str] = collections.Counter()
        self.notices: list[Notice] = []
        self._file = file
        self._runs: list[_Run] = []

    @property
    def skips_events(self) -> bool:
        """Whether only issue events matter. Until there is one, others may have to stand in."""
        return self.brief and bool(self.steps[Step.ISSUE])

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
        self.steps += np.bincount(events["step"], minlength=len(Step))
        self._runs.append(_Run.write(events.by_time(), self._file))
        if self.brief and self.timed_until == _END_OF_TIME and self.steps[Step.ISSUE] > PART_ROWS:
            self.timed_until = max(run.bounds["time"][1] for run in self._runs)

    def ordered(self) -> Iterator[Events]:
        """Yield every event by time. Only the batches that overlap in time are in memory."""
        runs = sorted(self._runs, key=lambda run: run.first_time)
        # Events up to the start of the next run are final: no later run can precede them.
        horizons = [run.first_time for run in runs[1:]] + [_END_OF_TIME]
        waiting: list[Events] = []
        for run, horizon in zip(runs, horizons, strict=False):
            waiting.append(run.read(self._file))
            cuts = [(each, np.searchsorted(each["time"], horizon, "right")) for each in waiting]
            yield joined(each.select(slice(cut)) for each, cut in cuts).by_time()
            waiting = [each.select(slice(cut, None)) for each, cut in cuts if cut < len(each)]
