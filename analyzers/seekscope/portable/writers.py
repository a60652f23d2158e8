# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Finding the files that processes have open or mapped for writing, on Linux."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Container, Iterator


def open_for_writing(directory: int, ignored: Container[int] = ()) -> dict[int, int]:
    """Return a writer's process id by inode number, for the file system of the open `directory`.

    Matching inodes also finds a writer in a container, which knows the file by another path.
    The `ignored` processes are left out, and so are those that this user may not inspect.
    """
    writers: dict[int, int] = {}
    device, mounts = os.fstat(directory).st_dev, _devices("self")
    ours = mounts.get(_mount_id("self", directory))  # On btrfs, this differs from st_dev.
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        for link in () if pid in ignored else _links(pid, mounts, ours):
            with contextlib.suppress(OSError):
                status = os.stat(link)
                if status.st_dev == device and stat.S_ISREG(status.st_mode):
                    writers[status.st_ino] = pid
    return writers


def _links(pid: int, mounts: dict[str, list[int]], ours: list[int] | None) -> Iterator[str]:
    """Yield the links in /proc to what `pid` may write, except those to other file systems.

    A stat of those could hang on a dead server.
    """
    with contextlib.suppress(OSError):
        for fd in (fd for fd in os.listdir(f"/proc/{pid}/fd") if _writes(pid, f"fd/{fd}")):
            with contextlib.suppress(OSError):
                mount = _mount_id(pid, fd)
                if mount not in mounts:
                    # Even its own table lacks the mount that a chroot lies in, so assume ours.
                    mounts.update({mount: ours or [], **_devices(pid)})
                if ours in (mounts[mount], None):
                    yield f"/proc/{pid}/fd/{fd}"
        for span, access, _, device, *_ in _rows(pid, "maps"):
            if access.endswith("s") and ours == [int(part, 16) for part in device.split(":")]:
                link = "map_files/" + "-".join(end.lstrip("0") for end in span.split("-"))
                if _writes(pid, link):
                    yield f"/proc/{pid}/{link}"


def _writes(pid: int, link: str) -> bool:
    # The link's own mode tells how the file was opened.
    try:
        return bool(os.lstat(f"/proc/{pid}/{link}").st_mode & stat.S_IWUSR)
    except OSError:
        return False


def _devices(pid: int | str) -> dict[str, list[int]]:
    return {row[0]: [*map(int, row[2].split(":"))] for row in _rows(pid, "mountinfo")}


def _mount_id(pid: int | str, fd: int | str) -> str:
    return next((row[1] for row in _rows(pid, f"fdinfo/{fd}") if row[:1] == ["mnt_id:"]), "")


def _rows(pid: int | str, name: str) -> list[list[str]]:
    with open(f"/proc/{pid}/{name}", encoding="latin-1", newline="\n") as file:
        return [line.split() for line in file]
