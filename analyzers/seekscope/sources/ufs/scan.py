# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning a UFS image or device into a capture of its layout."""

import functools
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.capture.manifest import FileSystemInfo, Geometry, Manifest, Segment
from seekscope.capture.notices import Notice, NoticeCode
from seekscope.capture.reader import Capture
from seekscope.capture.writer import CaptureWriter, temporary_capture
from seekscope.filesystems.ufs import UfsFileSystem
from seekscope.sources.ufs.image import DamageError, Image, locate, open_image
from seekscope.sources.ufs.partitions import partitions
from seekscope.sources.ufs.superblock import (
    Superblock,
    check_superblock,
    find_superblock,
    free_space,
    regions,
)
from seekscope.sources.ufs.tree import write_files

# By magic number, the command to suggest. The reader seeks, so it cannot read these as a stream.
_TO_RAW_IMAGE = {
    b"\xfd7zXZ": "xz -dk",
    b"\x28\xb5\x2f\xfd": "zstd -d",
    b"\x1f\x8b": "gzip -dk",
    b"BZh": "bzip2 -dk",
    b"PK\x03\x04": "unzip",
    b"QFI\xfb": "qemu-img convert -O raw",
    b"KDMV": "qemu-img convert -O raw",
    b"conectix": "qemu-img convert -O raw",
}
_NOT_CLEAN = (
    "The file system is mounted or was not cleanly unmounted: recent changes may be absent."
)


def scan_image(path: Path, *, partition: str | None = None) -> Capture:
    """Return the layout of the UFS in `path`, which is only read.

    `partition` ("p2", "s1a") is needed where a disk has several UFS partitions.
    """
    name = printable(path)
    with open_image(path) as disk:
        try:
            image, fs = _choose_partition(disk, name, partition)
            check_superblock(fs, image)
            return temporary_capture(functools.partial(_scan, disk, image, fs, name), name)
        except DamageError as error:
            raise SeekscopeError(
                f"the UFS file system in {name} is damaged: {error}",
                "Copy it again if it was cut short, or run fsck_ffs on a copy.",
            ) from error


def holds_ufs(path: Path) -> bool:
    """Return whether `path` is an image or a device with UFS on it or on one of its partitions."""
    if not (path.is_file() or path.is_block_device() or path.is_char_device()):
        return False
    try:
        with open_image(path) as disk:
            return any(map(find_superblock, [disk, *partitions(disk).values()]))
    except (SeekscopeError, DamageError):
        return False


def _choose_partition(disk: Image, name: str, wanted: str | None) -> tuple[Image, Superblock]:
    found: dict[str, tuple[Image, Superblock]] = {}
    for label, image in partitions(disk).items():
        # A slice and the first partition of its label may start at the same byte.
        is_new = all(image.start != other.start for other, _ in found.values())
        if is_new and (fs := find_superblock(image)):
            found[label] = image, fs
    if wanted is not None and wanted not in found:
        listing = f"It has {', '.join(found)}." if found else "Leave out --partition."
        raise SeekscopeError(f"{name} has no UFS partition {printable(wanted)}", listing)
    if wanted is None and len(found) > 1:
        raise SeekscopeError(
            f"{name} has several UFS partitions: {', '.join(found)}", "Choose with --partition."
        )
    if found:
        return found[wanted or next(iter(found))]
    if fs := find_superblock(disk):
        return disk, fs
    raise SeekscopeError(f"{name} holds no UFS file system", _remedy_for_no_ufs(disk))


def _remedy_for_no_ufs(disk: Image) -> str:
    if command := command_to_unpack(disk.peek(0, 8)):
        return f"It is compressed or is a virtual disk: make a raw image with `{command}`."
    return "Mount any other kind and score its directory; fsck_ffs restores a lost superblock."


def command_to_unpack(start: bytes) -> str | None:
    """Return what makes a raw image of a file that begins with `start`, if it needs that."""
    return next((each for magic, each in _TO_RAW_IMAGE.items() if start.startswith(magic)), None)


def _scan(whole: Image, image: Image, fs: Superblock, name: str, writer: CaptureWriter) -> Manifest:
    free = 0
    for group in range(fs.ncg):
        runs = free_space(image, fs, group)
        free += int(runs["length"].sum())
        writer.add("free", runs)
    writer.add("regions", regions(fs))
    disk, start = locate(whole, name)
    return Manifest(
        source="image",
        path=name,
        filesystem=_filesystem_info(fs, free, start + image.start),
        disks=[disk],
        probes=["layout"],
        skipped=write_files(image, fs, writer),
        notices=[] if fs.clean else [Notice(NoticeCode.UNCLEAN, _NOT_CLEAN)],
        settings={
            key: str(getattr(fs, key)) for key in ("avgfilesize", "avgfpdir", "maxbpg", "minfree")
        },
    )


def _filesystem_info(fs: Superblock, free: int, disk_offset: int) -> FileSystemInfo:
    size = fs.size * fs.fsize
    return FileSystemInfo(
        type=UfsFileSystem.types[0],
        size=size,
        free=free,
        block_bytes=fs.bsize,
        fragment_bytes=fs.fsize,
        geometry=Geometry(
            groups=fs.ncg,
            group_bytes=fs.fpg * fs.fsize,
            inodes_per_group=fs.ipg,
            inode_bytes=fs.inode_bytes,
            inode_chunk_bytes=fs.bsize,
        ),
        segments=[Segment(offset=0, length=size, disk=0, disk_offset=disk_offset)],
        features=fs.features,
    )
