# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The parameter `queues` of io.c and summary.c: the devices whose requests are traced.

Each is a device's number, or PATH=DISK if it is one of the paths to another.
"""

from __future__ import annotations

from pathlib import Path


def disks_by_queue(queues: str) -> dict[int, int]:
    """Return the number of each queue's disk."""
    numbers = (word.split("=") for word in queues.split())
    return {int(pair[0]): int(pair[-1]) for pair in numbers}


def disks_of(queues: str) -> list[int]:
    """Return the disks, in the order of their indexes."""
    return list(dict.fromkeys(disks_by_queue(queues).values()))


def queue_macros(queues: str) -> dict[str, object]:
    """Return the macros that requests.h needs."""
    disks = disks_of(queues)
    each = (
        f"X({dev}, {disks.index(disk)}, {disk})" for dev, disk in disks_by_queue(queues).items()
    )
    return {"DISKS": len(disks), "FOR_EACH_QUEUE(X)": " ".join(each)}


def requests_in_flight(disk: int) -> int | None:
    """Return how many requests a disk has in flight by the kernel's counters, if it keeps them."""
    directory = Path(f"/sys/dev/block/{disk >> 20}:{disk & 0xFFFFF}")
    try:
        is_counted = (directory / "queue/iostats").read_text() == "1\n"
        return sum(map(int, (directory / "inflight").read_text().split())) if is_counted else None
    except OSError:
        return None
