# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a capture says about itself: where it came from, on what disks, and what it lacks.

Paths and commands are stored as `printable` text. None means unknown.
"""

import contextlib
import datetime
import os
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from seekscope.base.limits import MAX_SECTOR
from seekscope.base.units import NANOSECONDS, SECTOR
from seekscope.base.version import VERSION
from seekscope.capture.notices import NO_TIMES, Notice, NoticeCode, why_incomplete

FORMAT = 1
# What a recording can trace: disk requests, allocations, the name cache, NFS calls and the misses
# of ZFS's cache.
PROBES = ("io", "alloc", "names", "nfs", "arc")

# Keys of `Manifest.skipped`: what a scan did not enter, and what it could not list.
OTHER_MOUNTS = "other mounts"
UNREADABLE_DIRECTORIES = "unreadable directories"
# A key of `Manifest.settings`: how many files of the tree were open for writing during its scan.
OPEN_FOR_WRITING = "files_open_for_writing"
# Another: the most that the kernel reads ahead in a file at once, in KiB.
READ_AHEAD_KIB = "read_ahead_kb"
# Another: it is there if just one file was scanned. `Manifest.path` is then that file.
ONLY_FILE = "only_file"
# The start of those that have the name of each dataset of a ZFS pool, by its objsetid.
DATASET_NAMES = "zfs.dataset."
# Another: how many requests had not completed when a recording ended, if its tracer can tell.
# With several file systems, the same key with ".DISK" has those of the disk with that index.
UNFINISHED_REQUESTS = "unfinished_requests"

# The kinds of device that a disk model or measured latencies tell apart.
Medium = Literal["rotating", "flash", "remote"]

_Seconds = Annotated[float, Meta(ge=0, le=1e18)]
_Bytes = Annotated[int, Meta(ge=0, le=MAX_SECTOR * SECTOR)]
_Positive = Annotated[int, Meta(gt=0, le=MAX_SECTOR * SECTOR)]
_Time = Annotated[int, Meta(ge=-(1 << 62), le=1 << 62)]


class Host(Struct, kw_only=True):
    """The traced or scanned machine."""

    name: str | None = None
    system: str | None = None  # As `uname -s` prints it: "Linux", "FreeBSD".
    kernel: str | None = None
    machine: str | None = None
    cpus: _Positive | None = None


class Disk(Struct, kw_only=True):
    """A whole disk or image: something with one head position."""

    name: str
    size: _Bytes | None = None
    medium: Literal["rotating", "flash", "virtual", "unknown"] = "unknown"
    # The end of the furthest request. It is used where the size is unknown.
    reach: _Bytes | None = None


class Stripe(Struct, kw_only=True, frozen=True):
    """The part of a segment that its disk holds: `chunk` bytes of every `stride`."""

    chunk: _Positive
    stride: _Positive
    disk_stride: _Positive  # How far apart the chunks lie on the disk. Parity may lie between.

    def __post_init__(self) -> None:
        if self.chunk > min(self.stride, self.disk_stride):
            raise ValueError("a stripe's chunks overlap")


class Segment(Struct, kw_only=True, omit_defaults=True):
    """A range of a file system or a volume, and where it lies. All figures are bytes.

    A mirror has a segment with the same range for each copy.
    """

    offset: _Bytes
    length: _Bytes
    disk: Annotated[int, Meta(ge=0)]
    disk_offset: _Bytes
    stripe: Stripe | None = None  # None if the disk holds the whole range in one piece.
    volume: str | None = None  # A key of `FileSystemInfo.volumes`, if that stands for `disk`.


class Geometry(Struct, kw_only=True):
    """The groups of a file system: cylinder groups, block groups or allocation groups."""

    groups: _Positive
    group_bytes: _Positive
    # Inode numbers per group. On XFS that is the range of numbers, not a count of inodes.
    inodes_per_group: _Positive
    first_inode: _Bytes = 0  # The number of group 0's first inode: 1 on ext2/3/4.
    first_offset: _Bytes = 0  # Where group 0 starts.
    inode_bytes: _Positive | None = None
    # How much of an inode table the kernel reads at once.
    inode_chunk_bytes: _Positive | None = None


class FileSystemInfo(Struct, kw_only=True):
    """The facts of the traced, scanned or replayed file system. `FileSystem` interprets them."""

    type: str  # "ext2", "ext3", "ext4", "xfs", "btrfs", "ufs", "ext2fs", "nfs"...
    mount_point: str | None = None
    device: str | None = None
    options: list[str] = field(default_factory=list)
    size: _Bytes | None = None
    free: _Bytes | None = None
    block_bytes: _Positive | None = None
    fragment_bytes: _Positive | None = None  # The unit of allocation, where less than a block.
    geometry: Geometry | None = None
    # Empty where its place on the disks is unknown. See `AddressMap`.
    segments: list[Segment] = field(default_factory=list)
    # The devices between it and its disks, such as arrays and the members of a pool, by name.
    volumes: dict[str, list[Segment]] = field(default_factory=dict)
    features: list[str] = field(default_factory=list)  # "dir_nlink", "soft-updates"...

    @property
    def disk_segments(self) -> list[Segment]:
        """Those of its own and its volumes' segments that lie right on a disk."""
        layers = (self.segments, *self.volumes.values())
        return [segment for layer in layers for segment in layer if segment.volume is None]


class RecordedFileSystem(Struct):
    """One of the several file systems of a recording."""

    path: str
    filesystem: FileSystemInfo
    disks: list[int]  # Indexes into `Manifest.disks`. Other file systems may lie on them too.


class Command(Struct, kw_only=True):
    """The command that ran during a recording. Times are seconds."""

    argv: list[str]
    status: int | None = None
    real: float | None = None
    user: float | None = None
    sys: float | None = None


