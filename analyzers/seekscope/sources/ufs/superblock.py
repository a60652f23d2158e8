# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The superblock and the cylinder groups that it describes.

Field names are those of `struct fs` and `struct cg` in FreeBSD's ufs/ffs/fs.h.
"""

import math
import struct
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from seekscope.capture.schema import frame
from seekscope.sources.ufs.image import DamageError, Image

_LOCATIONS = (65536, 8192, 0, 262144)
_BYTES = 1376
_CLEAN, _OLD_FLAGS, _SBLOCKLOC, _MAGIC = 209, 211, 1000, 1372  # Byte offsets.
_FLAGS_UPDATED = 0x80
_VERSIONS = {0x011954: 1, 0x19540119: 2, 0x19012038: 2}  # The last is NetBSD's, with attributes.
_INT32_OFFSETS = {
    "sblkno": 8, "cblkno": 12, "iblkno": 16, "dblkno": 20, "cgoffset": 24, "cgmask": 28,
    "ncg": 44, "bsize": 48, "fsize": 52, "minfree": 60, "maxbpg": 92,
    "cssize": 156, "ipg": 184, "fpg": 188, "avgfilesize": 1196, "avgfpdir": 1200,
    "flags": 1312, "maxsymlinklen": 1320,
}  # fmt: skip
_FEATURES = {0x2: "soft-updates", 0x8: "soft-updates-journal", 0x40: "gjournal", 0x400: "trim"}
_GROUP_MAGIC = 0x090255
# cg_magic, cg_cgx, cg_ndblk and cg_freeoff of `struct cg`.
_GROUP_HEADER = "4xI4xI4xI72xI"


@dataclass(frozen=True)
class Superblock:
    """The fields in use. Addresses and `size` count fragments of `fsize` bytes."""

    version: int
    order: str  # As struct spells it: "<" or ">".
    clean: bool
    size: int
    csaddr: int  # The groups' summaries, of `cssize` bytes.
    cssize: int
    sblkno: int  # In each group: the superblock's copy, the maps, the inodes, the data.
    cblkno: int
    iblkno: int
    dblkno: int
    cgoffset: int
    cgmask: int
    ncg: int
    bsize: int
    fsize: int
    ipg: int
    fpg: int
    minfree: int
    maxbpg: int
    avgfilesize: int
    avgfpdir: int
    flags: int
    maxsymlinklen: int

    @property
    def inode_bytes(self) -> int:
        """The size of an inode on the disk."""
        return 128 * self.version

    @property
    def features(self) -> list[str]:
        """The format and its options, as the manifest names them."""
        return [f"ufs{self.version}", *(n for bit, n in _FEATURES.items() if self.flags & bit)]

    def group_start(self, group: int) -> int:
        """Return the fragment that a group's metadata counts from. Old UFS1 staggers it."""
        stagger = self.cgoffset * (group & ~self.cgmask) if self.version == 1 else 0
        return group * self.fpg + stagger

    def inode_offset(self, ino: int) -> int:
        """Return the byte offset of inode `ino`."""
        group, index = divmod(ino, self.ipg)
        return (self.group_start(group) + self.iblkno) * self.fsize + index * self.inode_bytes


def find_superblock(image: Image) -> Superblock | None:
    """Return the superblock, not yet checked, or None if `image` does not start a UFS."""
    for location in _LOCATIONS:
        raw = image.peek(location, _BYTES)
        for order in "<>":
            version = _VERSIONS.get(struct.unpack_from(order + "I", raw, _MAGIC)[0])
            # What lies at these places may be a backup copy, or a later partition's superblock.
            if version == 1 and location <= 8192:
                return _parse(raw, order, version)
            if version == 2 and struct.unpack_from(order + "q", raw, _SBLOCKLOC)[0] == location:
                return _parse(raw, order, version)
    return None


