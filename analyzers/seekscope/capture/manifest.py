# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a capture says about itself: where it came from, on what disks, and what it lacks.

Paths and commands are stored as `names.printable` text. None means unknown.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from seekscope.base.limits import MAX_SECTOR
from seekscope.base.units import NANOSECONDS, SECTOR
from seekscope.base.version import VERSION

FORMAT = 1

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
    # Where the size is unknown: the end of the furthest request, which stands in for it.
    reach: _Bytes | None = None


class Segment(Struct, kw_only=True):
    """A stretch of the file system that lies in one piece on one disk. All figures are bytes."""

    offset: _Bytes
    length: _Bytes
    disk: Annotated[int, Meta(ge=0)]
    disk_offset: _Bytes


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
    """The file system that was traced, scanned or replayed."""

    type: str  # "ext2", "ext3", "ext4", "xfs", "btrfs", "ufs", "ext2fs", "nfs"...
    mount_point: str | None = None
    device: str | None = None
    options: list[str] = field(default_factory=list)
    size: _Bytes | None = None
    free: _Bytes | None = None
    block_bytes: _Positive | None = None
    fragment_bytes: _Positive | None = None  # The unit of allocation, where less than a block.
    geometry: Geometry | None = None
    # Empty where offsets cannot be turned into disk addresses.
    segments: list[Segment] = field(default_factory=list)
    features: list[str] = field(default_factory=list)  # "dir_nlink", "soft-updates"...


class Command(Struct, kw_only=True):
    """The command that ran during a recording. Times are seconds."""

    argv: list[str]
    status: int | None = None
    real: float | None = None
    user: float | None = None
    sys: float | None = None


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
    # The questions that were recorded: "io", "alloc", "names", "nfs", "layout".
    probes: list[str] = field(default_factory=list)
    # A JSON key of the report ("names", "names.hits"), and why it could not be recorded.
    not_recorded: dict[str, str] = field(default_factory=dict)
    lost_events: _Bytes = 0
    # Input that was left out, counted by reason: junk rows, unreadable directories.
    skipped: dict[str, int] = field(default_factory=dict)
    # Whole sentences that every view shows: a cut spool, estimated inode places.
    warnings: list[str] = field(default_factory=list)
    command: Command | None = None
    tracer_cpu_seconds: float | None = None
    redacted: bool = False
    # Tunables and other facts by name: "kern.maxvnodes", "avgfilesize".
    settings: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        segments = self.filesystem.segments if self.filesystem else []
        if any(segment.disk >= len(self.disks) for segment in segments):
            raise ValueError("a segment lies on a disk that is not listed")

    @property
    def seconds(self) -> float | None:
        """How long the recording lasted."""
        if self.start is None or self.end is None:
            return None
        return (self.end - self.start) / NANOSECONDS
