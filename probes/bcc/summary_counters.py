# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reads the counters of summary.c into `count` lines."""

from __future__ import annotations

import collections
import mmap
import struct
import time
from collections.abc import Iterator, Mapping
from typing import Any

from kernel import map_array, now, possible_cpus
from queues import disks_of, queue_macros
from reader import Reader, escape

_OFFSET_BINS = 256
_OPS = ("read", "write")
_PROCESS = struct.Struct("16sQ")  # struct process.
_OTHERS = struct.Struct("Q")  # The last field of struct processes.
# After the buffers are swapped, every probe that still counts in the old one ends within this.
_GRACE_SECONDS = 0.005


def _offset_shift(disk_bytes: int) -> int:
    """Return the least N for which bins of 2**N sectors cover the disk."""
    return ((max(disk_bytes // 512, 1) - 1) // _OFFSET_BINS).bit_length()


def _fields(shift: int) -> list[tuple[str, object]]:
    """Return the counter's name and the key for each word of struct disk_counts."""
    forward = [0, *(1 << bit for bit in range(63))]
    distances = forward + [-distance for distance in forward]
    return [
        *((f"io.{op}_seeks", key) for op in _OPS for key in distances),
        *((f"io.{op}_offsets", index << shift) for op in _OPS for index in range(_OFFSET_BINS)),
        *((f"io.{op}_sectors", "") for op in _OPS),
        ("io.read_blocks", ""),
        ("io.seek_sectors", ""),
    ]


def _take(memory: mmap.mmap, buffer: int, count: int) -> Iterator[tuple[int, bytes]]:
    """Yield and clear each entry that is not zero, with its index, in one buffer of `count`."""
    size = len(memory) // (2 * count)
    zeros = bytes(size)
    for index in range(count):
        start = (buffer * count + index) * size
        entry = memory[start : start + size]
        if entry != zeros:
            memory[start : start + size] = zeros
            yield index, entry


class SummaryCounters(Reader):
    """Swaps the kernel's two buffers of counters, and adds up the idle one over all CPUs."""

    essential = b"block_rq_issue"

    @classmethod
    def macros(cls, parameters: Mapping[str, str]) -> dict[str, object]:
        shift = _offset_shift(int(parameters["disk_bytes"]))
        return {
            "BIOS_HAVE_CGROUPS": 0,  # It counts by process alone.
            "CPUS": possible_cpus(),
            "OFFSET_SHIFT": shift,
            **queue_macros(parameters["queues"]),
        }

    def __init__(self, program: Any, parameters: Mapping[str, str], *, fallback: bool) -> None:
        super().__init__(program, parameters, fallback=fallback)
        self._disks = disks_of(parameters["queues"])
        self._cpus = possible_cpus()
        self._fields = _fields(_offset_shift(int(parameters["disk_bytes"])))
        self._swaps = memoryview(map_array(program["swaps"])).cast("Q")
        self._disk_counts = map_array(program["disk_counts"])
        self._processes = map_array(program["processes"])

    def read(self) -> Iterator[bytes]:
        """Yield what was counted since the last reading."""
        buffer, stamp = self._swaps[0] % 2, now()
        self._swaps[0] += 1
        time.sleep(_GRACE_SECONDS)
        for (disk, word), value in self._take_disk_counts(buffer).items():
            name, key = self._fields[word]
            yield f"count\t{stamp}\t{name}\t{disk}\t{key}\t\t{value}\n".encode()
        for comm, value in self._take_process_counts(buffer).items():
            yield b"count\t%d\tio.process_requests\t\t\t%s\t%d\n" % (stamp, escape(comm), value)

    def _take_disk_counts(self, buffer: int) -> collections.Counter[tuple[int, int]]:
        """Return the counts by disk and by word of struct disk_counts."""
        counts: collections.Counter[tuple[int, int]] = collections.Counter()
        for index, entry in _take(self._disk_counts, buffer, self._cpus * len(self._disks)):
            disk = self._disks[index % len(self._disks)]
            for word, value in enumerate(memoryview(entry).cast("Q")):
                if value:
                    counts[disk, word] += value
        return counts

    def _take_process_counts(self, buffer: int) -> collections.Counter[bytes]:
        """Return the requests by process name. Those that found no free slot have an empty one."""
        counts: collections.Counter[bytes] = collections.Counter()
        for _, entry in _take(self._processes, buffer, self._cpus):
            for comm, requests in _PROCESS.iter_unpack(entry[: -_OTHERS.size]):
                counts[comm.partition(b"\0")[0]] += requests
            counts[b""] += _OTHERS.unpack(entry[-_OTHERS.size :])[0]
        return +counts  # Without the zeros.
