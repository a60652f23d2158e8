# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Visiting one batch of directories or files. The loops here set the speed of a warm scan.

Nothing here follows a symlink, blocks on a FIFO or, where the system allows, changes an atime.
"""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Final

from .mapper import Mapper
from .prefetch import fetch_directories, fetch_inodes
from .wire import EntryKind, Tag, VisitState, frame, pack

if TYPE_CHECKING:
    # Plain tuples, because there are millions, and `marshal` takes no others between processes.
    Entry = tuple[int, int, int, str]  # Inode number, key, the parent's key, name.
    # A batch's frames, how many files it mapped besides its own entries, and the directories and
    # files that it found and left to visit.
    Visit = tuple[bytes, int, list[Entry], list[Entry]]

# Indexes into an Entry.
KEY: Final = 1
PARENT: Final = 2
NAME: Final = 3

# O_NONBLOCK, in case a FIFO has taken the file's name since it was listed. It also keeps
# open(2) from waiting for a write lease to be given up, though the lease is still recalled.
_FILE_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_DIRECTORY_FLAGS = _FILE_FLAGS | os.O_DIRECTORY
_NO_ATIME = getattr(os, "O_NOATIME", 0)
_SECTOR = 512
_PATH_CHARACTERS = 255  # At four bytes each, still below FreeBSD's PATH_MAX.
# FreeBSD answers EMLINK where O_NOFOLLOW meets a link.
_GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EMLINK, errno.ESTALE)
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)


class _Rows:
    """The rows that one batch finds. New entries get keys from `first_key` up."""

    def __init__(self, first_key: int = 0) -> None:
        self.status: list[int] = []
        self.extents: list[int] = []
        self.subvolumes: list[int] = []
        self.directories: list[Entry] = []
        self.files: list[Entry] = []
        self._entries: list[int] = []
        self._names: list[str] = []
        self._first_key = first_key

    def read_directory(self, parent: int, fd: int, only: str | None) -> bool:
        """Add the entries of the open directory `fd`, or `only` one. False if it is unreadable."""
        try:
            with os.scandir(fd) as listing:
                wanted = (item for item in listing if item.name == only) if only else listing
                for key, item in enumerate(wanted, self._first_key + len(self._names)):
                    ino, name = item.inode(), item.name
                    if item.is_file(follow_symlinks=False):
                        kind = EntryKind.FILE
                        self.files.append((ino, key, parent, name))
                    elif item.is_dir(follow_symlinks=False):
                        kind = EntryKind.DIRECTORY
                        self.directories.append((ino, key, parent, name))
                    elif item.is_symlink():
                        kind = EntryKind.SYMLINK
                        self._add_symlink(key, item)
                    else:
                        kind = EntryKind.OTHER
                    self._entries += (key, parent, ino, kind)
                    self._names.append(name)
        except OSError as error:
            return _state_of(error) == VisitState.VANISHED
        return True

    def _add_symlink(self, key: int, item: os.DirEntry[str]) -> None:
        """Add the status of a link. A long one has a block, whose place no call tells."""
        with contextlib.suppress(OSError):
            self.add(key, VisitState.MAPPED, item.stat(follow_symlinks=False))

    def add_extents(self, key: int, extents: Iterable[Sequence[int]]) -> None:
        for extent in extents:
            self.extents.append(key)
            self.extents += extent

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
            + frame(Tag.SUBVOLUMES, pack(self.subvolumes))
        )


class Visitor:
    """Visits batches of entries.

    `directories` holds their ancestors by key. Paths in `mounts` ("./a/b") are not entered. A batch
    of directories with more than `max_files` files leaves them all for `map_files`. With
    `only`, the root is taken to hold just the file of that name. With `prefetch`, each step of a
    batch has several reads in flight.
    """

    def __init__(
        self,
        mapper: Mapper,
        directories: Mapping[int, Entry],
        mounts: set[str],
        max_files: int,
        only: str | None,
        prefetch: bool,
    ) -> None:
        self._mapper = mapper
        self._directories = directories
        self._mounts = mounts
        self._mount_names = {os.path.basename(path) for path in mounts}
        self._max_files = max_files
        self._only = only
        self._prefetch = prefetch
        self._device = os.fstat(mapper.root).st_dev
        self._block_bytes = os.fstatvfs(mapper.root).f_frsize
        self._linked: set[tuple[int, int]] = set()  # Mapped inodes that have further names.
        self._current, self._current_fd = 0, os.dup(mapper.root)

    def list_directories(self, batch: list[Entry], first_key: int) -> Visit:
        """Open the directories of `batch`, list them in disk order, and map their files."""
        rows = _Rows(first_key)
        self._fetch_inodes(batch)
        opened = sorted(self._open_directories(batch, rows))
        if self._prefetch:
            fetch_directories([fd for _, _, fd, _, _ in opened])
        fds = {}
        for _, key, fd, state, status in opened:
            if not rows.read_directory(key, fd, self._only):
                state = VisitState.UNREADABLE
            rows.add(key, state, status, self._mapper.attributes(fd))
            fds[key] = fd
        now, later = ([], rows.files) if len(rows.files) > self._max_files else (rows.files, [])
        files = self._without_mounts(sorted(now), rows)
        self._fetch_inodes(files)
        self._map_each([(key, name, fds[parent]) for _, key, parent, name in files], rows)
        for fd in fds.values():
            os.close(fd)
        return rows.frames(), len(now), rows.directories, later

    def map_files(self, batch: list[Entry]) -> Visit:
        """Read the inodes and extents of files that were left for later."""
        rows = _Rows()
        self._fetch_inodes(batch)
        self._map_each(self._with_parents(batch, rows), rows)
        return rows.frames(), 0, [], []

    def _fetch_inodes(self, entries: list[Entry]) -> None:
        if self._prefetch:
            local = self._without_mounts(entries, _Rows())
            fetch_inodes(self._mapper.root, ((each[0], each) for each in local), self._path)

    def _open_directories(
        self, batch: list[Entry], rows: _Rows
    ) -> Iterator[tuple[int, int, int, int, os.stat_result]]:
        """Yield each directory's first block (to sort by), key, descriptor, state and stat."""
        for key, name, parent in self._with_parents(batch, rows):
            try:
                fd = _open_for_listing(parent, name)
            except OSError as error:
                self._add_unopened(key, name, parent, _state_of(error), rows)
                continue
            status = os.fstat(fd)
            if self._is_elsewhere(status):
                os.close(fd)
                rows.skip(key, VisitState.OTHER_DEVICE)
                continue
            if subvolume := self._mapper.subvolume(fd, status):
                rows.subvolumes += (key, subvolume)
            try:
                extents, state = self._mapper.directory_extents(fd, status), VisitState.MAPPED
            except OSError:
                extents, state = (), VisitState.UNMAPPED
            if status.st_blocks * _SECTOR > sum(length for _, _, length, _ in extents):
                rows.add_extents(key, self._mapper.attribute_extents(fd))
            rows.add_extents(key, extents)
            first_block = extents[0][1] if extents else 0
            yield first_block, key, fd, state, status

    def _map_each(self, files: Iterable[tuple[int, str, int]], rows: _Rows) -> None:
        """Add the status and extents of each (key, name, descriptor of its directory)."""
        device, extents_of, extents = self._device, self._mapper.file_extents, rows.extents
        block = self._block_bytes
        for key, name, parent in files:
            try:
                fd = os.open(name, _FILE_FLAGS, dir_fd=parent)
            except BlockingIOError:
                self._add_unopened(key, name, parent, VisitState.LEASED, rows)
                continue
            except OSError as error:
                self._add_unopened(key, name, parent, _state_of(error), rows)
                continue
            status = os.fstat(fd)
            state = VisitState.MAPPED
            try:
                if status.st_dev != device and self._is_elsewhere(status):
                    state = VisitState.MOUNT
                elif status.st_nlink > 1 and (status.st_dev, status.st_ino) in self._linked:
                    pass  # Its extents went out under another name.
                elif status.st_size or status.st_blocks:
                    if status.st_blocks * _SECTOR - status.st_size >= block:  # One to spare.
                        rows.add_extents(key, self._mapper.attribute_extents(fd))
                    for extent in extents_of(fd, status):
                        extents.append(key)
                        extents += extent
                    if status.st_nlink > 1:
                        self._linked.add((status.st_dev, status.st_ino))
            except OSError:
                state = VisitState.UNMAPPED
            os.close(fd)
            rows.add(key, state, status)

    def _add_unopened(self, key: int, name: str, parent: int, state: int, rows: _Rows) -> None:
        try:
            status = os.stat(name, dir_fd=parent, follow_symlinks=False)
        except OSError:
            rows.skip(key, state)
        else:
            rows.add(key, VisitState.OTHER_DEVICE if self._is_elsewhere(status) else state, status)

    def _is_elsewhere(self, status: os.stat_result) -> bool:
        return status.st_dev != self._device and not self._mapper.has_subvolumes

    def _without_mounts(self, entries: list[Entry], rows: _Rows) -> list[Entry]:
        suspects = [entry for entry in entries if entry[NAME] in self._mount_names]
        mounts = {entry for entry in suspects if self._path(entry) in self._mounts}
        for entry in mounts:
            rows.skip(entry[KEY], VisitState.MOUNT)
        return [entry for entry in entries if entry not in mounts] if mounts else entries

    def _with_parents(self, entries: list[Entry], rows: _Rows) -> Iterator[tuple[int, str, int]]:
        """Yield the key, name and open directory of each entry that can be reached."""
        for _, key, parent, name in self._without_mounts(entries, rows):
            if parent != self._current:
                try:
                    self._enter(self._directories[parent])
                except OSError as error:
                    rows.skip(key, _state_of(error))
                    continue
            yield key, name, self._current_fd

    def _enter(self, directory: Entry) -> None:
        ino, key, parent, name = directory
        # One step down needs no path, which keeps a very deep tree from taking quadratic time.
        if parent == self._current:
            fd = self._open_checked(self._current_fd, name, ino)
        else:
            fd = self._open_checked(self._mapper.root, self._path(directory), ino)
        os.close(self._current_fd)
        self._current, self._current_fd = key, fd

    def _open_checked(self, base: int, path: str, ino: int) -> int:
        """Open `path` and check its inode, as a symlink may have replaced a component."""
        fd = _open_long(base, path)
        status = os.fstat(fd)
        # The entry of a subvolume has its ID, and not the number of its inode.
        is_listed = status.st_ino == ino or self._mapper.subvolume(fd, status) == ino
        if self._is_elsewhere(status) or not is_listed:
            os.close(fd)
            raise FileNotFoundError(errno.ENOENT, "replaced")
        return fd

    def _path(self, entry: Entry) -> str:
        names = [entry[NAME]]
        while entry[KEY]:  # The root's is 0.
            entry = self._directories[entry[PARENT]]
            names.append(entry[NAME])
        return "/".join(reversed(names))


def _state_of(error: OSError) -> int:
    """Return the VisitState for `error`, or raise it if descriptors or memory ran out."""
    if error.errno in _EXHAUSTED:
        raise error
    return VisitState.VANISHED if error.errno in _GONE else VisitState.UNREADABLE


def _open_for_listing(parent: int, name: str) -> int:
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
