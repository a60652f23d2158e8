# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Linux: FIEMAP for extents, GETFSMAP for space, and XFS's own calls for what those leave out.

None needs privilege, and none flushes or reads a file's contents.
"""

from __future__ import annotations

import contextlib
import os
import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from fcntl import ioctl

from ..inode_flags import ioctl_number, read_flags, read_fsxattr
from .mapper import Mapper
from .wire import FiemapFlag

_MAX = (1 << 64) - 1
_SECTOR = 512

_FIEMAP = 0xC020660B
_FIEMAP_HEAD = struct.Struct("=QQIII4x")  # start, length, flags, mapped, room
_FIEMAP_EXTENT = struct.Struct("=QQQ16xI12x")  # logical, offset, length, flags
_FIEMAP_ROOM = 512
FIEMAP_SYNC, _FIEMAP_XATTR = 0x1, 0x2
_FIEMAP_MAPPED = struct.Struct("=20xI")
_FIEMAP_FIRST = struct.Struct("=20xI8x" + _FIEMAP_EXTENT.format[1:])  # mapped, first extent

_GETFSMAP = 0xC0C0583B
_FSMAP_HEAD = struct.Struct("=IIII48x")  # flags in, flags out, room, entries
_FSMAP = struct.Struct("=IIQQQQ24x")  # device, flags, offset, owner, logical, length
_FSMAP_ROOM = 4096
_FSMAP_SPECIAL_OWNER = 0x10
_FSMAP_LAST = 0x20

# struct xfs_fsop_geom_v4: agblocks, agcount, logblocks, inodesize, rtblocks, logstart and flags.
_XFS_GEOMETRY = struct.Struct("=8x3I4xI4x8xQ8xQ28xI16x")
_XFS_FACTS = (
    "group_blocks",
    "groups",
    "log_blocks",
    "inode_bytes",
    "realtime_blocks",
    "log_start",
    "flags",
)
_XFS_REFLINK = 1 << 20
_XFS_REALTIME_FILE = 0x1
_XFS_FSGEOMETRY_V4 = ioctl_number("read", "X", 124, _XFS_GEOMETRY.size)
_XFS_GETBMAPX = 0xC0205838
_XFS_BMAP = struct.Struct("=qqqiiii8x")  # logical, offset, length, room, entries, flags in, out
_XFS_BMAP_ROOM = 16
_XFS_DELAYED_NO_HOLES = 0x8 | 0x10
_XFS_BMAP_LAST = 0x4


class LinuxMapper(Mapper):
    """Maps files with FIEMAP, and XFS's directories with GETBMAPX."""

    def __init__(self, root: int) -> None:
        super().__init__(root)
        self._xfs = _xfs_geometry(root)
        self._has_realtime = bool(self._xfs.pop("realtime_blocks", 0))
        # Nearly every file has one extent. Asking for two shows that there is no second.
        self._request = bytearray(
            _FIEMAP_HEAD.pack(0, _MAX, 0, 0, 2) + bytes(2 * _FIEMAP_EXTENT.size)
        )

    def file_extents(self, fd: int, status: os.stat_result) -> Sequence[Sequence[int]]:
        if self._has_realtime and read_fsxattr(fd)[0] & _XFS_REALTIME_FILE:
            raise OSError("it lies on the realtime device, which has addresses of its own")
        ioctl(fd, _FIEMAP, self._request)
        reply = _FIEMAP_FIRST.unpack_from(self._request)
        count = reply[0]
        if count == 1:
            return (reply[1:],)
        return all_extents(fd) if count else ()

    def directory_extents(self, fd: int, status: os.stat_result) -> Sequence[Sequence[int]]:
        if not self._xfs:
            return self.file_extents(fd, status)
        return (
            _xfs_extents(fd) if status.st_blocks else ((0, 0, status.st_size, FiemapFlag.INLINE),)
        )

    def attribute_extents(self, fd: int) -> Sequence[Sequence[int]]:
        # If some attributes lie in the inode, ext4 reports only those, and hides its block.
        try:
            extents = all_extents(fd, _FIEMAP_XATTR)
        except OSError:
            return ()
        return [
            (*place, FiemapFlag.ATTRIBUTES)
            for *place, flags in extents
            if not flags & (FiemapFlag.INLINE | FiemapFlag.UNKNOWN)
        ]

    def attributes(self, fd: int) -> int:
        try:
            return read_flags(fd)
        except OSError:
            return 0

    def mount_points(self) -> set[str]:
        try:
            with open("/proc/self/mountinfo", "rb") as table:
                escaped = [line.split(b" ")[4] for line in table]
        except OSError:
            return set()
        octal = re.compile(rb"\\([0-7]{3})")
        return {os.fsdecode(octal.sub(lambda m: bytes([int(m[1], 8)]), path)) for path in escaped}

    def _device(self) -> int:
        return os.fstat(self.root).st_dev

    def facts(self) -> Mapping[str, object]:
        facts: dict[str, object] = dict(self._xfs)
        if self._xfs and not self._xfs["flags"] & _XFS_REFLINK:
            facts["features"] = ["no_reflink"]
        device = self._device()
        name = os.path.realpath(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}")
        disk = os.path.dirname(name) if os.path.exists(f"{name}/partition") else name
        settings = {
            "inode_readahead_blocks": f"/sys/fs/ext4/{os.path.basename(name)}/inode_readahead_blks",
            "read_ahead_kib": f"{disk}/queue/read_ahead_kb",
        }
        for fact, setting in settings.items():
            with contextlib.suppress(OSError, ValueError), open(setting) as file:
                facts[fact] = int(file.read())
        # The table of mounts leaves out a mode that is the superblock's default.
        options = f"/proc/fs/ext4/{os.path.basename(name)}/options"
        with contextlib.suppress(OSError), open(options) as file:
            facts["options"] = list({"data=journal", "data=writeback"} & {*file.read().split()})
        return facts

    def space(self) -> Iterator[list[int]]:
        # The kernel's 32-bit encoding. An external log or realtime device has another number.
        device = os.fstat(self.root).st_dev & 0xFFFFFFFF
        low = _FSMAP.pack(device, 0, 0, 0, 0, 0)
        high = _FSMAP.pack(device, 0xFFFFFFFF, _MAX, _MAX, _MAX, 0)
        while True:
            head = _FSMAP_HEAD.pack(0, 0, _FSMAP_ROOM, 0) + low + high
            reply = bytearray(head) + bytes(_FSMAP_ROOM * _FSMAP.size)
            ioctl(self.root, _GETFSMAP, reply)
            *_, entries = _FSMAP_HEAD.unpack_from(reply)
            if not entries:
                return
            records = bytes(reply[len(head) : len(head) + entries * _FSMAP.size])
            words: list[int] = []
            for _, flags, offset, owner, _, length in _FSMAP.iter_unpack(records):
                if flags & _FSMAP_SPECIAL_OWNER:
                    words += (offset, length, owner)
            yield words
            if flags & _FSMAP_LAST:
                return
            low = records[-_FSMAP.size :]