def _parse(raw: bytes, order: str, version: int) -> Superblock:
    def field(code: str, offset: int) -> int:
        return int(struct.unpack_from(order + code, raw, offset)[0])

    words = {name: field("i", offset) for name, offset in _INT32_OFFSETS.items()}
    if not raw[_OLD_FLAGS] & _FLAGS_UPDATED:  # Old file systems have only this byte of flags.
        words["flags"] = raw[_OLD_FLAGS]
    return Superblock(
        version=version,
        order=order,
        clean=bool(raw[_CLEAN]),
        # UFS2 moved these two to 64-bit fields.
        size=field("i", 36) if version == 1 else field("q", 1080),
        csaddr=field("i", 152) if version == 1 else field("q", 1096),
        **words,
    )


def check_superblock(fs: Superblock, image: Image) -> None:
    """Raise DamageError for values that no newfs writes, so that later code can trust them."""
    if fs.bsize not in (4096, 8192, 16384, 32768, 65536):
        raise DamageError(f"its block size is {fs.bsize}")
    if fs.fsize not in (fs.bsize >> shift for shift in range(4)):
        raise DamageError(f"its fragment size is {fs.fsize}, with blocks of {fs.bsize}")
    if min(fs.ncg, fs.ipg) < 1 or not (fs.ncg - 1) * fs.fpg < fs.size <= fs.ncg * fs.fpg:
        raise DamageError("its cylinder groups do not add up to its size")
    if not 0 <= fs.sblkno < fs.cblkno < fs.iblkno < fs.dblkno <= fs.fpg:
        raise DamageError("the parts of a cylinder group are out of order")
    if fs.ipg * fs.inode_bytes > (fs.dblkno - fs.iblkno) * fs.fsize:
        raise DamageError("its inodes do not fit in their tables")
    if not (0 <= fs.csaddr < fs.size and 0 <= fs.cssize <= (fs.size - fs.csaddr) * fs.fsize):
        raise DamageError("its group summaries lie outside it")
    if fs.size * fs.fsize > image.size:
        raise DamageError(f"only {image.size:,} of its {fs.size * fs.fsize:,} bytes are there")


def free_space(image: Image, fs: Superblock, group: int) -> pl.DataFrame:
    """Return the rows of the table "free" for one group."""
    raw = image.read((fs.group_start(group) + fs.cblkno) * fs.fsize, fs.bsize)
    magic, number, fragments, start = struct.unpack_from(fs.order + _GROUP_HEADER, raw)
    if (magic, number) != (_GROUP_MAGIC, group):
        raise DamageError(f"cylinder group {group} has no valid header")
    if fragments > min(fs.fpg, fs.size - group * fs.fpg, (len(raw) - start) * 8):
        raise DamageError(f"the free-space map of cylinder group {group} does not fit")
    bits = np.unpackbits(np.frombuffer(raw, np.uint8)[start:], count=fragments, bitorder="little")
    edges = _run_edges(bits) * fs.fsize
    offsets = edges[::2] + group * fs.fpg * fs.fsize
    return frame("free", {"offset": offsets, "length": edges[1::2] - edges[::2]})


def _run_edges(bits: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Return the start and end of each run of ones: start, end, start, end and so on."""
    padded = np.pad(bits, 1)
    return np.flatnonzero(padded[1:] != padded[:-1]).astype(np.int64)


def regions(fs: Superblock) -> pl.DataFrame:
    """Return the table "regions"."""
    parts = [
        ("superblock", fs.sblkno, fs.cblkno),
        ("bitmap", fs.cblkno, fs.iblkno),
        ("inodes", fs.iblkno, fs.dblkno),
    ]
    rows = [
        (0, fs.sblkno, "superblock"),  # With the boot blocks before it.
        (fs.csaddr, math.ceil(fs.cssize / fs.fsize), "superblock"),  # The groups' summaries.
    ]
    for group in range(fs.ncg):
        rows += [(fs.group_start(group) + start, end - start, name) for name, start, end in parts]
    table = pl.DataFrame(sorted(rows), ["offset", "length", "label"], orient="row")
    return table.filter(pl.col("length") > 0).with_columns(pl.col("offset", "length") * fs.fsize)
