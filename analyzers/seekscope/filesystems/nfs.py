# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The NFS client, and the mount options that decide what it caches."""

from collections.abc import Sequence

from seekscope.capture.manifest import FileSystemInfo
from seekscope.filesystems.ext import ExtFileSystem
from seekscope.filesystems.filesystem import FileSystem

_NO_NAME_CACHE = {
    "lookupcache=none", "lookupcache=pos", "lookupcache=positive", "nametimeo=0", "negnametimeo=0",
}  # fmt: skip
_NO_ATTRIBUTE_CACHE = {"noac", "actimeo=0", "acregmin=0", "acregmax=0", "acdirmin=0", "acdirmax=0"}


class NfsFileSystem(FileSystem):
    """An NFS mount, on Linux or FreeBSD."""

    types = ("nfs", "nfs4")
    scratch_types = ("nfs",)
    remote = True
    kernel_options = (
        *("NETWORK_FILESYSTEMS=y", "NFS_FS=y", "NFS_V3=y", "NFS_V4=y", "NFSD=y", "NFSD_V4=y"),
        *("EXT4_FS=m", "NET_SCHED=y", "NET_SCH_NETEM=y"),
    )

    def why_no_layout(self) -> str:
        # FreeBSD's client answers FIOBMAP2 with invented addresses.
        return f"it is on {self.name}, which keeps its files on a server"

    @property
    def options_against_caching(self) -> list[str]:
        return [each for each in self.info.options if each in _NO_NAME_CACHE | _NO_ATTRIBUTE_CACHE]

    def mkfs_command(self, device: str, options: Sequence[str] = (), seed: int = 0) -> list[str]:
        """Return the command that makes the file system which `bench` exports."""
        return ExtFileSystem(FileSystemInfo(type="ext4"), self.host).mkfs_command(
            device, options, seed
        )
