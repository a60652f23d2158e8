# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Partition tables: GPT, MBR with its extended partitions, and BSD labels inside or alone.

Partitions have the suffixes of FreeBSD's device names: p2, s1, s1a. Their declared types are
ignored, as the caller looks for a superblock in each.
"""

import struct
from collections.abc import Iterator

from seekscope.base.units import SECTOR
from seekscope.sources.ufs.image import Image

_MAX_GPT_ENTRIES = 4096
_MAX_LOGICAL_SLICES = 256
_EXTENDED_TYPES = (0x05, 0x0F, 0x85)
_LABEL_MAGIC = 0x82564557
_MAX_LABEL_ENTRIES = 22
_LABEL_RAW = 2  # Partition "c", which covers all that the label divides.

_Named = Iterator[tuple[str, Image]]


def partitions(disk: Image) -> dict[str, Image]:
    """Return the partitions of `disk` by name, each before whatever contains it."""
    found = dict(_gpt(disk))
    if found:
        return found
    for name, piece in _mbr(disk):
        found |= {name + letter: part for letter, part in _label(piece)}
        found[name] = piece
    return found | dict(_label(disk))


def _gpt(disk: Image) -> _Named:
    for sector in (SECTOR, 4096):
        header = disk.peek(sector, 92)
        table, count, stride = struct.unpack_from("<QII", header, 72)
        if not header.startswith(b"EFI PART"):
            continue
        for index in range(min(count, _MAX_GPT_ENTRIES)):
            entry = disk.peek(table * sector + index * stride, 48)
            kind, first, last = struct.unpack("<16s16xQQ", entry)
            if any(kind):
                yield f"p{index + 1}", disk.part(first * sector, (last - first + 1) * sector)


def _slots(disk: Image, offset: int) -> list[tuple[int, int, int]]:
    # The type, start and size of the four slots of a boot record; the last two in bytes.
    record = disk.peek(offset, SECTOR)
    if not record.endswith(b"\x55\xaa"):
        return []
    slots = struct.iter_unpack("<4xB3xII", record[446:510])
    return [(kind, start * SECTOR, size * SECTOR) for kind, start, size in slots]


def _mbr(disk: Image) -> _Named:
    for number, (kind, start, size) in enumerate(_slots(disk, 0), 1):
        if kind in _EXTENDED_TYPES:
            yield from _logical_slices(disk.part(start, size))
        elif kind:
            yield f"s{number}", disk.part(start, size)


def _logical_slices(extended: Image) -> _Named:
    offset = 0
    for number in range(5, 5 + _MAX_LOGICAL_SLICES):
        slots = _slots(extended, offset)
        if not slots:
            return
        (kind, start, size), (_, following, _) = slots[:2]
        if kind:
            yield f"s{number}", extended.part(offset + start, size)
        if not following:
            return
        offset = following


def _label(piece: Image) -> _Named:
    label = piece.peek(SECTOR, SECTOR)
    for order in "<>":
        magic, count = struct.unpack_from(order + "I134xH", label)
        if magic != _LABEL_MAGIC:
            continue
        entries = list(struct.iter_unpack(order + "II8x", label[148:][: 16 * _MAX_LABEL_ENTRIES]))
        raw_size, raw_start = entries[_LABEL_RAW]
        # OpenBSD's "c" is the whole disk. Elsewhere it is the slice, wherever it counts from.
        origin = piece.start if raw_size * SECTOR > piece.size else raw_start * SECTOR
        for index, (size, start) in enumerate(entries[:count]):
            if size and index != _LABEL_RAW and start * SECTOR >= origin:
                yield chr(ord("a") + index), piece.part(start * SECTOR - origin, size * SECTOR)
