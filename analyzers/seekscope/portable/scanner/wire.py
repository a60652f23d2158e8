# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the scanner writes: frames of a tag, a length and a payload.

Scanner and reader always come from the same release, so this is not a stored format. Rows are
little-endian unsigned 64-bit words. ENTRIES rows come level by level, each directory's together and
in readdir order. Their keys rise, from the root's 0.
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
    ENTRIES = b"E"  # Rows of key, the parent's key, inode number, Kind.
    NAMES = b"N"  # The names of the entries, each ended by NUL.
    STATUS = b"S"  # Rows of key, State, inode number, links, size, sectors, InodeFlag.
    EXTENTS = b"X"  # Rows of key, logical, offset, length, Flag.
    SPACE = b"M"  # Rows of offset, length, GETFSMAP's owner.
    TOTAL = b"T"  # JSON: how many files and directories have been found so far.
    ERROR = b"!"  # JSON: a problem and its remedy. Nothing follows.
    END = b"."


class Kind:
    """What an entry is. The values follow the order of `files.kind`."""

    FILE, DIRECTORY, SYMLINK, OTHER = range(4)


class State:
    """How the visit to a file or directory went."""

    # MOUNT is a listed mount point. OTHER_DEVICE is not listed, as a btrfs subvolume is not.
    MAPPED, UNMAPPED, UNREADABLE, VANISHED, MOUNT, OTHER_DEVICE = range(6)


class Flag:
    """Bits of an extent, with the values of FIEMAP."""

    LAST = 0x1
    UNKNOWN = 0x2
    DELAYED = 0x4
    ENCODED = 0x8
    INLINE = 0x200
    UNWRITTEN = 0x800
    BLOCK_MAPPED = 0x1000
    SHARED = 0x2000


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
