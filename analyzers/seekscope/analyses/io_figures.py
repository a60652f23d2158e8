# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The figures of the report's "io" section, whether they come from events or from counters."""

from msgspec import Struct

__all__ = ["Device", "Distances", "Io", "Latency", "ProcessIo", "SeekBytes"]


class SeekBytes(Struct):
    """Over all absolute seek distances, the zeros too."""

    mean: float | None
    median: float | None
    p99: float | None


class Latency(Struct):
    """Measured seconds from issue to completion, over the requests that have one."""

    requests: int
    total: float
    mean: float
    median: float
    p99: float


class Distances(Struct):
    """The requests whose absolute distance is at least `from_bytes`, and less than twice that."""

    from_bytes: int
    requests: int


class Device(Struct):
    """The requests of one disk."""

    name: str
    requests: int
    reads: int
    writes: int
    seeks: int
    modelled_seconds: float


class ProcessIo(Struct):
    """The requests of all processes of one name."""

    name: str | None
    requests: int
    seeks: int | None
    modelled_seconds: float | None


class Io(Struct, kw_only=True):
    """Reads and writes, and what they cost."""

    requests: int
    reads: int
    writes: int
    read_bytes: int
    write_bytes: int
    seeks: int
    seek_bytes: SeekBytes
    modelled_seconds: float
    modelled_seek_seconds: float  # Arm and rotation: the rest is transfer.
    dynamic_layout_score: float | None
    latency: Latency | None
    distances: list[Distances]
    devices: list[Device]
    processes: list[ProcessIo]  # The busiest first, and only those.
    approximate: bool = False  # The median, p99 and modelled times come from histograms.
