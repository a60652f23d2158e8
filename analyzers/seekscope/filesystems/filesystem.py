# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The questions that seekscope asks about a file system, with the answers for an unknown one."""

import random
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import polars as pl

from seekscope.base.errors import SeekscopeError
from seekscope.capture.addresses import AddressMap, Integers
from seekscope.capture.manifest import FileSystemInfo, Geometry, Host
from seekscope.filesystems.systems import LINUX, SYSTEMS, System

# What a scan learnt from statfs and ioctls: "inodes", "block_bytes", "groups"...
ScanFacts = Mapping[str, int]
# What `bench` and the scratch file systems use unless they are told otherwise.
DEFAULT_TYPE = "ext4"
DIRECT_BLOCKS = 12  # On UFS and ext2, a longer file needs an indirect block.
_USUAL_BLOCK_BYTES = 4096
_READ_ONLY = {"ro", "read-only"}  # As Linux and FreeBSD list it.


@dataclass(frozen=True)
class InodeMap:
    """Where inodes lie. No system call tells, so it is worked out from the geometry."""

    geometry: Geometry
    offsets: Callable[[Integers], Integers]  # From inode numbers to file-system offsets.
    estimated: bool


class FileSystem:
    """One file system: the facts in `info`, and what follows from its type."""

    types: ClassVar[tuple[str, ...]] = ()  # The names that mount(8) gives this class's types.
    scratch_types: ClassVar[tuple[str, ...]] = ()  # Those that `bench` can make.
    usual_system: ClassVar[System] = LINUX

    remote: ClassVar[bool] = False  # Its files lie on a server.
    # Its offsets are its own, and not those of a device. They may have gaps, and exceed its size.
    logical_addresses: ClassVar[bool] = False
    copies_on_write: ClassVar[bool] = False  # Even a block that is not shared moves when written.
    shares_extents: ClassVar[bool] = True  # Reflinks or snapshots may share a file's blocks.
    defragmenting_trims_files: ClassVar[bool] = False  # It frees space reserved past their ends.
    has_inode_tables: ClassVar[bool] = True  # Otherwise inodes lie among the data.
    root_inode: ClassVar[int | None] = None
    lists_in_hash_order: ClassVar[bool] = False  # Otherwise readdir keeps the order of creation.
    prefetches_inodes: ClassVar[bool] = False  # Listing a directory fetches those of its entries.
    is_scanned_by_zdb: ClassVar[bool] = False
    # It is a dataset of a pool, on either system, and has properties in place of mount options.
    is_pooled: ClassVar[bool] = False
    never_overwrites: ClassVar[bool] = False  # No setting switches its copy-on-write off.
    # It reads and writes files in whole records, and flags no request as metadata.
    has_records: ClassVar[bool] = False
    # Of its writes of metadata, only those to its journal are flagged as synchronous.
    syncs_only_its_journal: ClassVar[bool] = False
    # Mount options with which no timer commits its journal for a long time.
    slow_timer_options: ClassVar[tuple[str, ...]] = ()
    # What a Linux kernel needs for it, as lines of a configuration without their CONFIG_.
    kernel_options: ClassVar[tuple[str, ...]] = ()
    # How `relayout` gives a file new blocks.
    relayout_method: ClassVar[Literal["exchange", "dedupe", "dedupe-each", "rewrite"] | None] = None
    # The share of each group that is kept for directories and indirect blocks.
    metaspace_share: ClassVar[float] = 0.0

    def __init__(self, info: FileSystemInfo, host: Host) -> None:
        self.info = info
        self.host = host
        self.name = info.type
        self.geometry = info.geometry
        self.system = SYSTEMS.get(host.system or "", self.usual_system)
        self.block_bytes = info.block_bytes or _USUAL_BLOCK_BYTES
        self.fragment_bytes = info.fragment_bytes or self.block_bytes
        self.addresses = AddressMap(info.segments, info.volumes)

    # What can be recorded.

    @property
    def shows_another(self) -> bool:
        """Whether it only shows the files of another, which a recording follows it down to."""
        return False

    def why_no_layout(self) -> str | None:
        """Return why a scan cannot map its files, as in "it is on tmpfs, which...", or None."""
        return None

    def why_unmapped(self) -> str | None:
        """Return why no system call maps its files, in the same form, or None if one does."""
        return self.why_no_layout()

    def why_no_lookups(self) -> str | None:
        """Return why the names probe sees none of its lookups, or None if it sees them."""
        return None

    def why_unmatched(self) -> str | None:
        """Return why disk requests cannot be matched with its files, or None if they can."""
        return None if self.addresses.known else "the file system's place on its disks is unknown"

    # How it is mounted.

    @property
    def writes_atimes(self) -> bool:
        """Whether reading a file can make it write an access time to a disk."""
        return not (self.remote or {"noatime", *_READ_ONLY} & {*self.info.options})

    @property
    def mounted_sync(self) -> bool:
        """Whether the mount makes every write wait for the disk."""
        return bool({"sync", "synchronous"} & {*self.info.options})

    @property
    def lasting_sync_options(self) -> list[str]:
        """Its mount options that make metadata wait for the disk, and that a remount keeps.

        XFS takes sync to imply wsync.
        """
        return [option for option in self.info.options if option in ("dirsync", "wsync")]

    @property
    def options_against_caching(self) -> list[str]:
        """Its mount options that make it ask a server again about names or attributes."""
        return []

    @property
    def metadata_mode(self) -> str:
        """How it writes metadata unless it is mounted with sync: normal, async or soft-updates."""
        return "async"

    @property
    def lacks_soft_updates(self) -> bool:
        """Whether it could have soft updates, and would gain from them."""
        return False

    # How it lays files out.

    @property
    def stats_entries_before_descending(self) -> bool:
        """Whether its system's tar and fts(3) stat a directory's entries before they enter any.

        That tar then reads the files, and enters the subdirectories from the last to the first.
        """
        return False

    @property
    def spreads_directories(self) -> Literal["top-level", "shallow", "all"]:
        """Which new directories its allocator sends away from their parent's group."""
        return "top-level"

    @property
    def hides_indirect_blocks(self) -> bool:
        """Whether files have indirect blocks that a scan does not see, but a walk reads."""
        return False

    @property
    def pools_inode_tables(self) -> bool:
        """Whether the inode tables of several groups lie together, as with ext4's flex_bg."""
        return False

    @property
    def policies(self) -> tuple[str, ...]:
        """The built-in policies that may describe its allocator."""
        return ()

    @property
    def preallocation(self) -> Literal["fallocate", "extent-size"] | None:
        """How a file that grows slowly can be kept in one piece."""
        return None

    def map_inodes(self, facts: ScanFacts, regions: pl.DataFrame) -> InodeMap | None:
        """Return where its inodes lie, or None if they have no fixed place.

        `regions` is the scan's table of that name.
        """
        return None

    def inodes_per_group(self, geometry: Geometry) -> int:
        """Return how many inodes a group can really hold."""
        return geometry.inodes_per_group

    def subdirectory_limit(self, seen: int) -> int | None:
        """Return how many subdirectories a directory can have, given that one has `seen`."""
        return None

    def better_groups(self, size: int, groups: int) -> tuple[int, str] | None:
        """Return a number of groups that would shorten seeks, and how to ask mkfs for it."""
        return None

    def defragment_command(self, tree: str) -> str | None:
        """Return the command that joins the pieces of each file in `tree`, a quoted path."""
        return None

    def why_no_relayout(self, *, certain: bool = False) -> str | None:
        """Return why its files' blocks cannot be moved safely, or None if they can.

        Unless the answer must be `certain`, it is taken to have the usual features.
        """
        if not self.relayout_method:
            return f"{self.name} has no call that moves a file's blocks"
        return "it is mounted read-only" if _READ_ONLY & {*self.info.options} else None

    def rewrite_command(self, settings: Mapping[str, str]) -> str | None:
        """Return what writes the files named after it anew, given a manifest's `settings`."""
        return None

    # How to make one, so that two runs on it can be compared.

    @property
    def driver(self) -> str:
        """The name of the kernel module that implements it."""
        return self.name

    def mkfs_command(self, device: str, options: Sequence[str] = (), seed: int = 0) -> list[str]:
        """Return the command that formats `device`. One `seed` always gives one layout."""
        raise SeekscopeError(f"cannot make a file system of type {self.name!r}")

    def fsck_command(self, device: str) -> list[str] | None:
        """Return a command that fails if it is damaged, and changes nothing."""
        return None

    def mount_commands(
        self, device: str, path: str, options: Sequence[str] = ()
    ) -> list[list[str]]:
        """Return commands that mount it with no background reads or writes, to try in turn.

        The last is for older kernels. Only its error is worth showing: no new option caused it.
        """
        always, newer = self.scratch_mount_options, self.newer_scratch_mount_options
        return [
            ["mount", "-t", self.name, "-o", ",".join([*ours, *options]), device, path]
            for ours in ([[*always, *newer], always] if newer else [always])
        ]

    @property
    def scratch_mount_options(self) -> list[str]:
        """The mount options that `mount_commands` always gives."""
        return ["rw"]

    @property
    def newer_scratch_mount_options(self) -> list[str]:
        """Further mount options, which older kernels neither know nor need."""
        return []

    def shared_mkfs_options(self) -> list[str]:
        """Return the mkfs options that all the runs of one recording must share."""
        return []

    def replica_mkfs_options(self, groups: int | None) -> list[str]:
        """Return the mkfs options for a file system like this one, or with so many `groups`."""
        return []

    def clone_script(self) -> str | None:
        """Return a sh script that copies the metadata on the device $1 to a sparse image $2.

        It repairs the image, which may be torn, so that it is safe to mount.
        """
        return None

    def subdirectory_limit_with(self, mkfs_options: Sequence[str]) -> int | None:
        """Return the limit on subdirectories that these options give, if it can be foreseen."""
        return None


