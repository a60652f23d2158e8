# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The scanner's output: frames that each have a tag, a length and a payload.

Scanner and reader always come from the same release, so this is not a stored format. Rows are
little-endian unsigned 64-bit words. ENTRIES rows come level by level, each directory's together and
in readdir order. A key identifies an entry: the root's is 0, and keys rise from row to row.
"""

from __future__ import annotations

import struct
import sys
from array import array
from collections.abc import Iterable, Iterator

FRAME = struct.Struct("<cQ")


class Tag:
    """The kinds of frame."""

    FACTS = b"F"  # JSON: what the file system tells about its geometry.
    ENTRIES = b"E"  # Rows of key, the parent's key, inode number, EntryKind.
    NAMES = b"N"  # The names of the entries, each ended by NUL.
    STATUS = b"S"  # Rows of key, VisitState, inode number, links, size, sectors, InodeFlag.
    EXTENTS = b"X"  # Rows of key, logical, offset, length, FiemapFlag.
    SPACE = b"M"  # Rows of offset, length, GETFSMAP's owner.
    SUBVOLUMES = b"V"  # Rows of key, ID: the directories at which a btrfs subvolume begins.
    NODES = (
        b"B"  # Rows of a btrfs tree's ID, a block's level, its first key as a number, its offset.
    )
    TOTAL = b"T"  # JSON: how many files and directories have been found so far.
    ERROR = b"!"  # JSON: a problem and its remedy. Nothing follows.
    END = b"."


WORDS_PER_ROW = {
    Tag.ENTRIES: 4, Tag.STATUS: 7, Tag.EXTENTS: 5, Tag.SPACE: 3, Tag.SUBVOLUMES: 2, Tag.NODES: 4,
}  # fmt: skip


class SpaceOwner:
    """Owners of Tag.SPACE rows. The first is GETFSMAP's, and the others are our own."""

    FREE, METADATA_CHUNK, SYSTEM_CHUNK = 1, 0x100, 0x101


class BtrfsTree:
    """The IDs of the trees that are no subvolume's."""

    ROOTS, EXTENTS, CHUNKS, CHECKSUMS, FREE_SPACE = 1, 2, 3, 7, 10


class EntryKind:
    """What an entry is. The values follow the order of `files.kind`."""

    FILE, DIRECTORY, SYMLINK, OTHER = range(4)


class VisitState:
    """How the visit to a file or directory went."""

    # MAPPED and UNMAPPED: it was opened, and its extents could or could not be read.
    # MOUNT is in the table of mounts. OTHER_DEVICE is not.
    # LEASED: a file that cannot be opened until another program gives up its write lease.
    MAPPED, UNMAPPED, UNREADABLE, VANISHED, MOUNT, OTHER_DEVICE, LEASED = range(7)


class FiemapFlag:
    """Bits of an extent, with the values of FIEMAP."""

    LAST = 0x1
    UNKNOWN = 0x2
    DELAYED = 0x4
    ENCODED = 0x8
    INLINE = 0x200
    UNWRITTEN = 0x800
    BLOCK_MAPPED = 0x1000
    SHARED = 0x2000
    # These are our own.
    OLDER = 1 << 28  # As ExtentFlag's.
    INDIRECT = 1 << 29  # It holds pointers to other blocks.
    STORED_LENGTH = 1 << 30  # Its length is that on the disk, and not that of its contents.
    ATTRIBUTES = 1 << 31  # It holds extended attributes.


def frame(tag: bytes, payload: bytes = b"") -> bytes:
    """Return one frame."""
    return FRAME.pack(tag, len(payload)) + payload


def rows_in(frames: bytes, wanted: bytes) -> Iterator[array[int]]:
    """Yield the words of each of the `frames` that has the `wanted` tag."""
    start = 0
    while start < len(frames):
        tag, length = FRAME.unpack_from(frames, start)
        start += FRAME.size + length
        if tag == wanted:
            yield unpack(frames[start - length : start])


def pack(words: Iterable[int]) -> bytes:
    """Return the payload that holds `words`."""
    return _little_endian(array("Q", words)).tobytes()


def unpack(payload: bytes) -> array[int]:
    """Return the words in `payload`."""
    return _little_endian(array("Q", payload))


def _little_endian(words: array[int]) -> array[int]:
    if sys.byteorder == "big":
        words.byteswap()
    return words
