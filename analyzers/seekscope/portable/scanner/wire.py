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
from collections.abc import Iterable

FRAME = struct.Struct("<cQ")


class Tag:
    """The kinds of frame."""

    FACTS = b"F"  # JSON: what the file system tells about its geometry.
    ENTRIES = b"E"  # Rows of key, the parent's key, inode number, EntryKind.
    NAMES = b"N"  # The names of the entries, each ended by NUL.
    STATUS = b"S"  # Rows of key, VisitState, inode number, links, size, sectors, InodeFlag.
    EXTENTS = b"X"  # Rows of key, logical, offset, length, FiemapFlag.
    SPACE = b"M"  # Rows of offset, length, GETFSMAP's owner.
    TOTAL = b"T"  # JSON: how many files and directories have been found so far.
    ERROR = b"!"  # JSON: a problem and its remedy. Nothing follows.
    END = b"."


WORDS_PER_ROW = {Tag.ENTRIES: 4, Tag.STATUS: 7, Tag.EXTENTS: 5, Tag.SPACE: 3}


class EntryKind:
    """What an entry is. The values follow the order of `files.kind`."""

    FILE, DIRECTORY, SYMLINK, OTHER = range(4)


class VisitState:
    """How the visit to a file or directory went."""

    # MAPPED and UNMAPPED: it was opened, and its extents could or could not be read.
    # MOUNT is in the table of mounts. OTHER_DEVICE, such as a btrfs subvolume, is not.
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
    ATTRIBUTES = 1 << 31  # Our own: the extent holds extended attributes.


def frame(tag: bytes, payload: bytes = b"") -> bytes:
    """Return one frame."""
    return FRAME.pack(tag, len(payload)) + payload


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
