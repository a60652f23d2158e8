# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading the lines of a spool that make its manifest."""

import collections
import contextlib
import dataclasses
import datetime
import math
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, TypeVar

import msgspec
import polars as pl

from seekscope.base.escape import printable
from seekscope.base.limits import MAX_SECTOR
from seekscope.base.units import SECTOR, format_count
from seekscope.capture.arrays import array_segments
from seekscope.capture.manifest import (
    Command,
    Disk,
    FileSystemInfo,
    Geometry,
    Host,
    Manifest,
    RecordedFileSystem,
    Segment,
)
from seekscope.capture.notices import Notice, NoticeCode
from seekscope.sources.spool.fields import number, text, unescape

_Struct = TypeVar("_Struct", bound=msgspec.Struct)

_MAX_BYTES = MAX_SECTOR * SECTOR
_MAX_DISKS = 1 << 12
# The most facts, warnings and so on that are kept, so that a damaged spool cannot fill the memory.
_MAX_ITEMS = 1 << 14
_MAX_CGROUPS = 1 << 18  # Any further ones keep their IDs.
_LIST_FACTS = ("filesystem.options", "filesystem.features")


class Omission(NamedTuple):
    """Why something is not recorded: a `missing` line."""

    reason: str
    code: str = "unavailable"  # Or "not-asked", or "not-applicable" to this file system.
    remedy: str = ""

    def __str__(self) -> str:
        return f"{self.reason}. {self.remedy}" if self.remedy else self.reason


@dataclasses.dataclass
class _FileSystemLines:
    """What a spool says about one file system."""

    path: str | None = None
    facts: dict[str, Any] = dataclasses.field(default_factory=dict)
    segments: list[Segment] = dataclasses.field(default_factory=list)
    volumes: dict[str, list[Segment]] = dataclasses.field(default_factory=dict)
    disks: set[int] = dataclasses.field(default_factory=set)

    def add_segments(self, volume: str, segments: list[Segment]) -> None:
        """Add to the segments of a `volume` or, if that is "", to the file system's own."""
        _check_room(self.volumes)
        own = self.volumes.setdefault(volume, []) if volume else self.segments
        _check_room(own)
        own += segments

    def info(self) -> FileSystemInfo | None:
        """Return its facts, or None if not even its type is known."""
        filesystem = _as_struct(FileSystemInfo, _under("filesystem.", self.facts))
        if filesystem:
            filesystem.geometry = _as_struct(Geometry, _under("filesystem.geometry.", self.facts))
            filesystem.segments = list(self.segments)
            filesystem.volumes = {name: list(each) for name, each in self.volumes.items()}
        return filesystem


