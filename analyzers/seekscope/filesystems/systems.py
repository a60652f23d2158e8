# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The commands that differ between Linux and FreeBSD."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class System:
    """An operating system, with the arguments that its mount(8) and tar(1) take."""

    name: str  # As `uname -s` prints it.
    # The start of a command that changes some options of a mount and keeps all the others.
    remount: tuple[str, ...]
    remount_prefix: str
    # By the wanted way to keep access times, or to write: the options that ask for it.
    atime_options: Mapping[str, str]
    sync_options: Mapping[str, str]
    faithful_tar_options: str  # Those that put holes, ACLs and extended attributes in an archive.
    tar_sorts_by_inode: bool
    # Whether mount(8) takes the options that the kernel lists for an NFS mount.
    takes_listed_nfs_options: bool

    def remount_command(self, options: str, mount_point: str) -> list[str]:
        """Return the command that adds `options` to a mounted file system."""
        return [*self.remount, "-o", f"{self.remount_prefix},{options}", mount_point]


LINUX = System(
    name="Linux",
    # Left to itself, mount starts from fstab, and drops flags such as nosuid that are not there.
    remount=("mount", "--options-source=mtab"),
    remount_prefix="remount",
    # The present mode stays in the list, so the two other modes must be cancelled.
    atime_options={
        "noatime": "bind,noatime,norelatime,nostrictatime",
        "relatime": "bind,atime,relatime,nostrictatime",
        "strictatime": "bind,atime,norelatime,strictatime",
    },
    sync_options={"on": "sync", "off": "async"},
    faithful_tar_options="--sparse --acls --xattrs",
    tar_sorts_by_inode=True,
    takes_listed_nfs_options=True,
)
FREEBSD = System(
    name="FreeBSD",
    remount=("mount", "-u"),
    remount_prefix="current",  # Without it, mount -u resets every other option.
    atime_options={"noatime": "noatime", "strictatime": "atime"},
    sync_options={"on": "sync", "off": "nosync"},
    faithful_tar_options="--acls --xattrs",  # bsdtar finds holes by itself.
    tar_sorts_by_inode=False,
    # nfsstat -m and mount print words such as cto and read-only, which the kernel then rejects.
    takes_listed_nfs_options=False,
)


SYSTEMS = {system.name: system for system in (LINUX, FREEBSD)}
