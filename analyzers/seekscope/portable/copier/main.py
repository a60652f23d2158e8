# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Linux's copier: check, copy under a private name, check again, and rename."""

from __future__ import annotations

import contextlib
import itertools
import os
import signal
import stat
import time
from array import array
from collections.abc import Iterator

from ..descriptors import closing
from ..inode_flags import InodeFlag
from ..scanner.linux import LinuxMapper
from ..writers import open_for_writing
from . import inode
from .inode import LOCKS, NotKeptError, flags_of, libc, replace_flags
from .places import enter_own_mount_namespace, nearest_parent, path_of, read_only_view
from .walk import READ, CopyError, Entry, reopen, step, walk

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_ACLS = {"system.posix_acl_access", "system.posix_acl_default"}
_UNCOPYABLE = int(InodeFlag.ENCRYPTED | InodeFlag.VERITY)
_LETTERS = {"i": InodeFlag.IMMUTABLE, "a": InodeFlag.APPEND}
_PROJECT_INHERIT = 0x200
_INODE_BYTES = 512
_MARGIN, _SPARE_BYTES, _SPARE_INODES = 1.05, 1 << 20, 16
_STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def main(tree: bytes, destination: bytes) -> None:
    """Copy `tree` to `destination`, and write records to stdout."""
    # Signals wait for `_progress`, so that none can cut a step or the clean-up short.
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    os.umask(0o022)
    try:
        _Copy(os.fsdecode(tree), os.fsdecode(destination)).run()
    except CopyError as error:
        _say(*error.args)
    except NotKeptError as error:
        _say("not-kept", os.fsdecode(tree), error)
    except OSError as error:
        _say("failed", os.fsdecode(tree), error.strerror)


def _say(kind: str, path: str = "", detail: object = "") -> None:
    record = os.fsencode(f"{kind}\0{path}\0{detail}\0")
    while record:
        record = record[os.write(1, record) :]


