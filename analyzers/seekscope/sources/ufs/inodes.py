# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Inodes, the blocks that they point to, and the entries of directories."""

import functools
import stat
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seekscope.filesystems.filesystem import DIRECT_BLOCKS
from seekscope.sources.ufs.image import DamageError, Image, round_up
from seekscope.sources.ufs.superblock import Superblock

ROOT_INO = 2

# By UFS version: the layout of di_mode, di_nlink, di_size and the 15 block pointers, and the
# offset of di_flags.
_FORMATS = {1: ("HH4xQ24x15I", 100), 2: ("HH12xQ88x15Q", 88)}
_SF_SNAPSHOT = 0x00200000
_ENTRY_HEAD = 8
_CACHED_BLOCKS = 256


class UfsInode(NamedTuple):
    """The fields of an inode that the layout needs, and its byte `offset` in the file system."""

    ino: int
    offset: int
    mode: int
    links: int
    size: int
    pointers: Sequence[int]
    snapshot: bool


class Extent(NamedTuple):
    """Contiguous bytes. For an indirect block, `logical` is that of the first byte it maps."""

    indirect: bool
    logical: int
    offset: int
    length: int


class InodeReader:
    """Reads each inode's blocks at most once, which bounds the work on a damaged image."""

    def __init__(self, image: Image, fs: Superblock) -> None:
        self._image = image
        self._fs = fs
        layout, flags_offset = _FORMATS[fs.version]
        self._inode = struct.Struct(fs.order + layout)
        self._flags = struct.Struct(f"{fs.order}{flags_offset}xI")
        self._pointer = np.dtype(f"{fs.order}u{4 * fs.version}")
        # Before 4.4BSD an entry had no type, and the name's length took both bytes.
        self._entry = struct.Struct(fs.order + ("IHxB" if fs.maxsymlinklen > 0 else "IHH"))
        self._table_block = functools.lru_cache(_CACHED_BLOCKS)(image.read)
        self._unclaimed = fs.size * fs.fsize
        self._indirect_seen: set[int] = set()

    def inode(self, ino: int) -> UfsInode:
        """Read inode number `ino`."""
        fs = self._fs
        if ino >= fs.ncg * fs.ipg:
            raise DamageError(f"a directory names inode {ino}, which is past the last")
        offset = fs.inode_offset(ino)
        within = ino % fs.ipg * fs.inode_bytes % fs.bsize
        block = self._table_block(offset - within, fs.bsize)
        mode, links, size, *pointers = self._inode.unpack_from(block, within)
        snapshot = bool(self._flags.unpack_from(block, within)[0] & _SF_SNAPSHOT)
        if size > self._largest_file:
            raise DamageError(f"inode {ino} is larger than a file can be")
        return UfsInode(ino, offset, mode, links, size, pointers, snapshot)

    @functools.cached_property
    def _largest_file(self) -> int:
        per_block = self._fs.bsize // self._pointer.itemsize
        return (DIRECT_BLOCKS + per_block + per_block**2 + per_block**3) * self._fs.bsize

    def is_inline(self, inode: UfsInode) -> bool:
        """Return whether `inode` is a short symlink, whose target is stored in its pointers."""
        return stat.S_ISLNK(inode.mode) and inode.size < self._fs.maxsymlinklen

    def extents(self, inode: UfsInode) -> list[Extent]:
        """Return an inode's blocks in the order of a sequential read, neighbours merged."""
        merged: list[Extent] = []
        for extent in self._blocks(inode):
            last = merged[-1] if merged else None
            if last and _continues(last, extent):
                merged[-1] = last._replace(length=last.length + extent.length)
            else:
                merged.append(extent)
        return merged

    def _blocks(self, inode: UfsInode) -> Iterator[Extent]:
        fs = self._fs
        for index, address in enumerate(inode.pointers[:DIRECT_BLOCKS]):
            left = inode.size - index * fs.bsize
            if left <= 0:
                return
            if address >= _lowest_address(inode):
                length = min(fs.bsize, round_up(left, fs.fsize))
                yield Extent(False, index * fs.bsize, self._claim(inode, address, length), length)
        logical = DIRECT_BLOCKS * fs.bsize
        span = fs.bsize
        for address in inode.pointers[DIRECT_BLOCKS:]:
            span *= fs.bsize // self._pointer.itemsize
            yield from self._indirect(inode, address, logical, span)
            logical += span

    def _indirect(self, inode: UfsInode, address: int, logical: int, span: int) -> Iterator[Extent]:
        """Yield the indirect block at `address` and all below it: `span` bytes from `logical`."""
        if logical >= inode.size or address < _lowest_address(inode):
            return
        bsize = self._fs.bsize
        offset = self._claim(inode, address, bsize)
        if offset in self._indirect_seen:
            raise DamageError(f"inode {inode.ino} has an indirect block that is already in use")
        self._indirect_seen.add(offset)
        yield Extent(True, logical, offset, bsize)
        pointers = np.frombuffer(self._image.read(offset, bsize), self._pointer)
        step = span // len(pointers)
        pointers = pointers[: round_up(inode.size - logical, step) // step]
        if step == bsize:
            yield from self._runs(inode, pointers, logical)
            return
        for index in np.flatnonzero(pointers).tolist():
            yield from self._indirect(inode, int(pointers[index]), logical + index * step, step)

    def _runs(
        self, inode: UfsInode, pointers: NDArray[np.uint64], logical: int
    ) -> Iterator[Extent]:
        """Yield the runs of adjacent blocks, found in NumPy: a large file has millions."""
        fs = self._fs
        breaks = np.diff(pointers) != fs.bsize // fs.fsize
        stored = pointers >= _lowest_address(inode)
        starts = np.flatnonzero(np.append(True, breaks | ~stored[:-1]) & stored)
        lasts = np.flatnonzero(np.append(breaks | ~stored[1:], True) & stored)
        for start, last in zip(starts.tolist(), lasts.tolist(), strict=True):
            length = (last - start + 1) * fs.bsize
            offset = self._claim(inode, int(pointers[start]), length)
            yield Extent(False, logical + start * fs.bsize, offset, length)

    def _claim(self, inode: UfsInode, address: int, length: int) -> int:
        """Return the byte offset of `address`, and count `length` against the total size."""
        fs = self._fs
        if address * fs.fsize + length > fs.size * fs.fsize:
            raise DamageError(f"inode {inode.ino} has a block outside the file system")
        self._unclaimed -= length
        if self._unclaimed < 0:
            raise DamageError("its files have more blocks than it holds")
        return address * fs.fsize

    def entries(self, directory: UfsInode, extents: list[Extent]) -> Iterator[tuple[bytes, int]]:
        """Yield the names and inode numbers in a directory, in readdir order, without . and .."""
        data = [extent for extent in extents if not extent.indirect]
        if not 0 < directory.size <= sum(extent.length for extent in data):
            raise DamageError(f"directory inode {directory.ino} lacks some of its blocks")
        for extent in data:
            end = min(extent.length, directory.size - extent.logical)
            for start in range(0, end, self._fs.bsize):
                block = self._image.read(extent.offset + start, min(self._fs.bsize, end - start))
                yield from self._block_entries(directory, block)

    def _block_entries(self, directory: UfsInode, block: bytes) -> Iterator[tuple[bytes, int]]:
        position = 0
        while position + _ENTRY_HEAD <= len(block):
            ino, length, name_bytes = self._entry.unpack_from(block, position)
            start = position + _ENTRY_HEAD
            name = block[start : start + name_bytes] if ino else b"."
            fits = _ENTRY_HEAD + (name_bytes if ino else 0) <= length <= len(block) - position
            if not fits or not name or b"/" in name or b"\0" in name:
                raise DamageError(f"directory inode {directory.ino} has a malformed entry")
            if ino >= ROOT_INO and name not in (b".", b".."):  # Inode 1 marks a whiteout.
                yield name, ino
            position += length


def _lowest_address(inode: UfsInode) -> int:
    """Return the lowest real address: 0 is a hole, and a snapshot uses 1 and 2 as markers."""
    return 3 if inode.snapshot else 1


def _continues(last: Extent, extent: Extent) -> bool:
    return (
        not (last.indirect or extent.indirect)
        and extent.offset == last.offset + last.length
        and extent.logical == last.logical + last.length
    )
