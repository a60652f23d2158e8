# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Opening the entries of a tree without following a link, blocking or changing an atime."""

from __future__ import annotations

import errno
import os

from .wire import VisitState

# O_NONBLOCK, in case a FIFO has taken the file's name since it was listed.
OPEN_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY

_DIRECTORY_FLAGS = OPEN_FLAGS | os.O_DIRECTORY
_NO_ATIME = getattr(os, "O_NOATIME", 0)
_PATH_CHARACTERS = 255  # At four bytes each, still below FreeBSD's PATH_MAX.
# FreeBSD answers EMLINK where O_NOFOLLOW meets a link.
_GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EMLINK, errno.ESTALE)
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)


def state_of(error: OSError) -> int:
    """Return the VisitState for `error`, or raise it if descriptors or memory ran out."""
    if error.errno in _EXHAUSTED:
        raise error
    return VisitState.VANISHED if error.errno in _GONE else VisitState.UNREADABLE


def open_directory(base: int, path: str, identity: tuple[int, int]) -> int:
    """Open `path` and check its (device, inode), as a symlink may have replaced a component."""
    fd = _open_long(base, path)
    status = os.fstat(fd)
    if (status.st_dev, status.st_ino) != identity:
        os.close(fd)
        raise FileNotFoundError(errno.ENOENT, "replaced")
    return fd


def open_for_listing(parent: int, name: str) -> int:
    """Open a directory so that listing it leaves its atime alone, where that is allowed."""
    try:
        return os.open(name, _DIRECTORY_FLAGS | _NO_ATIME, dir_fd=parent)
    except PermissionError as error:
        if error.errno != errno.EPERM:
            raise
    return os.open(name, _DIRECTORY_FLAGS, dir_fd=parent)


def _open_long(top: int, path: str) -> int:
    """Open the directory `path` a few components at a time, as it may exceed PATH_MAX."""
    base, start = top, 0
    while True:
        end = len(path)
        if end - start > _PATH_CHARACTERS:
            end = path.rindex("/", start, start + _PATH_CHARACTERS + 1)
        try:
            fd = os.open(path[start:end], _DIRECTORY_FLAGS, dir_fd=base)
        finally:
            if base != top:
                os.close(base)
        if end == len(path):
            return fd
        base, start = fd, end + 1
