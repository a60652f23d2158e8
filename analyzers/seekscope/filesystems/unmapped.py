# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The types whose files cannot be mapped to a disk, and that need no module of their own."""

from seekscope.filesystems.filesystem import FileSystem
from seekscope.filesystems.systems import FREEBSD

_SHOWS_OTHERS = "only shows other file systems"
_REASONS = {
    "keeps its files in memory": ("tmpfs", "ramfs", "devtmpfs", "rootfs", "hugetlbfs"),
    "keeps its files on a server": (
        "cifs", "smb3", "smbfs", "9p", "p9fs", "virtiofs", "ceph", "afs", "lustre",
    ),
    "does not tell where its blocks are": ("fuse", "fuseblk", "fusefs", "squashfs"),
    _SHOWS_OTHERS: ("overlay", "aufs", "unionfs", "ecryptfs"),
    "stores no files": ("proc", "procfs", "sysfs", "devfs", "devpts", "cgroup", "cgroup2"),
}  # fmt: skip
_REASON_BY_TYPE = {name: reason for reason, names in _REASONS.items() for name in names}


class UnmappedFileSystem(FileSystem):
    """One of those types. A scan must not ask it for extents, as some invent an answer."""

    types = tuple(_REASON_BY_TYPE)

    @property
    def shows_another(self) -> bool:
        return self.name in _REASONS[_SHOWS_OTHERS]

    def why_no_layout(self) -> str:
        return f"it is on {self.name}, which {_REASON_BY_TYPE[self.name.partition('.')[0]]}"


class NullfsFileSystem(FileSystem):
    """FreeBSD's way to show a directory in a second place."""

    types = ("nullfs",)
    usual_system = FREEBSD

    @property
    def shows_another(self) -> bool:
        return True

    def why_no_layout(self) -> str:
        return f"it is on nullfs, which {_SHOWS_OTHERS}"

    def why_no_lookups(self) -> str:
        lower = self.info.device or "the directory that it shows"
        return f"nullfs leaves its lookups to the file system below it, so record {lower}"
