# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Bounded, read-only access to an image file or a disk device."""

import contextlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.units import SECTOR
from seekscope.capture.manifest import Disk
from seekscope.portable.descriptors import freebsd_disk_size

# FreeBSD's disks are character devices, which refuse reads of part of a sector.
_ALIGNMENT = 4096


class DamageError(Exception):
    """The file system contradicts itself. The text says where."""


@dataclass(frozen=True)
class Image:
    """`size` bytes of an open file, from `start`."""

    descriptor: int
    start: int
    size: int

    def part(self, start: int, size: int) -> "Image":
        """Return `size` bytes of this image from `start`, or fewer if it ends first."""
        return replace(self, start=self.start + start, size=max(min(size, self.size - start), 0))

    def peek(self, offset: int, length: int) -> bytes:
        """Return the bytes at `offset`, or all zeros if they reach past the end."""
        return self.read(offset, length) if offset + length <= self.size else bytes(length)

    def read(self, offset: int, length: int) -> bytes:
        """Return exactly `length` bytes."""
        if offset < 0 or offset + length > self.size:
            raise DamageError(f"it refers to byte {offset:,}, which is outside it")
        lead = (self.start + offset) % _ALIGNMENT
        padded = round_up(lead + length, _ALIGNMENT)
        data = os.pread(self.descriptor, padded, self.start + offset - lead)[lead : lead + length]
        if len(data) < length:
            raise DamageError(f"it ends before byte {offset + length:,}")
        return data


def round_up(size: int, unit: int) -> int:
    """Return the least multiple of `unit` that is at least `size`."""
    return size + -size % unit


@contextlib.contextmanager
def open_image(path: Path) -> Iterator[Image]:
    """Open `path` for reading. An OSError, here or in the block, becomes a SeekscopeError."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # A FIFO would block.
        try:
            yield Image(descriptor, 0, _size(descriptor, path))
        finally:
            os.close(descriptor)
    except OSError as error:
        remedy = "Use an account that may read it." if isinstance(error, PermissionError) else ""
        raise SeekscopeError(f"cannot read {printable(path)}: {error.strerror}", remedy) from error


def _size(descriptor: int, path: Path) -> int:
    mode = os.fstat(descriptor).st_mode
    if stat.S_ISREG(mode) or stat.S_ISBLK(mode):
        return os.lseek(descriptor, 0, os.SEEK_END)
    if stat.S_ISCHR(mode) and os.uname().sysname == "FreeBSD":
        with contextlib.suppress(OSError):
            return freebsd_disk_size(descriptor)
    raise SeekscopeError(f"{printable(path)} is neither an image file nor a disk")


def locate(image: Image, name: str) -> tuple[Disk, int]:
    """Return the whole disk that holds `image`, and the byte at which `image` starts on it."""
    status = os.fstat(image.descriptor)
    if stat.S_ISREG(status.st_mode):
        return Disk(name=name, size=image.size, medium="virtual"), 0
    node = Path(f"/sys/dev/block/{os.major(status.st_rdev)}:{os.minor(status.st_rdev)}").resolve()
    try:
        start = 0
        if (node / "partition").exists():
            start, node = int((node / "start").read_text()) * SECTOR, node.parent
        disk = Disk(name=node.name, size=int((node / "size").read_text()) * SECTOR)
        if "virtual" in node.parts or "virtio" in str(node):
            disk.medium = "virtual"
        else:
            disk.medium = "rotating" if int((node / "queue/rotational").read_text()) else "flash"
    except OSError:  # Only Linux has sysfs.
        return Disk(name=name, size=image.size), 0
    return disk, start
