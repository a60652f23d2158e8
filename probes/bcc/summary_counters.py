# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reads the counters of summary.c into `count` lines."""

from __future__ import annotations

import collections
import functools
import itertools
import mmap
import struct
import time
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

from cgroups import cgroup_path
from in_flight import MAX_PATH_BYTES, RECORD_BYTES, SECOND, TrackingReader
from kernel import map_array, now, possible_cpus
from reader import escape
from rings import Rings, binary_lines, ring_macros

_OFFSET_BINS = 256
_LATENCY_BINS = 160
_OPS = ("read", "write")
_TIMED_OPS = (*_OPS, "flush")
_CONSUMER = struct.Struct("8xIIIIQ16sIIQ")
_FIGURES = (b"requests", b"read_sectors", b"write_sectors", b"latency")
_UNKNOWN_PID = 0xFFFFFFFF
_BUSY_WORDS = 8
_RING_BYTES = 1 << 18
_LATENCY = struct.Struct("16xq20xB")  # The latency and the op of a struct record.
_FLAGS_OFFSET, _UNFINISHED = 45, 32
_SLOWEST_SENT = 3  # Of each op, and of those under way, each second.
# After the buffers are swapped, every probe that still counts in the old one ends within this.
_GRACE_SECONDS = 0.005
_cgroup_path = functools.lru_cache(maxsize=4096)(cgroup_path)


class _Consumer(NamedTuple):
    requests: int
    disk: int
    read_sectors: int
    write_sectors: int
    waited: int
    comm: bytes
    pid: int
    cgroup: int
    file: int


