# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""btrfs's ioctls, and the parts of its format that they return. Searching a tree needs root.

The scanner runs on hosts that have only Python's standard library, so it cannot use python-btrfs.
"""

from __future__ import annotations

import contextlib
import os
import struct
from collections.abc import Iterator
from fcntl import ioctl
from typing import NamedTuple

from ..inode_flags import ioctl_number
from .wire import BtrfsTree

ANY = (1 << 64) - 1
TOP_INODE = 256  # That of each subvolume's top directory.

_FS_INFO = struct.Struct("=Q24xII984x")  # The highest device ID, a node's bytes, a sector's bytes.
_DEV_INFO = struct.Struct("=Q16xQQ3032x1024s")  # ID, bytes in chunks, all bytes, path.
_INO_LOOKUP = struct.Struct("=QQ4080x")  # Tree, inode.
# Tree; the least and most object ID, offset, transaction and type; items; the buffer's size.
_SEARCH = struct.Struct("=7Q3I36xQ")
_SEARCH_ITEMS = struct.Struct("=64xI")
_SEARCH_HEADER = struct.Struct("=8xQQII")  # Object ID, offset, type, length.
_SEARCH_BYTES = 1 << 18
_CHUNK = struct.Struct("<Q8xQQ12xHH")  # Length, stripe length, flags, stripes, sub-stripes.
_STRIPE = struct.Struct("<QQ16x")  # Device ID, offset.
_CHUNK_ITEM = 228
_DATA, _SYSTEM = 0x1, 0x2
_LAYOUTS = {0x8: "stripe", 0x40: "raid10", 0x80: "btrfs-raid5", 0x100: "btrfs-raid6"}


def _number(command: int, size: int) -> int:
    """Return the kernel's _IOWR."""
    return ioctl_number("read", "\x94", command, size) | ioctl_number(
        "write", "\x94", command, size
    )


class TreeItem(NamedTuple):
    """An item of a tree, with the three parts of its key."""

    objectid: int
    type: int
    offset: int
    data: bytes


class Chunk(NamedTuple):
    """A range of logical addresses, and where it lies."""

    offset: int
    length: int
    holds: str  # "data", "metadata" or "system".
    layout: str  # As capture/arrays.py calls it.
    stripe_bytes: int
    stripes: list[tuple[int, int]]  # A device's ID, and an offset on it.

    def locate(self, logical: int) -> tuple[int, int]:
        """Return the device and the offset of the first copy of a `logical` address."""
        number, within = divmod(logical - self.offset, self.stripe_bytes)
        count = len(self.stripes)
        if self.layout == "mirror":
            stripe, row = 0, number
        elif self.layout in ("stripe", "raid10"):
            row, stripe = divmod(number * (2 if self.layout == "raid10" else 1), count)
        else:
            row, data = divmod(number, count - (1 if self.layout == "btrfs-raid5" else 2))
            stripe = (row + data) % count
        device, start = self.stripes[stripe]
        return device, start + row * self.stripe_bytes + within


def _fs_info(fd: int) -> tuple[int, int, int]:
    reply = bytearray(_FS_INFO.size)
    ioctl(fd, ioctl_number("read", "\x94", 31, _FS_INFO.size), reply)
    return _FS_INFO.unpack(reply)


def is_btrfs(fd: int) -> bool:
    """Return whether an open file lies on btrfs."""
    with contextlib.suppress(OSError):
        return bool(_fs_info(fd))
    return False


def block_sizes(fd: int) -> tuple[int, int]:
    """Return the bytes of a tree's node, and of a block of data."""
    return _fs_info(fd)[1:]


def _devices(fd: int) -> Iterator[tuple[int, int, int, bytes]]:
    for device in range(1, _fs_info(fd)[0] + 1):
        reply = bytearray(_DEV_INFO.pack(device, 0, 0, b""))
        with contextlib.suppress(OSError):  # It has been removed.
            ioctl(fd, _number(30, _DEV_INFO.size), reply)
            yield _DEV_INFO.unpack(reply)


def device_paths(fd: int) -> dict[int, bytes]:
    """Return the path of each device that is present, by its ID."""
    paths = {device: path.partition(b"\0")[0] for device, _, _, path in _devices(fd)}
    return {device: path for device, path in paths.items() if os.path.exists(path)}


def unallocated_share(fd: int) -> float:
    """Return how much of the devices belongs to no chunk, so that metadata can still grow."""
    devices = list(_devices(fd))
    return 1 - sum(used for _, used, _, _ in devices) / sum(size for _, _, size, _ in devices)


def commit(fd: int) -> None:
    """Write out the running transaction, without waiting for any file's data."""
    with contextlib.suppress(OSError):  # It is read-only.
        transaction = ioctl(fd, ioctl_number("read", "\x94", 24, 8), bytes(8))
        ioctl(fd, ioctl_number("write", "\x94", 22, 8), transaction)


def subvolume_of(fd: int) -> int:
    """Return the ID of the subvolume that holds an open file."""
    reply = bytearray(_INO_LOOKUP.pack(0, TOP_INODE))
    ioctl(fd, _number(18, _INO_LOOKUP.size), reply)
    tree: int = _INO_LOOKUP.unpack(reply)[0]
    return tree


def search(fd: int, tree: int, first: tuple[int, int], last: tuple[int, int]) -> Iterator[TreeItem]:
    """Yield the items from the `first` object ID and type to the `last`. Tree 0 is that of `fd`."""
    objectid, kind, offset = *first, 0
    reply = bytearray(_SEARCH.size + _SEARCH_BYTES)
    while offset <= ANY:
        bounds = (objectid, last[0], offset, ANY, 0, ANY, kind, last[1])
        _SEARCH.pack_into(reply, 0, tree, *bounds, 0xFFFFFFFF, _SEARCH_BYTES)
        ioctl(fd, _number(17, _SEARCH.size), reply)
        (count,) = _SEARCH_ITEMS.unpack_from(reply)
        if not count:
            return
        at = _SEARCH.size
        for _ in range(count):
            objectid, offset, kind, length = _SEARCH_HEADER.unpack_from(reply, at)
            at += _SEARCH_HEADER.size + length
            yield TreeItem(objectid, kind, offset, bytes(reply[at - length : at]))
        offset += 1


def read_chunks(fd: int) -> list[Chunk]:
    """Return the chunks, by offset."""
    chunks, key = [], (TOP_INODE, _CHUNK_ITEM)
    for item in search(fd, BtrfsTree.CHUNKS, key, key):
        length, stripe_bytes, flags, count, _ = _CHUNK.unpack_from(item.data)
        stripes = list(_STRIPE.iter_unpack(item.data[_CHUNK.size :]))[:count]
        holds = "data" if flags & _DATA else "system" if flags & _SYSTEM else "metadata"
        layout = next((name for bit, name in _LAYOUTS.items() if flags & bit), "mirror")
        chunks.append(Chunk(item.offset, length, holds, layout, stripe_bytes, stripes))
    return chunks
