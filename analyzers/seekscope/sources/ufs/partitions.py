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

_GPT_HEADER = struct.Struct("<8s64xQII4x")  # magic, the entries' sector, their count and size
_GPT_ENTRY = struct.Struct("<16s16xQQ")  # type, first sector, last sector
_MBR_SLOTS = slice(446, 510)
_MAX_GPT_ENTRIES = 4096
_MAX_LOGICAL_SLICES = 256
_EXTENDED_TYPES = (0x05, 0x0F, 0x85)
_LABEL_MAGIC = 0x82564557
_LABEL_ENTRIES = slice(148, 148 + 22 * 16)  # At most 22, of 16 bytes each.
_LABEL_RAW = 2  # Partition "c", which covers the whole slice or disk.

_NamedParts = Iterator[tuple[str, Image]]


def partitions(disk: Image) -> dict[str, Image]:
    """Return the partitions of `disk` by name, a BSD partition before the slice that holds it."""
    found = dict(_gpt(disk))
    if found:
        return found
    for name, container in _mbr(disk):
        found |= {name + letter: part for letter, part in _bsd_label(container)}
        found[name] = container
    return found | dict(_bsd_label(disk))


def _gpt(disk: Image) -> _NamedParts:
    for sector in (SECTOR, 4096):
        magic, table, count, stride = _GPT_HEADER.unpack(disk.peek(sector, _GPT_HEADER.size))
        if magic != b"EFI PART":
            continue
        for index in range(min(count, _MAX_GPT_ENTRIES)):
            entry = disk.peek(table * sector + index * stride, _GPT_ENTRY.size)
            kind, first, last = _GPT_ENTRY.unpack(entry)
            if any(kind):
                yield f"p{index + 1}", disk.part(first * sector, (last - first + 1) * sector)


def _slots(disk: Image, offset: int) -> list[tuple[int, int, int]]:
    """Return the type, first byte and size of the four slots of the boot record at `offset`."""
    record = disk.peek(offset, SECTOR)
    if not record.endswith(b"\x55\xaa"):
        return []
    slots = struct.iter_unpack("<4xB3xII", record[_MBR_SLOTS])
    return [(kind, start * SECTOR, size * SECTOR) for kind, start, size in slots]


def _mbr(disk: Image) -> _NamedParts:
    for number, (kind, start, size) in enumerate(_slots(disk, 0), 1):
        if kind in _EXTENDED_TYPES:
            yield from _logical_slices(disk.part(start, size))
        elif kind:
            yield f"s{number}", disk.part(start, size)


def _logical_slices(extended: Image) -> _NamedParts:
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


def _bsd_label(container: Image) -> _NamedParts:
    label = container.peek(SECTOR, SECTOR)
    for order in "<>":
        magic, count = struct.unpack_from(order + "I134xH", label)
        if magic != _LABEL_MAGIC:
            continue
        entries = list(struct.iter_unpack(order + "II8x", label[_LABEL_ENTRIES]))
        raw_size, raw_start = entries[_LABEL_RAW]
        # Offsets may count from the disk or from the slice. "c" starts where the slice does,
        # except on OpenBSD, where it is the whole disk and offsets count from the disk.
        origin = container.start if raw_size * SECTOR > container.size else raw_start * SECTOR
        for index, (size, start) in enumerate(entries[:count]):
            if size and index != _LABEL_RAW and start * SECTOR >= origin:
                yield chr(ord("a") + index), container.part(start * SECTOR - origin, size * SECTOR)
