# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""btrfs: its subvolumes and, for root, its chunks, tree blocks, free space and compressed sizes."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterator, Mapping, Sequence

from . import btrfs_calls
from .btrfs_calls import TOP_INODE, Chunk, search
from .btrfs_nodes import NodeReader, Wanted
from .linux import LinuxMapper
from .wire import BtrfsTree, FiemapFlag, SpaceOwner, Tag, frame, pack, rows_in

_EXTENT_DATA, _FREE_EXTENT, _FREE_BITMAP = 108, 199, 200
_FILE_EXTENT = struct.Struct("<20xBQQ")  # Its type, which is 0 if inline; its offset; its length.
_OWNERS = {"metadata": SpaceOwner.METADATA_CHUNK, "system": SpaceOwner.SYSTEM_CHUNK}
_NO_ADDRESS = FiemapFlag.INLINE | FiemapFlag.UNKNOWN


class BtrfsMapper(LinuxMapper):
    """Maps files with FIEMAP, which gives logical addresses, and the rest from btrfs's trees."""

    has_subvolumes = True

    def __init__(self, root: int) -> None:
        super().__init__(root)
        self._devices = btrfs_calls.device_paths(root)
        self._facts: dict[str, object] = {"subvolume": btrfs_calls.subvolume_of(root)}
        self._subvolumes = {btrfs_calls.subvolume_of(root)}
        self._inodes, self._data = Wanted(bits=6), Wanted(bits=20)
        self._chunks: list[Chunk] = []
        try:
            self._chunks = btrfs_calls.read_chunks(root)
        except OSError as error:
            self._facts["metadata_error"] = error.strerror

    def subvolume(self, fd: int, status: os.stat_result) -> int | None:
        return btrfs_calls.subvolume_of(fd) if status.st_ino == TOP_INODE else None

    def directory_extents(self, fd: int, status: os.stat_result) -> Sequence[Sequence[int]]:
        return ()

    def file_extents(self, fd: int, status: os.stat_result) -> Sequence[Sequence[int]]:
        extents = super().file_extents(fd, status)
        compressed = (
            flags & FiemapFlag.ENCODED and not flags & _NO_ADDRESS for *_, flags in extents
        )
        if not (self._chunks and any(compressed)):
            return extents
        key = (status.st_ino, _EXTENT_DATA)
        items = (
            item.data for item in search(fd, 0, key, key) if len(item.data) >= _FILE_EXTENT.size
        )
        stored = {at: length for kind, at, length in map(_FILE_EXTENT.unpack_from, items) if kind}
        return [
            (logical, offset, stored[offset], flags | FiemapFlag.STORED_LENGTH)
            if flags & FiemapFlag.ENCODED and offset in stored
            else (logical, offset, length, flags)
            for logical, offset, length, flags in extents
        ]

    def observe(self, frames: bytes) -> None:
        if not self._chunks:
            return
        for words in rows_in(frames, Tag.SUBVOLUMES):
            self._subvolumes.update(words[1::2])
        for words in rows_in(frames, Tag.ENTRIES):
            positions = [2 * ino for ino in (TOP_INODE, *words[2::4])]
            self._inodes.add(positions, positions)
        for words in rows_in(frames, Tag.EXTENTS):
            self._data.add(words[2::5], map(int.__add__, words[2::5], words[3::5]))

    def metadata(self) -> Iterator[bytes]:
        if not self._chunks:
            return
        btrfs_calls.commit(self.root)  # The devices have only the trees of the last commit.
        node_bytes, _ = btrfs_calls.block_sizes(self.root)
        reader = NodeReader(self.root, self._chunks, self._devices, node_bytes)
        trees = dict.fromkeys(self._subvolumes, self._inodes)
        trees.update({BtrfsTree.CHECKSUMS: self._data, BtrfsTree.EXTENTS: self._data})
        try:
            for tree, wanted in trees.items():
                words = (word for block in reader.blocks(tree, wanted) for word in (tree, *block))
                yield frame(Tag.NODES, pack(words))
        except OSError as error:
            self._facts["metadata_error"] = f"its devices cannot be read: {error.strerror}"
        self._facts.update(node_bytes=node_bytes, missed_nodes=reader.missed)

    def space(self) -> Iterator[list[int]]:
        if not self._chunks:
            raise OSError("btrfs tells only root")
        free = 0
        for chunk in self._chunks:
            if chunk.holds != "data":
                yield [chunk.offset, chunk.length, _OWNERS[chunk.holds]]
                continue
            extents = list(self._free_extents(chunk))
            free += sum(length for _, length in extents)
            yield [word for extent in extents for word in (*extent, SpaceOwner.FREE)]
        # What no chunk has yet will get the next addresses.
        volume, last = os.fstatvfs(self.root), self._chunks[-1]
        if (unallocated := volume.f_bavail * volume.f_frsize - free) > 0:
            yield [last.offset + last.length, unallocated, SpaceOwner.FREE]

    def _free_extents(self, chunk: Chunk) -> Iterator[tuple[int, int]]:
        last, (_, block) = chunk.offset + chunk.length - 1, btrfs_calls.block_sizes(self.root)
        try:
            items = list(search(self.root, BtrfsTree.FREE_SPACE, (chunk.offset, 0), (last, 255)))
        except FileNotFoundError:
            raise OSError("it has no free-space tree: mount it with space_cache=v2") from None
        for item in items:
            if item.type == _FREE_EXTENT:
                yield item.objectid, item.offset
            elif item.type == _FREE_BITMAP:
                bits = f"{int.from_bytes(item.data, 'little'):b}"[::-1]
                for run in re.finditer("1+", bits):
                    yield item.objectid + run.start() * block, len(run[0]) * block

    def _device(self) -> int:
        return os.stat(min(self._devices.values())).st_rdev if self._devices else super()._device()

    def facts(self) -> Mapping[str, object]:
        numbers = {device: os.stat(path).st_rdev for device, path in self._devices.items()}
        names = {device: f"{os.major(each)}:{os.minor(each)}" for device, each in numbers.items()}
        chunks = [
            (*chunk[:2], *chunk[3:5], [(names.get(device), at) for device, at in chunk.stripes])
            for chunk in self._chunks
        ]
        return {**super().facts(), **self._facts, "chunks": chunks}
