# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the walker needs from an operating system. linux.py and freebsd.py each have a subclass."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence


class Mapper:
    """Finds where things lie in the file system that holds the open directory `root`.

    This base class finds nothing. It is used to list a tree that has no disk layout.
    """

    has_subvolumes = False  # Parts of the mount have device numbers of their own.

    def __init__(self, root: int) -> None:
        self.root = root

    def subvolume(self, fd: int, status: os.stat_result) -> int | None:
        """Return the ID of the subvolume that begins at an open directory, if one does."""
        return None

    def observe(self, frames: bytes) -> None:
        """Take note of some of the walk's output."""

    def metadata(self) -> Iterator[bytes]:
        """Yield frames about the metadata of what was observed."""
        return iter(())

    def file_extents(self, fd: int, status: os.stat_result) -> Sequence[Sequence[int]]:
        """Return (logical, offset, length, FiemapFlag) of each extent, in bytes, in file order.

        Raises OSError if the file system does not tell.
        """
        raise OSError("this file system has no layout")

    def directory_extents(self, fd: int, status: os.stat_result) -> Sequence[Sequence[int]]:
        """Return a directory's extents, as `file_extents` does for a file."""
        return self.file_extents(fd, status)

    def attribute_extents(self, fd: int) -> Sequence[Sequence[int]]:
        """Return the extents that hold the extended attributes of a file or directory."""
        return ()

    def attributes(self, fd: int) -> int:
        """Return the InodeFlag bits of a directory."""
        return 0

    def mount_points(self) -> set[str]:
        """Return the mount points, which the walk must not touch: a dead server would hang it."""
        return set()

    def facts(self) -> Mapping[str, object]:
        """Return what an ordinary user can learn of the geometry."""
        return {}

    def space(self) -> Iterator[list[int]]:
        """Yield batches of wire.Tag.SPACE rows. Raises OSError if there is no such map."""
        raise OSError("this system has no map of a mounted file system's space")
