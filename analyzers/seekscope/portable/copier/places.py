# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Opening the tree and the place of its copy."""

from __future__ import annotations

import ctypes
import os
from pathlib import PurePath

from .inode import libc
from .walk import CopyError

_CLONE_NEWNS, _MNT_DETACH = 0x20000, 0x2
_MS_RDONLY, _MS_NODEV, _MS_REMOUNT, _MS_NOATIME = 0x1, 0x4, 0x20, 0x400
_MS_BIND, _MS_REC, _MS_SLAVE = 0x1000, 0x4000, 0x80000


def enter_own_mount_namespace() -> None:
    """Hide our mounts from others. Seeing trusted.* attributes takes the same privilege."""
    with open("/proc/self/uid_map") as mapping:
        in_user_namespace = mapping.read().split() != ["0", "0", "4294967295"]
    if os.geteuid() != 0 or in_user_namespace:
        raise CopyError("not-root")
    try:
        libc("unshare", _CLONE_NEWNS)
    except PermissionError:
        raise CopyError("not-root") from None
    _mount(None, "/", _MS_REC | _MS_SLAVE)


def read_only_view(top: int, path: str) -> int:
    """Open a bind mount of the tree that has no mounts below it, and keeps no access times."""
    _mount(f"/proc/self/fd/{top}", f"/proc/self/fd/{top}", _MS_BIND)
    view = os.open(path, os.O_DIRECTORY)
    if not os.path.samestat(os.fstat(view), os.fstat(top)):
        raise CopyError("changed", path)
    flags = _MS_REMOUNT | _MS_BIND | _MS_RDONLY | _MS_NODEV | _MS_NOATIME
    _mount(None, f"/proc/self/fd/{view}", flags)
    libc("umount2", f"/proc/self/fd/{view}".encode(), _MNT_DETACH)
    return view


def _mount(source: str | None, target: str, flags: int) -> None:
    libc("mount", source and source.encode(), target.encode(), None, ctypes.c_ulong(flags), None)


def nearest_parent(destination: str) -> tuple[int, list[str]]:
    """Open the last directory of `destination` that exists, and return the names after it."""
    path = PurePath(destination)
    missing: list[str] = []
    while not os.path.lexists(path) and path.name not in ("", ".."):
        missing.insert(0, path.name)
        path = path.parent
    if not missing and os.path.lexists(path):
        raise CopyError("exists", destination)
    try:
        parent = os.open(path, os.O_DIRECTORY)
        if max(len(os.fsencode(name)) for name in missing) > os.fstatvfs(parent).f_namemax:
            raise OSError(0, "a name is too long")
    except OSError as error:
        raise CopyError("no-parent", destination, error.strerror) from None
    return parent, missing


def path_of(fd: int) -> str:
    """Return the absolute path of an open directory."""
    return os.readlink(f"/proc/self/fd/{fd}")
