# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""FreeBSD: FIOBMAP2, which maps files and directories on UFS and ext2fs without privilege.

NFS answers it with invented addresses, so the caller must have checked the file system's type.
"""

from __future__ import annotations

import errno
import os
import struct
import subprocess
from collections.abc import Iterator, Sequence
from fcntl import ioctl

from .mapper import Mapper
from .wire import FiemapFlag, SpaceOwner

_FIOBMAP2 = 0xC0106663
# struct fiobmap2_arg. It takes a logical block, and returns its sector and how many contiguous
# blocks follow and precede it.
_REQUEST = struct.Struct("qii")
_HOLE = -1
_SECTOR = 512
_DIRECT_BLOCKS = 12


class FreeBSDMapper(Mapper):
    """Asks for one run of blocks at a time. Indirect blocks are not reported."""

    def __init__(self, root: int) -> None:
        super().__init__(root)
        sizes = os.fstatvfs(root)
        # statvfs calls the file system's block f_bsize, and its fragment f_frsize.
        self._block, self._fragment = sizes.f_bsize, sizes.f_frsize

    def file_extents(self, fd: int, status: os.stat_result) -> Sequence[Sequence[int]]:
        """Return the runs of a file or directory, neighbours merged."""
        extents: list[list[int]] = []
        end = self._allocated_end(status.st_size)
        logical = 0
        while logical < end:
            reply = ioctl(fd, _FIOBMAP2, _REQUEST.pack(logical // self._block, 0, 0))
            sector, following, _ = _REQUEST.unpack(reply)
            if sector == _HOLE:
                logical = self._after_hole(fd, logical, end)
                continue
            length = min((following + 1) * self._block, end - logical)
            _append_merged(extents, logical, sector * _SECTOR, length)
            logical += length
        return extents

    def space(self) -> Iterator[list[int]]:
        """Yield UFS's free fragments, as dumpfs reads them from the device."""
        script = """exec /sbin/dumpfs -f "$(df . | awk 'NR == 2 { print $1 }')" """
        listed = subprocess.run(
            ["sh", "-c", script], capture_output=True, preexec_fn=lambda: os.fchdir(self.root)
        )
        if listed.returncode:
            raise OSError("dumpfs cannot read its device")
        words: list[int] = []
        for line in listed.stdout.split():  # FIRST-LAST, or one number.
            first, last = int(line.partition(b"-")[0]), int(line.rpartition(b"-")[2])
            words += (first * self._fragment, (last - first + 1) * self._fragment, SpaceOwner.FREE)
        yield words

    def _allocated_end(self, size: int) -> int:
        # Only a file that needs no indirect block may end in fragments.
        unit = self._fragment if size <= _DIRECT_BLOCKS * self._block else self._block
        return size + -size % unit

    def _after_hole(self, fd: int, logical: int, end: int) -> int:
        """Return where the next data starts, without asking about each block of the hole."""
        try:
            data = os.lseek(fd, logical, os.SEEK_DATA)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            return end
        return max(data - data % self._block, logical + self._block)


def _append_merged(extents: list[list[int]], logical: int, offset: int, length: int) -> None:
    """Add a run, or extend the last one: the kernel cuts runs at its largest transfer, 1 MiB."""
    if extents:
        last_logical, last_offset, last_length, _ = extents[-1]
        if (logical, offset) == (last_logical + last_length, last_offset + last_length):
            extents[-1][2] += length
            return
    extents.append([logical, offset, length, FiemapFlag.BLOCK_MAPPED])