def all_extents(
    fd: int, request_flags: int = 0, start: int = 0, end: int = _MAX
) -> list[Sequence[int]]:
    """Return (logical, offset, length, FiemapFlag) of the extents that touch `start` to `end`."""
    extents: list[Sequence[int]] = []
    while True:
        reply = bytearray(_FIEMAP_HEAD.size + _FIEMAP_ROOM * _FIEMAP_EXTENT.size)
        _FIEMAP_HEAD.pack_into(reply, 0, start, end - start, request_flags, 0, _FIEMAP_ROOM)
        ioctl(fd, _FIEMAP, reply)
        (mapped,) = _FIEMAP_MAPPED.unpack_from(reply)
        records = reply[_FIEMAP_HEAD.size :][: mapped * _FIEMAP_EXTENT.size]
        extents += _FIEMAP_EXTENT.iter_unpack(records)
        if mapped < _FIEMAP_ROOM:
            return extents
        logical, _, length, flags = extents[-1]
        start = logical + length
        if flags & FiemapFlag.LAST or start >= end:
            return extents


def _xfs_geometry(fd: int) -> dict[str, int]:
    """Return the geometry of the XFS that holds `fd`, or {} on any other file system."""
    try:
        fields = _XFS_GEOMETRY.unpack(ioctl(fd, _XFS_FSGEOMETRY_V4, bytes(_XFS_GEOMETRY.size)))
    except OSError:
        return {}
    return dict(zip(_XFS_FACTS, fields))  # noqa: B905 - Python 3.8 has no `strict`.


def _xfs_extents(fd: int) -> list[Sequence[int]]:
    """Return the extents of a directory on XFS, which has no FIEMAP for directories."""
    # The first record is the request, which the kernel advances for the next call.
    reply = bytearray(_XFS_BMAP.size * _XFS_BMAP_ROOM)
    _XFS_BMAP.pack_into(reply, 0, 0, 0, -1, _XFS_BMAP_ROOM, 0, _XFS_DELAYED_NO_HOLES, 0)
    extents: list[Sequence[int]] = []
    while True:
        ioctl(fd, _XFS_GETBMAPX, reply)
        (*_, entries, _, _), *records = _XFS_BMAP.iter_unpack(bytes(reply))
        extents += (
            (logical * _SECTOR, offset * _SECTOR, length * _SECTOR, 0)
            for logical, offset, length, *_ in records[:entries]
            if offset >= 0  # Not a hole, and not delayed.
        )
        *_, last_flags = records[-1]
        if entries < len(records) or last_flags & _XFS_BMAP_LAST:
            return extents