class SpoolFacts:
    """Collects a spool's facts, and makes its manifest.

    A method that is named after a tag takes that line's fields, as docs/line-protocol.md lists
    them, and raises ValueError if they are invalid.
    """

    def __init__(self) -> None:
        self.disks: list[Disk] = []
        self.disk_ids: dict[bytes, int] = {}  # From a `disk` line's ID to its index in `disks`.
        self.skipped: collections.Counter[str] = collections.Counter()
        self.damaged = collections.Counter[str]()  # Events that came but were invalid, by probe.
        self.cgroups: dict[int, bytes] = {}  # Paths, by ID.
        self.stuck: dict[int, int] = {}  # Requests that never completed, by index in `disks`.
        self.format = 1
        self.ended = False  # Whether the `end` line has come.
        self._values: dict[str, Any] = {}
        self._filesystems = [_FileSystemLines()]  # That of the recording's path comes first.
        self._described = self._filesystems[0]
        self._backends: dict[str, str] = {}
        self._summary = False
        self.omissions: dict[str, Omission] = {}
        self._notices: dict[Notice, None] = {}  # An ordered set.
        self._cpu_seconds: float | None = None
        self._ready: int | None = None
        self._start: int | None = None
        self._end: int | None = None

    def fact(self, key_field: bytes, field: bytes = b"", *_: bytes) -> None:
        key, value = text(key_field), printable(unescape(field))
        _check_room(self._values)
        if key == "tracer_cpu_seconds":
            self._cpu_seconds = (self._cpu_seconds or 0) + _seconds(value)
        elif key == "command.argv":
            words = self._values.setdefault(key, [])
            _check_room(words)
            words.append(value)
        elif key == "started":
            datetime.datetime.fromisoformat(value)  # Only to check it.
            self._values[key] = value
        elif key in ("command.real", "command.user", "command.sys"):
            self._values[key] = _seconds(value)
        elif value and key.startswith("filesystem."):
            _check_room(self._described.facts)
            self._described.facts[key] = value.split(",") if key in _LIST_FACTS else value
        elif value:
            self._values[key] = value

    def filesystem(self, path: bytes = b"", *_: bytes) -> None:
        _check_room(self._filesystems)
        if path:
            self._filesystems.append(_FileSystemLines(printable(unescape(path))))
        self._described = self._filesystems[-1 if path else 0]

    def uses(self, disk: bytes, *_: bytes) -> None:
        if disk not in self.disk_ids:
            raise ValueError(disk)
        self._described.disks.add(self.disk_ids[disk])

    def disk(
        self, identity: bytes, name: bytes, size: bytes = b"", medium: bytes = b"", *_: bytes
    ) -> None:
        if identity in self.disk_ids or len(self.disks) >= _MAX_DISKS:
            raise ValueError(identity)
        fields = {
            "name": text(name),
            "size": None if size in (b"", b"0", b"-1") else number(size, high=_MAX_BYTES),
            "medium": text(medium),
        }
        self.disk_ids[identity] = len(self.disks)
        self.disks.append(_as_struct(Disk, fields) or Disk(name=text(name)))

    def segment(
        self, offset: bytes, length: bytes, disk: bytes, place: bytes, owner: bytes = b"", *_: bytes
    ) -> None:
        if disk not in self.disk_ids:
            raise ValueError(disk)
        start, size, on_disk = _byte_counts(offset, length, place)
        segment = Segment(offset=start, length=size, disk=self.disk_ids[disk], disk_offset=on_disk)
        self._described.add_segments(text(owner), [segment])

    def array(
        self,
        owner: bytes,
        offset: bytes,
        length: bytes,
        layout: bytes,
        chunk: bytes,
        *members: bytes,
    ) -> None:
        starts = list(zip(map(text, members[::2]), _byte_counts(*members[1::2]), strict=True))
        start, size, chunk_bytes = _byte_counts(offset, length, chunk)
        segments = array_segments(text(layout), start, size, chunk_bytes, starts)
        self._described.add_segments(text(owner), segments)

    def cgroup(self, identity: bytes, path: bytes, *_: bytes) -> None:
        # bpftrace names the tree, escapes nothing, and prints nothing for a cgroup that is gone.
        found = path.removeprefix(b"unified:") if path.startswith(b"unified:") else unescape(path)
        if found.startswith(b"/") and len(self.cgroups) < _MAX_CGROUPS:
            self.cgroups[number(identity, high=1 << 64)] = found

    def read_stuck(self, disk: bytes, count: bytes, *_: bytes) -> None:
        """Read a `stuck` line."""
        if disk not in self.disk_ids:
            raise ValueError(disk)
        self.stuck[self.disk_ids[disk]] = number(count, high=1 << 32)

    def probe(self, probe: bytes, mode: bytes, backend: bytes = b"", *_: bytes) -> None:
        _check_room(self._backends)
        self._backends[text(probe)] = text(backend)
        self._summary |= (probe, mode) == (b"io", b"summary")

    def missing(
        self, key: bytes, reason: bytes, code: bytes = b"", remedy: bytes = b"", *_: bytes
    ) -> None:
        _check_room(self.omissions)
        self.omissions[text(key)] = Omission(
            text(reason), text(code) or "unavailable", text(remedy)
        )

    def warning(self, sentence: bytes, code: bytes = b"", probe: bytes = b"", *_: bytes) -> None:
        _check_room(self._notices)
        coded = Notice(text(code), text(sentence), text(probe) or None)
        self._notices[coded if code else Notice.of_warning(coded.text)] = None

    def ready(self, time: bytes, *_: bytes) -> None:
        if self._start is None:
            self._ready = max(self._ready or 0, number(time))

    def start(self, time: bytes = b"", *_: bytes) -> None:
        self._start = number(time) if time else self._ready

    def end(self, time: bytes = b"", *_: bytes) -> None:
        self.ended = True
        self._end = number(time) if time else None

    def reject(self, probe: str, reason: str, count: int) -> None:
        """Count invalid events of `probe`. They are missing from the capture, as lost ones are."""
        self.skipped[reason] += count
        self.damaged[probe] += count

    @property
    def has_started(self) -> bool:
        """Whether events are kept by now. See `since_start`."""
        return self.format == 1 or self._start is not None

    @property
    def dataset(self) -> int | None:
        """The objsetid of the ZFS dataset that is recorded."""
        value = self._values.get("settings.zfs.objsetid", "")
        return int(value) if value.isdecimal() and len(value) < 19 else None

    def since_start(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return `rows` without those from when only some of the probes were attached.

        Format 1 keeps them, as it always has.
        """
        if self.format == 1:
            return rows
        if self._start is None:
            return rows.clear()
        after = rows["time"] >= self._start
        return rows if after.all(ignore_nulls=False) else rows.filter(after)

    def until_end(self, counters: pl.DataFrame) -> pl.DataFrame:
        """Return `counters` with those that were printed as a tracer exited moved to the end."""
        if self.format == 1 or self._end is None:
            return counters
        return counters.with_columns(pl.col("time").clip(upper_bound=self._end))

    @property
    def clock(self) -> int | None:
        """The tracers' time at the start of the recording."""
        return self._ready if self._start is None else self._start

    def manifest(self, span: tuple[int, int] | None) -> Manifest:
        """Return the manifest. `span` holds the times of the first and the last event."""
        times = [time for time in (self.clock, self._end, *(span or ())) if time is not None]
        probes = sorted(self._backends, key=lambda probe: (probe != "io", probe))
        backends = dict.fromkeys(self._backends[probe] for probe in probes)
        return Manifest(
            source="record",
            backend=", ".join(filter(None, backends)) or None,
            mode="summary" if self._summary else "full",
            started=self._values.get("started"),
            start=min(times, default=None),
            end=max(times, default=None),
            path=self._values.get("path"),
            host=_as_struct(Host, self._facts_under("host.")) or Host(),
            filesystem=self._filesystems[0].info(),
            filesystems=self._several_filesystems(),
            disks=list(self.disks),
            probes=probes,
            not_recorded={key: str(omission) for key, omission in self.omissions.items()},
            skipped=dict(+self.skipped),
            notices=[*self._notices, *self._damage_notices()],
            command=_as_struct(Command, self._facts_under("command.")),
            tracer_cpu_seconds=self._cpu_seconds,
            settings=self._facts_under("settings."),
        )

    def _damage_notices(self) -> Iterator[Notice]:
        for probe, count in (+self.damaged).items():
            events = format_count(count, "invalid event")
            yield Notice(NoticeCode.DAMAGED, f"Left out {events} of the {probe} probe.", probe)

    def _facts_under(self, prefix: str) -> dict[str, Any]:
        return _under(prefix, self._values)

    def _several_filesystems(self) -> list[RecordedFileSystem]:
        found = [
            RecordedFileSystem(each.path or self._values.get("path", ""), info, sorted(each.disks))
            for each in self._filesystems
            if (info := each.info())
        ]
        return found if len(found) > 1 else []


def _under(prefix: str, facts: dict[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(prefix): facts[key] for key in facts if key.startswith(prefix)}


def _byte_counts(*fields: bytes) -> list[int]:
    return [number(field, high=_MAX_BYTES) for field in fields]


def _check_room(items: Collection[object]) -> None:
    if len(items) >= _MAX_ITEMS:
        raise ValueError("too many")


def _seconds(value: str) -> float:
    seconds = float(value)
    if not (math.isfinite(seconds) and 0 <= seconds < 1e12):
        raise ValueError(value)
    return seconds


def _as_struct(struct: type[_Struct], values: dict[str, Any]) -> _Struct | None:
    """Return `values` as a `struct`, without any bad ones, or None if a required one is bad."""
    fields = {}
    for field in msgspec.structs.fields(struct):
        if field.name in values:
            with contextlib.suppress(msgspec.ValidationError):
                fields[field.name] = msgspec.convert(values[field.name], field.type, strict=False)
    try:
        return msgspec.convert(fields, struct)
    except msgspec.ValidationError:
        return None
