# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The walk that turns a file system's directories into the tables "files" and "extents"."""

import collections
import stat
from collections.abc import Iterator

from seekscope.base.errors import SeekscopeError
from seekscope.base.limits import MAX_DEPTH
from seekscope.capture.schema import SCHEMAS, FileFlag, Table, frame
from seekscope.capture.writer import CaptureWriter
from seekscope.sources.ufs.image import DamageError, Image
from seekscope.sources.ufs.inodes import ROOT_INO, Extent, InodeReader, UfsInode
from seekscope.sources.ufs.superblock import Superblock

_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "dir", stat.S_IFLNK: "symlink"}
_BATCH_ROWS = 1 << 15

_Entries = Iterator[tuple[bytes, int]]


def write_files(image: Image, fs: Superblock, writer: CaptureWriter) -> dict[str, int]:
    """Write both tables, depth first in readdir order. Return what was skipped, by reason."""
    walk = _Walk(image, fs, writer)
    walk.run()
    return dict(walk.skipped)


class _Walk:
    def __init__(self, image: Image, fs: Superblock, writer: CaptureWriter) -> None:
        self.skipped: collections.Counter[str] = collections.Counter()
        self._fs = fs
        self._reader = InodeReader(image, fs)
        self._writer = writer
        self._rows: dict[Table, list[tuple[object, ...]]] = {"files": [], "extents": []}
        self._count = 0
        self._seen: set[int] = set()  # Directories, and files with several names.
        self._stack: list[tuple[int, _Entries]] = []  # Each open directory's id and entries.

    def run(self) -> None:
        root = self._reader.inode(ROOT_INO)
        if not stat.S_ISDIR(root.mode):
            raise DamageError("its root is not a directory")
        self._add(None, b".", root)
        while self._stack:
            parent, entries = self._stack[-1]
            if entry := next(entries, None):
                self._visit(parent, *entry)
            else:
                self._stack.pop()
        self._flush()

    def _visit(self, parent: int, name: bytes, ino: int) -> None:
        inode = self._reader.inode(ino)
        if inode.mode and not (stat.S_ISDIR(inode.mode) and ino in self._seen):
            self._add(parent, name, inode)
        elif self._fs.clean:
            fault = "is a directory with two names" if inode.mode else "has a name but is free"
            raise DamageError(f"inode {ino} {fault}")
        else:  # A removal or a rename that has only partly reached the disk.
            self.skipped["entries that were being changed"] += 1

    def _add(self, parent: int | None, name: bytes, inode: UfsInode) -> None:
        kind = _KINDS.get(stat.S_IFMT(inode.mode), "other")
        flags, extents = self._contents(inode, kind)
        file, depth = self._count, len(self._stack)
        if depth > MAX_DEPTH:
            raise SeekscopeError(f"the tree is more than {MAX_DEPTH:,} levels deep")
        self._count += 1
        # Rows hold the first columns of their table, in the order of SCHEMAS.
        self._rows["files"].append((
            parent, name, kind, depth, inode.ino, inode.links, inode.size, inode.offset,
            inode.ino // self._fs.ipg, flags,
        ))  # fmt: skip
        role = "dir" if kind == "dir" else "data"
        self._rows["extents"] += [
            (file, "indirect" if indirect else role, logical, offset, length, 0)
            for indirect, logical, offset, length in extents
        ]
        if kind == "dir" or inode.links > 1:
            self._seen.add(inode.ino)
        if kind == "dir":
            self._stack.append((file, self._reader.entries(inode, extents)))
        if max(map(len, self._rows.values())) >= _BATCH_ROWS:
            self._flush()

    def _contents(self, inode: UfsInode, kind: str) -> tuple[int, list[Extent]]:
        """Return the FileFlag bits and the extents of `inode`."""
        if inode.ino in self._seen:
            return FileFlag.LINK.value, []
        if self._reader.is_inline(inode):
            return FileFlag.INLINE.value, []
        if kind == "other":  # A device keeps its number where the pointers would be.
            return 0, []
        extents = self._reader.extents(inode)
        stored = sum(extent.length for extent in extents if not extent.indirect)
        return FileFlag.SPARSE.value if stored < inode.size else 0, extents

    def _flush(self) -> None:
        for table, rows in self._rows.items():
            columns = dict(zip(SCHEMAS[table], zip(*rows, strict=True), strict=False))
            if columns:
                self._writer.add(table, frame(table, columns))
            rows.clear()
