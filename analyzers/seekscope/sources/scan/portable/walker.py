# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Visiting a tree in an order that is kind to a cold disk.

Directories come first, a level at a time: their inodes in number order, then their blocks in disk
order. Files follow in inode order. Each pass is one sweep of the head, where a depth-first walk
would go back and forth for every directory.
"""

from __future__ import annotations

import json
import os
import time
from array import array
from collections.abc import Callable, Iterator, Sequence

from .mapper import Mapper
from .opener import FILE, open_directory, open_for_listing, state_of
from .wire import Kind, State, Tag, frame, pack, unpack
from .workers import run_tasks

__all__ = ["TooDeepError", "Walker"]

# The directories of a task are all open at once, and 256 descriptors is a common limit.
_DIRECTORIES_PER_TASK = 200
_FILES_PER_TASK = 512
_PAUSES_PER_SECOND = 20


class TooDeepError(Exception):
    """The tree has more levels than the limit."""


class _Found:
    # The STATUS and EXTENTS rows of one task.

    def __init__(self) -> None:
        self.status: list[int] = []
        self.extents: list[int] = []

    def add(self, entry: int, state: int, status: os.stat_result, attributes: int = 0) -> None:
        self.status += (
            entry, state, status.st_ino, status.st_nlink,
            status.st_size, status.st_blocks, attributes,
        )  # fmt: skip

    def skip(self, entry: int, state: int) -> None:
        self.status += (entry, state, 0, 0, 0, 0, 0)

    def frames(self) -> bytes:
        return frame(Tag.STATUS, pack(self.status)) + frame(Tag.EXTENTS, pack(self.extents))


class Walker:
    """Walks the tree at `mapper.root`. `rate` is the most files and directories a second."""

    def __init__(
        self, mapper: Mapper, mounts: set[str], *, workers: int, rate: int | None, max_depth: int
    ) -> None:
        self._mapper = mapper
        self._device = os.fstat(mapper.root).st_dev
        self._current, self._current_fd = 0, os.dup(mapper.root)
        self._mounts = mounts  # Paths like "./a/b".
        self._mount_names = {os.path.basename(path) for path in mounts}
        self._workers = 1 if rate else workers
        self._rate = rate
        self._max_depth = max_depth
        self._names = ["."]
        self._parents = array("Q", [0])
        self._inos = array("Q", [os.fstat(mapper.root).st_ino])
        self._kinds = array("Q", [Kind.DIRECTORY])

    def frames(self) -> Iterator[bytes]:
        """Yield the frames of the whole tree."""
        yield frame(Tag.ENTRIES, pack((0, self._inos[0], Kind.DIRECTORY)))
        yield frame(Tag.NAMES, b"\0")
        level: Sequence[int] = [0]
        directories = 0
        for _ in range(self._max_depth + 1):
            first = len(self._names)
            directories += len(level)
            for found, entries, names in self._run(self._list, level, _DIRECTORIES_PER_TASK):
                self._remember(entries, names)
                yield found + frame(Tag.ENTRIES, entries) + frame(Tag.NAMES, names)
            if first == len(self._names):
                break
            level = self._by_inode(Kind.DIRECTORY, first)
        else:
            raise TooDeepError
        files = self._by_inode(Kind.FILE, 0)
        yield frame(Tag.TOTAL, json.dumps(directories + len(files)).encode())
        for (found,) in self._run(self._map_files, files, _FILES_PER_TASK):
            yield found

    def _remember(self, entries: bytes, names: bytes) -> None:
        words = unpack(entries)
        self._parents += words[0::3]
        self._inos += words[1::3]
        self._kinds += words[2::3]
        self._names += os.fsdecode(names).split("\0")[:-1]

    def _by_inode(self, kind: int, first: int) -> Sequence[int]:
        chosen = [entry for entry, its in enumerate(self._kinds[first:], first) if its == kind]
        chosen.sort(key=self._inos.__getitem__)
        return array("Q", chosen)

    def _run(
        self, visit: Callable[[Sequence[int]], tuple[bytes, ...]], entries: Sequence[int], size: int
    ) -> Iterator[tuple[bytes, ...]]:
        if self._rate:
            size = max(1, min(size, self._rate // _PAUSES_PER_SECOND))

        def task(number: int) -> tuple[bytes, ...]:
            batch = entries[number * size : (number + 1) * size]
            began = time.monotonic()
            result = visit(batch)
            if self._rate:
                time.sleep(max(0.0, began + len(batch) / self._rate - time.monotonic()))
            return result

        return run_tasks(task, -(-len(entries) // size), self._workers)

    def _path(self, entry: int) -> str:
        names = []
        while entry:
            names.append(self._names[entry])
            entry = self._parents[entry]
        return "/".join([".", *reversed(names)])

    def _with_parents(self, entries: Sequence[int], found: _Found) -> Iterator[tuple[int, int]]:
        # Yields each entry that can be reached, with a descriptor of its directory.
        names, parents = self._names, self._parents
        for entry in entries:
            if names[entry] in self._mount_names and self._path(entry) in self._mounts:
                found.skip(entry, State.MOUNT)
                continue
            if parents[entry] != self._current:
                try:
                    self._enter(parents[entry])
                except OSError as error:
                    found.skip(entry, state_of(error))
                    continue
            yield entry, self._current_fd

    def _enter(self, directory: int) -> None:
        # One step down needs no path, which keeps a very deep tree from taking quadratic time.
        if self._parents[directory] == self._current:
            base, path = self._current_fd, self._names[directory]
        else:
            base, path = self._mapper.root, self._path(directory)
        fd = open_directory(base, path, (self._device, self._inos[directory]))
        os.close(self._current_fd)
        self._current, self._current_fd = directory, fd

    def _list(self, directories: Sequence[int]) -> tuple[bytes, ...]:
        found = _Found()
        opened: list[tuple[int, int, int, int, int, os.stat_result]] = []
        for entry, parent in self._with_parents(directories, found):
            try:
                fd = open_for_listing(parent, self._names[entry])
            except OSError as error:
                self._add_unopened(entry, parent, error, found)
                continue
            status = os.fstat(fd)
            if status.st_dev != self._device:
                os.close(fd)
                found.skip(entry, State.MOUNT)
                continue
            state, offset = self._map_directory(entry, fd, status, found)
            opened.append((offset, len(opened), entry, fd, state, status))
        entries: list[int] = []
        names: list[str] = []
        for _, _, entry, fd, state, status in sorted(opened):
            if not _read_directory(entry, fd, entries, names):
                state = State.UNREADABLE
            found.add(entry, state, status, self._mapper.attributes(fd))
            os.close(fd)
        return found.frames(), pack(entries), os.fsencode("\0".join([*names, ""]))

    def _map_directory(
        self, entry: int, fd: int, status: os.stat_result, found: _Found
    ) -> tuple[int, int]:
        try:
            extents = self._mapper.directory_extents(fd, status)
        except OSError:
            return State.UNMAPPED, 0
        for extent in extents:
            found.extents += (entry, *extent)
        return State.MAPPED, extents[0][1] if extents else 0

    def _map_files(self, files: Sequence[int]) -> tuple[bytes, ...]:
        found = _Found()
        names, device, extents_of = self._names, self._device, self._mapper.file_extents
        for entry, parent in self._with_parents(files, found):
            try:
                fd = os.open(names[entry], FILE, dir_fd=parent)
            except OSError as error:
                self._add_unopened(entry, parent, error, found)
                continue
            status = os.fstat(fd)
            state = State.MAPPED
            try:
                if status.st_dev != device:
                    state = State.MOUNT
                elif status.st_size or status.st_blocks:
                    for extent in extents_of(fd, status):
                        found.extents += (entry, *extent)
            except OSError:
                state = State.UNMAPPED
            os.close(fd)
            found.add(entry, state, status)
        return (found.frames(),)

    def _add_unopened(self, entry: int, parent: int, error: OSError, found: _Found) -> None:
        state = state_of(error)
        try:
            status = os.stat(self._names[entry], dir_fd=parent, follow_symlinks=False)
        except OSError:
            found.skip(entry, state)
        else:
            found.add(entry, state if status.st_dev == self._device else State.MOUNT, status)


def _read_directory(directory: int, fd: int, entries: list[int], names: list[str]) -> bool:
    try:
        with os.scandir(fd) as listing:
            for item in listing:
                if item.is_file(follow_symlinks=False):
                    kind = Kind.FILE
                elif item.is_dir(follow_symlinks=False):
                    kind = Kind.DIRECTORY
                else:
                    kind = Kind.SYMLINK if item.is_symlink() else Kind.OTHER
                entries += (directory, item.inode(), kind)
                names.append(item.name)
    except OSError as error:
        return state_of(error) == State.VANISHED
    return True
