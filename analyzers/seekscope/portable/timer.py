# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Timing reads of a block device. It opens the device only for reading, past the page cache."""

from __future__ import annotations

import contextlib
import errno
import glob
import json
import mmap
import os
import stat
import struct
import sys
import time
from collections.abc import Iterator

from .descriptors import freebsd_disk_size

READ = struct.Struct("<qq")  # An offset and a length.

_SECTOR = 512
_EMPTY_SECTOR = bytes(_SECTOR)


def main(path: bytes, device: bytes, runs: list[bytes], seconds: float) -> None:
    """Time the reads of `runs` on the device under `path`, and print the result as JSON.

    Each run gets an equal share of the `seconds` that are left, and stops when that is spent.
    """
    node = _node_under(path) or device
    try:
        # Merely to open some devices, such as a tape or a watchdog, sets them going.
        if sys.platform == "linux" and not stat.S_ISBLK(os.stat(node).st_mode):
            raise OSError(errno.ENOTBLK, os.strerror(errno.ENOTBLK))
        fd = os.open(node, os.O_RDONLY | os.O_DIRECT | os.O_NONBLOCK)
        result = {"size": _size(fd), **_time_runs(fd, runs, seconds)}
    except OSError as error:
        result = {"errno": error.errno, "problem": error.strerror}
    json.dump({"device": os.fsdecode(node), **result}, sys.stdout)


def _node_under(path: bytes) -> bytes | None:
    """Return the device that Linux has mounted at `path`. The mount's own name may be stale."""
    with contextlib.suppress(OSError):
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            with open(f"{_sysfs(status.st_dev)}/uevent", "rb") as file:
                return b"/dev/" + dict(line.strip().split(b"=", 1) for line in file)[b"DEVNAME"]
    return None


def _sysfs(number: int) -> str:
    return os.path.realpath(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}")


def _size(fd: int) -> int:
    if stat.S_ISBLK(os.fstat(fd).st_mode):
        return os.lseek(fd, 0, os.SEEK_END)
    return freebsd_disk_size(fd)


def _time_runs(fd: int, runs: list[bytes], seconds: float) -> dict[str, object]:
    longest = max((length for run in runs for _, length in READ.iter_unpack(run)), default=1)
    buffer = memoryview(mmap.mmap(-1, longest))  # Aligned, as direct I/O needs.
    before, deadline = _disk_counters(fd), time.perf_counter() + seconds
    times: list[list[float]] = []
    own_bytes = empty = 0
    for number, run in enumerate(runs):
        now = time.perf_counter()
        stop = now + (deadline - now) / (len(runs) - number)
        times.append([])
        for offset, length in READ.iter_unpack(run):
            started = time.perf_counter()
            own_bytes += os.preadv(fd, [buffer[:length]], offset)
            now = time.perf_counter()
            times[-1].append(now - started)
            empty += buffer[:_SECTOR] == _EMPTY_SECTOR
            if now >= stop:
                break
    after, other_requests = _disk_counters(fd), None
    if before and after:
        reads, sectors, writes = (after[index] - before[index] for index in range(3))
        # The kernel splits long reads, so only surplus sectors prove that others read too.
        surplus = min(reads - sum(map(len, times)), (sectors - own_bytes // _SECTOR) // 8)
        other_requests = max(surplus, 0) + writes
    return {"times": times, "empty_reads": empty, "other_requests": other_requests}


def _disk_counters(fd: int) -> tuple[int, int, int] | None:
    """Return the reads, sectors read and writes of the whole disks below `fd`, if Linux tells."""
    reads = sectors = writes = 0
    try:
        for disk in set(_disks_below(_sysfs(os.fstat(fd).st_rdev))):
            with open(f"{disk}/stat") as file:
                counts = [int(word) for word in file.read().split()]
            reads, sectors, writes = reads + counts[0], sectors + counts[2], writes + counts[4]
    except OSError:
        return None
    return reads, sectors, writes


def _disks_below(device: str) -> Iterator[str]:
    if os.path.exists(f"{device}/partition"):
        device = os.path.dirname(device)
    members = glob.glob(f"{glob.escape(device)}/slaves/*")
    for member in members:
        yield from _disks_below(os.path.realpath(member))
    if not members:
        yield device
