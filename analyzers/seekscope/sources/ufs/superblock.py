# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The superblock: `struct fs` of FreeBSD's ufs/ffs/fs.h, whose field names are kept."""

import struct
from dataclasses import dataclass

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