def seeded_uuids(seed: int) -> Iterator[uuid.UUID]:
    """Yield the same random UUIDs for the same `seed`."""
    draw = random.Random(f"mkfs {seed}")
    while True:
        yield uuid.UUID(int=draw.getrandbits(128), version=4)


def tables_in_groups(geometry: Geometry, pooled: int = 1) -> Callable[[Integers], Integers]:
    """Return `InodeMap.offsets` for inode tables at the start of every `pooled` groups."""

    def offsets(inos: Integers) -> Integers:
        pool, slot = np.divmod(inos - geometry.first_inode, geometry.inodes_per_group * pooled)
        start = geometry.first_offset + pool * pooled * geometry.group_bytes
        found: Integers = start + slot * (geometry.inode_bytes or 256)
        return found

    return offsets


def likely_inodes_per_group(inodes: int, likely_groups: int, multiple: int) -> int:
    """Return the inodes of one group, which are a `multiple`, from the total and a guess.

    Groups have equal numbers of inodes, so their true count is a divisor near the likely one.
    """
    nearby = range(max(1, likely_groups * 3 // 4), likely_groups * 4 // 3 + 2)
    fitting = [groups for groups in nearby if inodes % (groups * multiple) == 0]
    groups = min(fitting, key=lambda groups: abs(groups - likely_groups), default=likely_groups)
    return -(-inodes // groups)
