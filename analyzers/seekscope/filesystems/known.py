# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Finding the class for a type of file system."""

from collections.abc import Sequence

from seekscope.capture.manifest import FileSystemInfo, Host, Manifest
from seekscope.filesystems.btrfs import BtrfsFileSystem
from seekscope.filesystems.ext import Ext2fsFileSystem, ExtFileSystem
from seekscope.filesystems.filesystem import DEFAULT_TYPE, FileSystem
from seekscope.filesystems.nfs import NfsFileSystem
from seekscope.filesystems.systems import LINUX
from seekscope.filesystems.ufs import UfsFileSystem
from seekscope.filesystems.unmapped import NullfsFileSystem, UnmappedFileSystem
from seekscope.filesystems.xfs import XfsFileSystem
from seekscope.filesystems.zfs import ZfsFileSystem

_CLASSES = (
    ExtFileSystem,
    XfsFileSystem,
    BtrfsFileSystem,
    NfsFileSystem,
    UfsFileSystem,
    Ext2fsFileSystem,
    ZfsFileSystem,
    NullfsFileSystem,
    UnmappedFileSystem,
)
_BY_TYPE = {name: cls for cls in _CLASSES for name in cls.types}


def filesystem_of(manifest: Manifest) -> FileSystem:
    """Return the file system of a capture. One that is unknown gives cautious answers."""
    info = manifest.filesystem or FileSystemInfo(type="unknown")
    # FUSE adds the name of its server: "fuse.sshfs".
    return _BY_TYPE.get(info.type.partition(".")[0], FileSystem)(info, manifest.host)


def filesystem_named(name: str) -> FileSystem:
    """Return a file system of the type `name`, of which nothing else is known."""
    return _BY_TYPE.get(name, FileSystem)(FileSystemInfo(type=name), Host())


def type_for_source(paths: Sequence[str]) -> str:
    """Return the type whose driver has most of these files of Linux's source, or the default."""

    def files_of(name: str) -> int:
        return sum(path.startswith(f"fs/{filesystem_named(name).driver}/") for path in paths)

    built = [name for name in scratch_types() if filesystem_named(name).kernel_options]
    return max([DEFAULT_TYPE, *built], key=files_of)


def scratch_types() -> list[str]:
    """Return the types that `bench` can make."""
    return [name for cls in _CLASSES for name in cls.scratch_types]


def loop_types() -> list[str]:
    """Return the types that Linux can make on a loop device."""
    made = map(filesystem_named, scratch_types())
    return [
        each.name for each in made if each.system is LINUX and not (each.remote or each.is_pooled)
    ]
