# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Walking a tree of any depth with a few descriptors, and following no link."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass

from ..descriptors import closing

# O_NONBLOCK, in case a FIFO has taken a file's name since it was listed.
READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class CopyError(Exception):
    """Ends the copy. Its arguments are the record that says why."""


@dataclass(eq=False)
class Entry:
    """A name in a tree. The name of the top is its whole path."""

    parent: Entry | None
    name: str
    status: os.stat_result

    @property
    def is_directory(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)

    def names(self) -> list[str]:
        """Return the names from the top down to this entry."""
        names, entry = [self.name], self
        while entry.parent:
            entry = entry.parent
            names.append(entry.name)
        return names[::-1]

    def error(self, kind: str, detail: object = "") -> CopyError:
        """Return an error that names this entry."""
        return CopyError(kind, "/".join(self.names()), detail)


def step(directory: int, name: str) -> int:
    """Open `name` in `directory`, and close `directory`."""
    with closing(directory):
        return os.open(name, READ, dir_fd=directory)


def reopen(top: int, entry: Entry) -> int:
    """Open the file or directory that lies below `top` where `entry` lies in its own tree."""
    fd = os.dup(top)
    for name in entry.names()[1:]:
        fd = step(fd, name)
    return fd


def walk(top: int, path: str) -> Iterator[tuple[Entry, int, bool]]:
    """Yield (entry, its descriptor, leaving), depth first in readdir order.

    A directory comes again, with `leaving`, after its contents. A symbolic link or special file
    is opened with O_PATH.
    """
    here, entry = os.dup(top), Entry(None, path, os.fstat(top))
    try:
        yield entry, here, False
        stack = [(entry, iter(os.listdir(here)))]
        while stack:
            entry, names = stack[-1]
            name = next(names, None)
            if name is None:
                yield entry, here, True
                stack.pop()
                if entry.parent:
                    here = _checked(step(here, ".."), entry.parent)
                continue
            entry = Entry(entry, name, entry.status)  # So that an error of the stat can name it.
            entry.status = os.lstat(name, dir_fd=here)
            if entry.is_directory:
                here = _checked(step(here, name), entry)
                yield entry, here, False
                stack.append((entry, iter(os.listdir(here))))
            else:
                flags = READ if stat.S_ISREG(entry.status.st_mode) else READ | os.O_PATH
                with closing(os.open(name, flags, dir_fd=here)) as fd:
                    yield entry, _checked(fd, entry), False
    except FileNotFoundError:
        raise entry.error("changed") from None
    except OSError as error:
        raise entry.error("failed", error.strerror) from None
    os.close(here)


def _checked(fd: int, entry: Entry) -> int:
    if not os.path.samestat(os.fstat(fd), entry.status):
        raise entry.error("changed")
    return fd
