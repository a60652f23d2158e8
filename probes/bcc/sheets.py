# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading the counters of summary.c into `count` lines."""

from __future__ import annotations

import collections
import mmap
import struct
import time
from collections.abc import Iterator
from typing import Any

from kernel import mapped, now, possible_cpus

__all__ = ["Sheets"]

_OFFSET_BINS = 256
_OPS = ("read", "write")
_PROCESS = struct.Struct("16sQ")
_OTHERS = struct.Struct("Q")
# A probe that saw the old page has long returned after this.
_SETTLE_SECONDS = 0.005


def _offset_shift(disk_bytes: int) -> int:
    return ((max(disk_bytes // 512, 1) - 1) // _OFFSET_BINS).bit_length()


def _fields(shift: int) -> list[tuple[str, object]]:
    """The counter and the key of each word of struct tally."""
    forward = [1 << bits >> 1 for bits in range(64)]
    distances = forward + [-distance for distance in forward]
    return [
        *((f"io.{op}_seeks", key) for op in _OPS for key in distances),
        *((f"io.{op}_offsets", index << shift) for op in _OPS for index in range(_OFFSET_BINS)),
        *((f"io.{op}_sectors", "") for op in _OPS),
        ("io.read_blocks", ""),
        ("io.seek_sectors", ""),
    ]


def _take(memory: mmap.mmap, page: int, count: int) -> Iterator[tuple[int, bytes]]:
    """Yield and clear the sheets that are not blank, of the `count` on a page."""
    size = len(memory) // (2 * count)
    blank = bytes(size)
    for index in range(count):
        start = (page * count + index) * size
        sheet = memory[start : start + size]
        if sheet != blank:
            memory[start : start + size] = blank
            yield index, sheet


class Sheets:
    """The reader of summary.c."""

    period = 1.0

    @staticmethod
    def defines(disk_bytes: int) -> dict[str, object]:
        """The macros that the program needs."""
        return {"CPUS": possible_cpus(), "OFFSET_SHIFT": _offset_shift(disk_bytes)}

    def __init__(self, program: Any, disks: list[int], disk_bytes: int) -> None:
        self._disks = disks
        self._cpus = possible_cpus()
        self._fields = _fields(_offset_shift(disk_bytes))
        self._turns = memoryview(mapped(program["page"])).cast("Q")
        self._tallies = mapped(program["tallies"])
        self._processes = mapped(program["processes"])

    def read(self) -> Iterator[bytes]:
        """Yield what was counted since the last reading."""
        page, stamp = self._turns[0] % 2, now()
        self._turns[0] += 1
        time.sleep(_SETTLE_SECONDS)
        for (disk, word), value in self._disk_counts(page).items():
            name, key = self._fields[word]
            yield f"count\t{stamp}\t{name}\t{disk}\t{key}\t\t{value}\n".encode()
        for comm, value in self._process_counts(page).items():
            label = "".join(f"\\x{byte:02x}" for byte in comm)
            yield f"count\t{stamp}\tio.process_requests\t\t\t{label}\t{value}\n".encode()

    close = read

    def _disk_counts(self, page: int) -> collections.Counter[tuple[int, int]]:
        counts: collections.Counter[tuple[int, int]] = collections.Counter()
        for index, sheet in _take(self._tallies, page, self._cpus * len(self._disks)):
            disk = self._disks[index % len(self._disks)]
            for word, value in enumerate(memoryview(sheet).cast("Q")):
                if value:
                    counts[disk, word] += value
        return counts

    def _process_counts(self, page: int) -> collections.Counter[bytes]:
        counts: collections.Counter[bytes] = collections.Counter()
        for _, sheet in _take(self._processes, page, self._cpus):
            for comm, requests in _PROCESS.iter_unpack(sheet[: -_OTHERS.size]):
                counts[comm.partition(b"\0")[0]] += requests
            counts[b""] += _OTHERS.unpack(sheet[-_OTHERS.size :])[0]
        return +counts