def _offset_shift(disk_bytes: int) -> int:
    """Return the least N for which bins of 2**N sectors cover the disk."""
    return ((max(disk_bytes // 512, 1) - 1) // _OFFSET_BINS).bit_length()


def _fields(shift: int) -> list[tuple[str, object]]:
    """Return the counter's name and the key for the words of struct disk_counts, but the last."""
    forward = [0, *(1 << bit for bit in range(63))]
    distances = forward + [-distance for distance in forward]
    latencies = [(4 + index % 4) << index // 4 for index in range(_LATENCY_BINS)]
    return [
        *((f"io.{op}_seeks", key) for op in _OPS for key in distances),
        *((f"io.{op}_offsets", index << shift) for op in _OPS for index in range(_OFFSET_BINS)),
        *((f"io.{op}_sectors", "") for op in _OPS),
        ("io.read_blocks", ""),
        ("io.seek_sectors", ""),
        ("io.flushes", ""),
        *((f"io.{op}_latencies", key) for op in _TIMED_OPS for key in latencies),
        *((f"io.{op}_nanoseconds", "") for op in _TIMED_OPS),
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


def _consumers(table: bytes) -> Iterator[_Consumer]:
    """Yield the used slots of a struct consumers. The first is shared, and loses its names."""
    keys = memoryview(table).cast("Q")[:: _CONSUMER.size // 8].tolist()
    for slot in itertools.compress(itertools.count(), keys):
        found = _Consumer(*_CONSUMER.unpack_from(table, slot * _CONSUMER.size))
        yield found if slot else found._replace(comm=b"", pid=_UNKNOWN_PID, cgroup=0, file=0)


class SummaryCounters(TrackingReader):
    """Swaps the kernel's two buffers of counters, and adds up the idle one over all CPUs."""

    lacks_without: ClassVar[dict[str, tuple[bytes, ...]]] = {
        **TrackingReader.lacks_without,
        # A skipped completion would keep the disk busy.
        "RAW_TRACEPOINTS": (*TrackingReader.lacks_without["RAW_TRACEPOINTS"], b"io.busy_seconds"),
    }

    @classmethod
    def macros(cls, parameters: Mapping[str, str]) -> dict[str, object]:
        shift = _offset_shift(int(parameters["disk_bytes"]))
        own = {"CPUS": possible_cpus(), "OFFSET_SHIFT": shift}
        return {**super().macros(parameters), **ring_macros(_RING_BYTES), **own}

    def __init__(self, program: Any, parameters: Mapping[str, str], off: frozenset[str]) -> None:
        super().__init__(program, parameters, off)
        self._cpus = possible_cpus()
        self._fields = _fields(_offset_shift(int(parameters["disk_bytes"])))
        self._swaps = memoryview(map_array(program["swaps"])).cast("Q")
        self._disk_counts = map_array(program["disk_counts"])
        self._processes, self._by_file = (
            map_array(program["processes"]),
            map_array(program["files"]),
        )
        self._busy_sums = memoryview(map_array(program["busy"])).cast("q")[::_BUSY_WORDS]
        self._busy_so_far = [0] * len(self._disks)
        self._rings = Rings(program, RECORD_BYTES)
        self._requests = 0

    def read(self) -> Iterator[bytes]:
        """Yield what was counted since the last reading."""
        buffer, stamp = self._swaps[0] % 2, now()
        self._swaps[0] += 1
        busy = self._take_busy_times() if self._is_raw else {}
        time.sleep(_GRACE_SECONDS)
        yield from self._slowest_lines()
        for (disk, word), value in self._take_disk_counts(buffer).items():
            name, key = self._fields[word]
            yield f"count\t{stamp}\t{name}\t{disk}\t{key}\t\t{value}\n".encode()
        for disk, value in busy.items():
            yield b"count\t%d\tio.busy_nanoseconds\t%d\t\t\t%d\n" % (stamp, disk, value)
        for fields, value in self._take_consumer_counts(buffer).items():
            yield b"count\t%d\tio.%s_%s\t%d\t%s\t%s\t%d\n" % (stamp, *fields, value)
        if self._files:
            yield from self._files.regulate(self._requests)

    def close(self) -> Iterator[bytes]:
        self._let_requests_end()
        yield from self.read()
        yield from self._stuck_lines()

    def _take_busy_times(self) -> dict[int, int]:
        """Return how long each disk has been busy since the last call."""
        times = {}
        for index, disk in enumerate(self._disks):
            total = self._busy_sums[index]
            total += now() if total < 0 else 0  # It is busy now.
            # Between two probes' updates the sum is too low. The next call makes up for that.
            times[disk] = max(total - self._busy_so_far[index], 0)
            self._busy_so_far[index] += times[disk]
        return times

    def _slowest_lines(self) -> Iterator[bytes]:
        """Yield the slowest requests that have completed, and those that have waited longest."""
        sent = b"".join(self._rings.take())
        by_op = collections.defaultdict(list)
        for start in range(0, len(sent), RECORD_BYTES):
            latency, op = _LATENCY.unpack_from(sent, start)
            by_op[op].append((latency, sent[start : start + RECORD_BYTES]))
        records = [each for found in by_op.values() for _, each in sorted(found)[-_SLOWEST_SENT:]]
        waiting = self._waiting(now() - SECOND // 2) if self._is_raw else []
        for request in sorted(waiting, key=lambda each: each.time)[:_SLOWEST_SENT]:
            record = bytearray(request.with_latency(now() - request.time))
            record[_FLAGS_OFFSET] |= _UNFINISHED
            records.append(bytes(record))
        if records:
            yield from self._name_lines(b"".join(records))
            yield from binary_lines(b"slow", b"".join(records), RECORD_BYTES)

    def _take_disk_counts(self, buffer: int) -> collections.Counter[tuple[int, int]]:
        """Return the counts by disk and by word of struct disk_counts."""
        counts: collections.Counter[tuple[int, int]] = collections.Counter()
        for index, entry in _take(self._disk_counts, buffer, self._cpus * len(self._disks)):
            disk, words = (
                self._disks[index % len(self._disks)],
                memoryview(entry).cast("Q").tolist(),
            )
            for word in itertools.compress(range(len(self._fields)), words):
                counts[disk, word] += words[word]
        return counts

    def _take_consumer_counts(
        self, buffer: int
    ) -> dict[tuple[bytes, bytes, int, bytes, bytes], int]:
        """Return the counts by the fields of their line: kind, figure, disk, key and label."""
        counts: collections.Counter[tuple[bytes, bytes, int, bytes, bytes]] = collections.Counter()
        for memory, names_of in (
            (self._processes, self._process_names),
            (self._by_file, self._file_names),
        ):
            for _, table in _take(memory, buffer, self._cpus):
                for each in _consumers(table):
                    values = (each.requests, each.read_sectors, each.write_sectors, each.waited)
                    for kind, key, label in names_of(each):
                        for figure, value in zip(_FIGURES, values):  # noqa: B905 - Python 3.8.
                            counts[
                                kind, figure, each.disk, key, escape(label[:MAX_PATH_BYTES])
                            ] += value
        return +counts  # Without the zeros.

    def _process_names(self, process: _Consumer) -> Iterator[tuple[bytes, bytes, bytes]]:
        self._requests += process.requests
        pid = b"" if process.pid == _UNKNOWN_PID else b"%d" % process.pid
        yield b"process", pid, process.comm.partition(b"\0")[0]
        if process.cgroup:
            yield b"cgroup", b"", _cgroup_path(process.cgroup) or b"%d" % process.cgroup

    def _file_names(self, counted: _Consumer) -> Iterator[tuple[bytes, bytes, bytes]]:
        if file := counted.file and self._files and self._files.look_up(counted.file):
            yield b"file", b"", file.path
            if file.writer:
                yield b"writer", b"", file.writer