class TimedWalk(Struct, kw_only=True):
    """The walk of a scanned tree, as `score --measure` timed it on the device."""

    seconds: _Seconds
    margin_seconds: _Seconds  # The sample's, at 95% confidence. It is 0 if every read was timed.
    requests: _Bytes
    timed_requests: _Bytes
    nearest_model: str | None = None  # The built-in disk model that it resembles most.


class Manifest(Struct, kw_only=True):
    """The facts of a capture that are not rows of a table."""

    source: Literal["record", "scan", "image", "replay", "import"]
    format: int = FORMAT
    writer: str = f"seekscope {VERSION}"
    # The tracer ("bpftrace 0.17.0"), the policy of a replay, or the format of an import.
    backend: str | None = None
    mode: Literal["full", "summary"] = "full"
    started: str | None = None  # Wall-clock time at `start`, ISO 8601 in UTC.
    start: _Time | None = None  # On the clock of the tables' times.
    end: _Time | None = None
    path: str | None = None  # The PATH asked for; the root of the table "files".
    host: Host = field(default_factory=Host)
    filesystem: FileSystemInfo | None = None
    disks: list[Disk] = field(default_factory=list)
    # If several were recorded: all of them, that of `path` first. See capture/views.py.
    filesystems: list[RecordedFileSystem] = field(default_factory=list)
    # What was recorded: any of PROBES, and "layout" for a scan.
    probes: list[str] = field(default_factory=list)
    # A JSON key of the report ("names", "names.hits"), and why it could not be recorded.
    not_recorded: dict[str, str] = field(default_factory=dict)
    lost_events: _Bytes = 0
    # Input that was left out, counted by reason: junk rows, unreadable directories.
    skipped: dict[str, int] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    command: Command | None = None
    timed_walk: TimedWalk | None = None
    tracer_cpu_seconds: float | None = None
    redacted: bool = False
    # Tunables and other facts by name: "kern.maxvnodes", "avgfilesize".
    settings: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        infos = [self.filesystem, *(each.filesystem for each in self.filesystems)]
        segments = [segment for info in infos if info for segment in info.disk_segments]
        if any(segment.disk >= len(self.disks) for segment in segments):
            raise ValueError("a segment lies on a disk that is not listed")

    @property
    def seconds(self) -> float | None:
        """How long the recording lasted."""
        if self.start is None or self.end is None:
            return None
        return (self.end - self.start) / NANOSECONDS

    def number(self, setting: str) -> int | None:
        """Return one of `settings`, or None if it is absent or no whole number."""
        value = self.settings.get(setting, "")
        return int(value) if value.isdecimal() and len(value) < 20 else None

    @property
    def top_directory(self) -> str | None:
        """The directory that the tree's paths start from. That of a single file is its parent."""
        return os.path.dirname(self.path) if self.path and ONLY_FILE in self.settings else self.path

    @property
    def has_clock(self) -> bool:
        """False for a trace that gives only the order of its requests, and no times."""
        return NO_TIMES not in self.notices

    @property
    def is_filtered(self) -> bool:
        """Whether it has only some of the requests, and so tells nothing of the disk as a whole."""
        return any(each.code == NoticeCode.FILTERED for each in self.notices)

    @property
    def started_at(self) -> datetime.datetime | None:
        """The moment of `started` in UTC, or None if that is unknown or not a date."""
        with contextlib.suppress(ValueError, OverflowError):
            return datetime.datetime.fromisoformat(self.started or "").astimezone(datetime.UTC)
        return None

    def wall_clock(self, time: int) -> datetime.datetime | None:
        """Return the moment of a time of the tables, if the start of the recording is known."""
        if (started := self.started_at) is None or self.start is None:
            return None
        with contextlib.suppress(OverflowError):
            return started + datetime.timedelta(microseconds=(time - self.start) // 1000)
        return None

    def format_time(self, time: int) -> str:
        """Return a time of the tables as the time of day, or else as seconds from the start."""
        if moment := self.wall_clock(time):
            return f"{moment:%H:%M:%S} UTC"
        return f"{(time - (self.start or 0)) / NANOSECONDS:,.1f} s"

    @property
    def paths(self) -> str:
        """The path of each file system that was recorded, in words."""
        return ", ".join(each.path for each in self.filesystems) or self.path or ""

    def relative(self, path: str) -> str:
        """Return a printable `path` without the recorded one at its start, to save room."""
        return (
            path
            if self.filesystems or not self.path or self.path == "/"
            else path.removeprefix(f"{self.path.rstrip('/')}/")
        )

    def disk_name(self, index: int) -> str:
        """Return the name of the disk that a row of a table refers to."""
        return self.disks[index].name if index < len(self.disks) else f"disk {index}"

    def warn(self, code: NoticeCode, text: str) -> None:
        """Add a notice."""
        self.notices.append(Notice(code, text))

    @property
    def warnings(self) -> list[str]:
        """The sentences of `notices`."""
        return [notice.text for notice in self.notices]

    @property
    def why_incomplete(self) -> str | None:
        """Why events are missing, as part of a sentence, or None if none are."""
        return why_incomplete(self.lost_events, self.notices)

    @property
    def complete(self) -> bool:
        """False if events were lost, a tracer died or fell silent, or the input was cut.

        Every verdict and gate asks this: an incomplete capture can show a fault, but not clear one.
        """
        return self.why_incomplete is None


def manifest_document(manifest: Manifest) -> dict[str, Any]:
    """Return `manifest` as it is stored: with the key "warnings" too, which format 1 promises."""
    document: dict[str, Any] = {}
    for key, value in msgspec.to_builtins(manifest).items():
        document |= (
            {"warnings": manifest.warnings, key: value} if key == "notices" else {key: value}
        )
    return document