class _Copy:
    def __init__(self, tree: str, destination: str) -> None:
        enter_own_mount_namespace()
        try:
            self.top = os.open(tree, os.O_DIRECTORY)
        except OSError as error:
            raise CopyError("no-tree", tree, error.strerror) from None
        self.tree = path_of(self.top)
        self.parent, self.missing = nearest_parent(destination)
        self.destination = os.path.join(path_of(self.parent), *self.missing)
        if self.destination.startswith(self.tree.rstrip("/") + "/"):
            raise CopyError("inside", self.destination)
        if flags_of(self.parent) & InodeFlag.APPEND:
            raise CopyError("append-only", path_of(self.parent))
        self.source = read_only_view(self.top, self.tree)
        self.mapper = LinuxMapper(self.source)
        self.mounts = self.mapper.mount_points()
        self.fingerprints = array("q")  # Of each entry, in the order of the walk.
        self.links_not_seen: dict[int, int] = {}  # By inode with hard links: those not in the tree.
        self.first_names: dict[int, Entry] = {}
        self.locked: list[tuple[Entry, int]] = []
        self.directories = self.done = self.total = 0
        self.next_progress = 0.0

    def run(self) -> None:
        self._check()
        name = f"seekscope-partial-{os.urandom(4).hex()}"
        path = os.path.join(path_of(self.parent), name)
        try:
            os.mkdir(name, 0o700, dir_fd=self.parent)
        except OSError as error:
            raise CopyError("no-parent", self.destination, error.strerror) from None
        stage = os.open(name, READ | os.O_DIRECTORY, dir_fd=self.parent)
        if os.fstat(stage).st_uid != 0 or os.listdir(stage):
            raise CopyError("replaced", path)
        try:
            copy = self._build(stage)
            if not os.path.samestat(os.lstat(name, dir_fd=self.parent), os.fstat(stage)):
                raise CopyError("replaced", path)
            # Should the name be taken after this test, rename replaces only an empty directory.
            if os.path.lexists(f"/proc/self/fd/{self.parent}/{self.missing[0]}"):
                raise CopyError("exists", os.path.join(path_of(self.parent), self.missing[0]))
            os.rename(name, self.missing[0], src_dir_fd=self.parent, dst_dir_fd=self.parent)
        except BaseException:
            try:
                _empty(stage)
                os.rmdir(name, dir_fd=self.parent)
            except (OSError, CopyError, NotKeptError):
                _say("left", path)
            raise
        replace_flags(copy, LOCKS, flags_of(self.source) & LOCKS)
        libc("syncfs", copy)
        self._report()

    def _entries(self) -> Iterator[tuple[Entry, int]]:
        """Yield each entry of the tree and its descriptor, but fail at one that has a writer."""
        writers = open_for_writing(self.top)
        for entry, fd, leaving in walk(self.source, self.tree):
            self._progress()
            if pid := writers.get(entry.status.st_ino):
                raise entry.error("writer", _process_name(pid))
            if not leaving:
                yield entry, fd

    def _check(self) -> None:
        """Refuse what cannot be copied or does not fit, and note the state of each entry."""
        parent, volume = os.fstat(self.parent), os.fstatvfs(self.parent)
        device = os.stat(self.tree if self.tree in self.mounts else f"{self.tree}/..").st_dev
        inodes = len(self.missing) - 1
        blocks = inodes
        for entry, fd in self._entries():
            status = entry.status
            if os.path.samestat(status, parent):
                raise CopyError("inside", self.destination)
            if entry.is_directory and status.st_dev != device:
                raise entry.error("subvolume")
            flags = flags_of(fd) if entry.is_directory or stat.S_ISREG(status.st_mode) else 0
            if flags & _UNCOPYABLE:
                raise entry.error("encrypted" if flags & InodeFlag.ENCRYPTED else "verity")
            if flags & LOCKS and entry.parent:
                self.locked.append((entry, flags & LOCKS))
            self.fingerprints.append(_fingerprint(entry))
            self.directories += entry.is_directory
            if status.st_nlink > 1 and not entry.is_directory:
                self.links_not_seen.setdefault(status.st_ino, status.st_nlink)
                self.links_not_seen[status.st_ino] -= 1
                if self.links_not_seen[status.st_ino] < status.st_nlink - 1:
                    continue
            inodes += 1
            blocks += -(-status.st_blocks * 512 // volume.f_frsize)
            self.total += 0 if entry.is_directory else min(status.st_size, status.st_blocks * 512)
        needed = int((blocks * volume.f_frsize + inodes * _INODE_BYTES) * _MARGIN) + _SPARE_BYTES
        if needed > (free := volume.f_bavail * volume.f_frsize):
            raise CopyError("no-space", self.destination, f"{needed} {free}")
        needed = int(inodes * _MARGIN) + _SPARE_INODES
        if volume.f_files and needed > volume.f_favail:  # btrfs has no fixed number.
            raise CopyError("no-inodes", self.destination, f"{needed} {volume.f_favail}")
        flags, _, project, _ = inode.fsxattr_of(self.parent)
        if flags & _PROJECT_INHERIT and project != inode.fsxattr_of(self.source)[2]:
            raise CopyError("project", self.destination)  # The kernel would refuse the rename.

    def _build(self, stage: int) -> int:
        """Make the whole copy in `stage`, which is to be the first missing name, and return it."""
        for name in _ACLS.intersection(inode.attributes_of(stage)):
            os.removexattr(stage, name)
        copy = os.dup(stage)
        for name in self.missing[1:]:
            os.mkdir(name, 0o755, dir_fd=copy)
            copy = step(copy, name)
        self._fill(copy)
        for entry, locks in self.locked:
            with closing(reopen(copy, entry)) as fd:
                replace_flags(fd, LOCKS, locks)
        libc("syncfs", copy)
        # A change of any kind moves the ctime of the entry or of its directory.
        for (entry, _), fingerprint in zip(self._entries(), self.fingerprints):  # noqa: B905 - 3.8.
            if _fingerprint(entry) != fingerprint:
                raise entry.error("changed")
        self._progress(now=True)
        # Until here, only root could enter the copy.
        inode.copy_metadata(self.source, copy, os.fstat(self.source))
        if len(self.missing) > 1:
            os.chmod(stage, 0o755)
        os.fsync(copy)
        return copy

    def _fill(self, copy: int) -> None:
        here = os.dup(copy)
        for entry, source, leaving in walk(self.source, self.tree):
            self._progress()
            try:
                if not entry.is_directory:
                    self._copy_file(entry, source, here, copy)
                elif leaving:
                    inode.copy_flags(source, here, filled=True)
                    if entry.parent:
                        inode.copy_metadata(source, here, entry.status)
                        here = step(here, "..")
                else:
                    if entry.parent:
                        os.mkdir(entry.name, 0o700, dir_fd=here)
                        here = step(here, entry.name)
                    inode.copy_flags(source, here, filled=False)
            except NotKeptError as error:
                raise entry.error("not-kept", error) from None
            except OSError as error:
                raise entry.error("failed", error.strerror) from None

    def _copy_file(self, entry: Entry, source: int, here: int, copy: int) -> None:
        """Make in the directory `here` a copy of, or another link to, anything but a directory."""
        name, status, first = entry.name, entry.status, entry
        if status.st_nlink > 1:
            first = self.first_names.setdefault(status.st_ino, entry)
        if first is not entry and first.parent:
            with closing(reopen(copy, first.parent)) as there:
                os.link(first.name, name, src_dir_fd=there, dst_dir_fd=here, follow_symlinks=False)
        elif stat.S_ISREG(status.st_mode):
            with closing(os.open(name, _CREATE, 0o600, dir_fd=here)) as target:
                inode.copy_flags(source, target, filled=False)
                for written in inode.copy_data(source, target, status, self.mapper):
                    self.done += written
                    self._progress()
                inode.copy_flags(source, target, filled=True)
                inode.copy_metadata(source, target, status)
        else:
            if stat.S_ISLNK(status.st_mode):
                os.symlink(os.readlink("", dir_fd=source), name, dir_fd=here)
            else:
                os.mknod(name, status.st_mode, status.st_rdev, dir_fd=here)
            with closing(os.open(name, READ | os.O_PATH, dir_fd=here)) as target:
                inode.copy_metadata(source, target, status)

    def _progress(self, *, now: bool = False) -> None:
        if now or time.monotonic() >= self.next_progress:
            self.next_progress = time.monotonic() + 0.1
            if signal.sigpending():
                raise CopyError("stopped", self.tree)
            _say("progress", "", f"{self.done >> 10} {self.total >> 10}")

    def _report(self) -> None:
        for point in sorted(self.mounts):
            if point.startswith(f"{self.tree}/"):
                _say("mount", point)
        if linked := [self.first_names[ino] for ino, names in self.links_not_seen.items() if names]:
            _say(*linked[0].error("linked", len(linked)).args)
        flags = flags_of(self.source)
        _say("tree", self.tree, "".join(letter for letter in _LETTERS if flags & _LETTERS[letter]))
        if self.tree not in self.mounts:
            directory, name = os.path.split(self.tree)
            stem = os.path.join(directory, os.fsdecode(os.fsencode(name)[:240]))
            aside = (f"{stem}.old{number or ''}" for number in itertools.count())
            _say("aside", next(itertools.filterfalse(os.path.lexists, aside)))
        files = len(self.fingerprints) - self.directories
        _say("copied", self.destination, f"{files} {self.directories} {self.done}")


def _fingerprint(entry: Entry) -> int:
    status = entry.status
    return hash((entry.name, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def _process_name(pid: int) -> str:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/comm", "rb") as comm:
        return f"{pid} ({os.fsdecode(comm.read().strip())})"
    return str(pid)


def _empty(stage: int) -> None:
    """Remove all that is in `stage`."""
    for entry, fd, leaving in walk(stage, ""):
        if leaving:
            for name in os.listdir(fd):
                is_directory = stat.S_ISDIR(os.lstat(name, dir_fd=fd).st_mode)
                (os.rmdir if is_directory else os.unlink)(name, dir_fd=fd)
        elif entry.is_directory or stat.S_ISREG(entry.status.st_mode):
            replace_flags(fd, LOCKS, 0)
