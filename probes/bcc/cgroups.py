# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The names of cgroups, which the kernel's programs know by their IDs."""

from __future__ import annotations

import ctypes
import os
import struct
from pathlib import Path

_FILEID_KERNFS = 0xFE
_MOUNT_POINTS = ("/sys/fs/cgroup", "/sys/fs/cgroup/unified")
_ROOT = 1


def bios_have_cgroups() -> bool:
    """Return whether a bio's cgroup is one of version 2, whose IDs are those of processes."""
    has_controller = "\nblkio\t" in _read("/proc/cgroups") or any(
        "io" in _read(f"{point}/cgroup.controllers").split() for point in _MOUNT_POINTS
    )
    return has_controller and "blkio" not in _read("/proc/self/cgroup")


def cgroup_path(identity: int) -> bytes | None:
    """Return a cgroup's path, or None if it is gone or cannot be seen from here."""
    if identity == _ROOT:
        return b"/"
    point = next((each for each in _MOUNT_POINTS if _read(f"{each}/cgroup.stat")), None)
    if not point:
        return None
    # An ID is the cgroup's file handle, so no search is needed.
    handle = struct.pack("IiQ", 8, _FILEID_KERNFS, identity)
    mount = os.open(point, os.O_RDONLY)
    descriptor = ctypes.CDLL(None).open_by_handle_at(mount, handle, os.O_PATH)
    os.close(mount)
    if descriptor < 0:
        return None
    path = os.readlink(b"/proc/self/fd/%d" % descriptor)
    os.close(descriptor)
    if os.fsdecode(path) == point:
        return b"/"
    return path[len(point) :] if path.startswith(f"{point}/".encode()) else None


def _read(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""
