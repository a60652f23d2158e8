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
from collections.abc import Iterator, Sequence
from fcntl import ioctl

from ..inode_flags import ioctl_number, read_flags
from .mapper import Mapper
from .wire import Flag

_ALL = (1 << 64) - 1


_FIEMAP = 0xC020660B
_FIEMAP_HEAD = struct.Struct("=QQIII4x")  # start, length, flags, mapped, room
_FIEMAP_EXTENT = struct.Struct("=QQQ16xI12x")
_FIEMAP_ROOM = 512
_FIEMAP_MAPPED = struct.Struct("=20xI")
_FIEMAP_FIRST = struct.Struct("=20xI8x" + _FIEMAP_EXTENT.format[1:])


_GETFSMAP = 0xC0C0583B
_FSMAP_HEAD = struct.Struct("=IIII48x")  # flags in, flags out, room, entries
_FSMAP = struct.Struct("=IIQQQQ24x")  # device, flags, offset, owner, logical, length
_FSMAP_ROOM = 4096
_FSMAP_SPECIAL_OWNER = 0x10
_FSMAP_LAST = 0x20

_XFS_GEOMETRY = struct.Struct("=8I4Q16x32x")
_XFS_FSGEOMETRY_V4 = ioctl_number("read", "X", 124, _XFS_GEOMETRY.size)
_XFS_GETBMAPX = 0xC0205838
_XFS_BMAP = struct.Struct("=qqqiiii8x")  # logical, offset, length, room, entries, flags in, out
_XFS_BMAP_ROOM = 16
_XFS_DELAYED_NO_HOLES = 0x8 | 0x10
_XFS_BMAP_LAST = 0x4


class SystemMapper(Mapper):
    """The mapper for Linux."""

    def __init__(self, root: int) -> None:
        super().__init__(root)
        self._xfs = _xfs_geometry(root)
        # Nearly every file has one extent, which a request for two proves. Buffers are reused.
        self._short = bytearray(
            _FIEMAP_HEAD.pack(0, _ALL, 0, 0, 2) + bytes(2 * _FIEMAP_EXTENT.size)
        )

    def file_extents(self, fd: int, status: os.stat_result) -> Sequence[Sequence[int]]:
        ioctl(fd, _FIEMAP, self._short)
        reply = _FIEMAP_FIRST.unpack_from(self._short)
        if reply[0] == 1:
            return (reply[1:],)
        return _all_extents(fd) if reply[0] else ()

    def directory_extents(self, fd: int, status: os.stat_result) -> Sequence[Sequence[int]]:
        if not self._xfs:
            return self.file_extents(fd, status)
        return _xfs_extents(fd) if status.st_blocks else ((0, 0, status.st_size, Flag.INLINE),)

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

    def facts(self) -> dict[str, int]:
        facts = dict(self._xfs)
        device = os.fstat(self.root).st_dev
        name = os.path.realpath(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}")
        setting = f"/sys/fs/ext4/{os.path.basename(name)}/inode_readahead_blks"
        with contextlib.suppress(OSError, ValueError), open(setting) as file:
            facts["inode_readahead_blocks"] = int(file.read())
        return facts

    def space(self) -> Iterator[list[int]]:
        # The kernel's 32-bit encoding. An external log or realtime device has another number.
        device = os.fstat(self.root).st_dev & 0xFFFFFFFF
        low = _FSMAP.pack(device, 0, 0, 0, 0, 0)
        high = _FSMAP.pack(device, 0xFFFFFFFF, _ALL, _ALL, _ALL, 0)
        while True:
            head = _FSMAP_HEAD.pack(0, 0, _FSMAP_ROOM, 0) + low + high
            reply = bytearray(head) + bytes(_FSMAP_ROOM * _FSMAP.size)
            ioctl(self.root, _GETFSMAP, reply)
            entries = _FSMAP_HEAD.unpack_from(reply)[3]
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


def _all_extents(fd: int) -> list[Sequence[int]]:
    extents: list[Sequence[int]] = []
    start = 0
    while True:
        reply = bytearray(_FIEMAP_HEAD.size + _FIEMAP_ROOM * _FIEMAP_EXTENT.size)
        _FIEMAP_HEAD.pack_into(reply, 0, start, _ALL - start, 0, 0, _FIEMAP_ROOM)
        ioctl(fd, _FIEMAP, reply)
        (mapped,) = _FIEMAP_MAPPED.unpack_from(reply)
        end = _FIEMAP_HEAD.size + mapped * _FIEMAP_EXTENT.size
        extents += _FIEMAP_EXTENT.iter_unpack(reply[_FIEMAP_HEAD.size : end])
        if mapped < _FIEMAP_ROOM or extents[-1][3] & Flag.LAST:
            return extents
        start = extents[-1][0] + extents[-1][2]


def _xfs_geometry(fd: int) -> dict[str, int]:
    try:
        fields = _XFS_GEOMETRY.unpack(ioctl(fd, _XFS_FSGEOMETRY_V4, bytes(_XFS_GEOMETRY.size)))
    except OSError:
        return {}
    return {
        "group_blocks": fields[2],
        "groups": fields[3],
        "log_blocks": fields[4],
        "inode_bytes": fields[6],
        "log_start": fields[11],
    }


def _xfs_extents(fd: int) -> list[Sequence[int]]:
    # XFS has no FIEMAP for directories. GETBMAPX counts in sectors, and updates its own request.
    reply = bytearray(_XFS_BMAP.size * _XFS_BMAP_ROOM)
    _XFS_BMAP.pack_into(reply, 0, 0, 0, -1, _XFS_BMAP_ROOM, 0, _XFS_DELAYED_NO_HOLES, 0)
    extents: list[Sequence[int]] = []
    while True:
        ioctl(fd, _XFS_GETBMAPX, reply)
        head, *records = _XFS_BMAP.iter_unpack(bytes(reply))
        del records[head[4] :]
        extents += ((r[0] << 9, r[1] << 9, r[2] << 9, 0) for r in records if r[1] >= 0)
        if len(records) < _XFS_BMAP_ROOM - 1 or records[-1][6] & _XFS_BMAP_LAST:
            return extents
