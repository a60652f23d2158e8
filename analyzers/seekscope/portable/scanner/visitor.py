# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Visiting one batch of directories or files. The loops here set the speed of a warm scan."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from .mapper import Mapper
from .opener import FILE, open_directory, open_for_listing, state_of
from .wire import Kind, State, Tag, frame, pack

if TYPE_CHECKING:
    # Plain tuples, as they are many and pass between processes.
    Entry = tuple[int, int, int, str]  # Inode number, key, the parent's key, name.
    # Frames; the count of listed files that they cover; the directories and files still to visit.
    Visit = tuple[bytes, int, list[Entry], list[Entry]]


class _Rows:
    # What one batch finds. New entries get keys from `key` up.

    def __init__(self, key: int = 0) -> None:
        self.status: list[int] = []
        self.extents: list[int] = []
        self.directories: list[Entry] = []
        self.files: list[Entry] = []
        self._entries: list[int] = []
        self._names: list[str] = []
        self._key = key

    def read_directory(self, parent: int, fd: int) -> bool:
        # Returns False if it could not be read to its end.
        try:
            with os.scandir(fd) as listing:
                for key, item in enumerate(listing, self._key + len(self._names)):
                    ino, name = item.inode(), item.name
                    if item.is_file(follow_symlinks=False):
                        kind = Kind.FILE
                        self.files.append((ino, key, parent, name))
                    elif item.is_dir(follow_symlinks=False):
                        kind = Kind.DIRECTORY
                        self.directories.append((ino, key, parent, name))
                    else:
                        kind = Kind.SYMLINK if item.is_symlink() else Kind.OTHER
                    self._entries += (key, parent, ino, kind)
                    self._names.append(name)
        except OSError as error:
            return state_of(error) == State.VANISHED
        return True

    def add(self, key: int, state: int, status: os.stat_result, attributes: int = 0) -> None:
        self.status += (
            key, state, status.st_ino, status.st_nlink,
            status.st_size, status.st_blocks, attributes,
        )  # fmt: skip

    def skip(self, key: int, state: int) -> None:
        self.status += (key, state, 0, 0, 0, 0, 0)

    def frames(self) -> bytes:
        return (
            frame(Tag.ENTRIES, pack(self._entries))
            + frame(Tag.NAMES, os.fsencode("\0".join([*self._names, ""])))
            + frame(Tag.STATUS, pack(self.status))
            + frame(Tag.EXTENTS, pack(self.extents))
        )


class Visitor:
    """Visits entries whose ancestors are in `directories`, by key, except `mounts` ("./a/b")."""

    def __init__(
        self, mapper: Mapper, directories: Mapping[int, Entry], mounts: set[str], most_files: int
    ) -> None:
        self._mapper = mapper
        self._directories = directories
        self._mounts = mounts
        self._mount_names = {os.path.basename(path) for path in mounts}
        self._most_files = most_files
        self._device = os.fstat(mapper.root).st_dev
        self._current, self._current_fd = 0, os.dup(mapper.root)

    def list_directories(self, batch: list[Entry], first_key: int) -> Visit:
        """Read their inodes, their blocks in disk order and, unless too many, map their files."""
        rows = _Rows(first_key)
        opened = sorted(self._open_directories(batch, rows))
        fds = {}
        for _, key, fd, state, status in opened:
            whole = rows.read_directory(key, fd)
            rows.add(key, state if whole else State.UNREADABLE, status, self._mapper.attributes(fd))
            fds[key] = fd
        now, later = ([], rows.files) if len(rows.files) > self._most_files else (rows.files, [])
        files = self._without_mounts(sorted(now), rows)
        self._map([(key, name, fds[parent]) for _, key, parent, name in files], rows)
        for fd in fds.values():
            os.close(fd)
        return rows.frames(), len(now), rows.directories, later

    def map_files(self, batch: list[Entry]) -> Visit:
        """Read the inodes and extents of files that were left for later."""
        rows = _Rows()
        self._map(self._with_parents(batch, rows), rows)
        return rows.frames(), 0, [], []

    def _open_directories(
        self, batch: list[Entry], rows: _Rows
    ) -> Iterator[tuple[int, int, int, int, os.stat_result]]:
        # Yields the offset of the first block, the key, a descriptor, the State and the status.
        for key, name, parent in self._with_parents(batch, rows):
            try:
                fd = open_for_listing(parent, name)
            except OSError as error:
                self._add_unopened(key, name, parent, error, rows)
                continue
            status = os.fstat(fd)
            if status.st_dev != self._device:
                os.close(fd)
                rows.skip(key, State.OTHER_DEVICE)
                continue
            try:
                extents, state = self._mapper.directory_extents(fd, status), State.MAPPED
            except OSError:
                extents, state = (), State.UNMAPPED
            for extent in extents:
                rows.extents.append(key)
                rows.extents += extent
            yield extents[0][1] if extents else 0, key, fd, state, status

    def _map(self, files: Iterable[tuple[int, str, int]], rows: _Rows) -> None:
        device, extents_of, extents = self._device, self._mapper.file_extents, rows.extents
        for key, name, parent in files:
            try:
                fd = os.open(name, FILE, dir_fd=parent)
            except OSError as error:
                self._add_unopened(key, name, parent, error, rows)
                continue
            status = os.fstat(fd)
            state = State.MAPPED
            try:
                if status.st_dev != device:
                    state = State.MOUNT
                elif status.st_size or status.st_blocks:
                    for extent in extents_of(fd, status):
                        extents.append(key)
                        extents += extent
            except OSError:
                state = State.UNMAPPED
            os.close(fd)
            rows.add(key, state, status)

    def _add_unopened(self, key: int, name: str, parent: int, error: OSError, rows: _Rows) -> None:
        state = state_of(error)
        try:
            status = os.stat(name, dir_fd=parent, follow_symlinks=False)
        except OSError:
            rows.skip(key, state)
        else:
            rows.add(key, state if status.st_dev == self._device else State.OTHER_DEVICE, status)

    def _without_mounts(self, entries: list[Entry], rows: _Rows) -> list[Entry]:
        suspects = [entry for entry in entries if entry[3] in self._mount_names]
        mounts = {entry for entry in suspects if self._path(entry) in self._mounts}
        for entry in mounts:
            rows.skip(entry[1], State.MOUNT)
        return [entry for entry in entries if entry not in mounts] if mounts else entries

    def _with_parents(self, entries: list[Entry], rows: _Rows) -> Iterator[tuple[int, str, int]]:
        # Yields the key and name of each entry that can be reached, and its open directory.
        for _, key, parent, name in self._without_mounts(entries, rows):
            if parent != self._current:
                try:
                    self._enter(self._directories[parent])
                except OSError as error:
                    rows.skip(key, state_of(error))
                    continue
            yield key, name, self._current_fd

    def _enter(self, directory: Entry) -> None:
        ino, key, parent, name = directory
        # One step down needs no path, which keeps a very deep tree from taking quadratic time.
        if parent == self._current:
            fd = open_directory(self._current_fd, name, (self._device, ino))
        else:
            fd = open_directory(self._mapper.root, self._path(directory), (self._device, ino))
        os.close(self._current_fd)
        self._current, self._current_fd = key, fd

    def _path(self, entry: Entry) -> str:
        names = [entry[3]]
        while entry[1]:
            entry = self._directories[entry[2]]
            names.append(entry[3])
        return "/".join(reversed(names))
