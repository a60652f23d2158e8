# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Disk models: what a seek, a transfer and a flush cost. docs/disk-models.md has the method."""

import dataclasses
from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import Medium

Seconds = NDArray[np.float64]
Mask = NDArray[np.bool_]
# Where a model's figures come from: the kernel's word on the device, the measured latencies'
# medium, `calibrate`, or --disk.
Basis = Literal["default", "latencies", "calibrated", "given"]

_Milliseconds = Annotated[float, Meta(ge=0, le=1e6)]
_Rate = Annotated[float, Meta(ge=1e-3, le=1e9)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_CacheKib = Annotated[float, Meta(ge=0, le=1 << 20)]


class Travel(NamedTuple):
    """How far a drive must go for each of some requests."""

    distance: Integers  # From the head; for a cached read, from as far as its segment was read.
    cached: Mask


class Calibration(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """How `calibrate` came by a disk's figures, and how far they can be trusted."""

    source: str = ""
    requests: int = 0
    reads_fitted: bool = True  # If not, the medium and all but the writes are assumed.
    # Both are shares of the real time of requests that were not fitted: the error of their total,
    # and the errors of each class of request, added up without their signs.
    held_out_error: Annotated[float, Meta(ge=-1, le=1e6)]
    held_out_class_error: Annotated[float, Meta(ge=0, le=1e6)]
    held_out_read_error: float | None = None
    held_out_write_error: float | None = None
    warnings: tuple[str, ...] = ()
    not_learnt: tuple[str, ...] = ()


class DiskSpec(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """A disk's figures, under the keys of a user's TOML file.

    By default it has no cache, writes cost what reads do, and a flush is free.
    """

    name: str | None = None
    medium: Medium | None = None
    rpm: Annotated[float, Meta(ge=0, le=1e6)]  # 0 unless it rotates.
    track_seek_ms: _Milliseconds
    full_seek_ms: _Milliseconds
    stroke_gb: Annotated[float, Meta(ge=1e-6, le=1e9)] | None = None  # What a full seek crosses.
    transfer_mb_s: _Rate
    request_ms: _Milliseconds = 0
    request_overlap: _Share = 0  # How much of that passes while the data is moved.
    read_ahead_kib: Annotated[float, Meta(ge=0, le=1e9)] = 256
    cache_segments: Annotated[int, Meta(ge=0, le=4096)] = 0
    segment_kib: Annotated[float, Meta(ge=1, le=1 << 20)] = 1024
    look_behind_kib: _CacheKib = 0
    growth_kib: _CacheKib = 0  # How much further it reads ahead once a segment has had a hit.
    aligned_segments: bool = False
    least_look_ahead_ms: _Milliseconds = 0  # It reads on for this long before it seeks again.
    look_ahead_wait: _Share = 1  # How much of the time to read ahead the host waits for.
    write_request_ms: _Milliseconds | None = None
    write_mb_s: _Rate | None = None
    write_seek_wait: _Share = 1  # How much of a write's seek the write cache does not hide.
    flush_ms: _Milliseconds = 0
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        if self.full_seek_ms < self.track_seek_ms:
            raise ValueError("full_seek_ms is less than track_seek_ms")
        if 0 < self.rpm < 1:
            raise ValueError("rpm must be 0 (flash) or at least 1")
        if self.medium and (self.medium == "rotating") != (self.rpm > 0):
            raise ValueError("medium must be rotating if rpm is above 0, and only then")


_UNCACHED = DiskSpec(rpm=7200, track_seek_ms=0.6, full_seek_ms=14.5, transfer_mb_s=205)
_HDD = replace(
    _UNCACHED,
    request_ms=0.1,
    cache_segments=64,
    look_behind_kib=128,
    aligned_segments=True,
    write_seek_wait=0.5,
    flush_ms=8.3,
)
_SSD = DiskSpec(
    rpm=0, track_seek_ms=0.05, full_seek_ms=0.05, transfer_mb_s=2000, request_ms=0.025, flush_ms=0.5
)
_REMOTE = DiskSpec(
    medium="remote", rpm=0, track_seek_ms=0, full_seek_ms=0, transfer_mb_s=125, request_ms=1
)
_ST32171W = DiskSpec(
    rpm=7200,
    track_seek_ms=1.9,
    full_seek_ms=17,
    transfer_mb_s=5,
    request_ms=0.46,
    cache_segments=3,
    segment_kib=140,
)
DISKS = {
    "hdd": _HDD,
    "hdd-uncached": _UNCACHED,
    "ssd": _SSD,
    "remote": _REMOTE,
    "barracuda-2lp": replace(_ST32171W, track_seek_ms=0.6, transfer_mb_s=6, request_ms=0),
    "dtla-307045": DiskSpec(
        rpm=7200,
        track_seek_ms=1.2,
        full_seek_ms=14.7,
        transfer_mb_s=30,
        cache_segments=15,
        segment_kib=128,
    ),
    "st32171w": _ST32171W,
}
# The models that stand for a whole kind of device, with a quick and a slow one of that kind.
RANGE_ENDS = {
    "hdd": (
        replace(_HDD, look_ahead_wait=0, write_seek_wait=0.1, flush_ms=4.2),
        replace(_HDD, cache_segments=0, write_seek_wait=1, flush_ms=28),
    ),
    "ssd": (
        replace(
            _SSD, track_seek_ms=0, full_seek_ms=0, request_ms=0.01, transfer_mb_s=7000, flush_ms=0
        ),
        replace(_SSD, request_ms=0.2, transfer_mb_s=400, flush_ms=5),
    ),
    "remote": (
        replace(_REMOTE, request_ms=0.3, transfer_mb_s=1000),
        replace(_REMOTE, request_ms=4, transfer_mb_s=60, flush_ms=4),
    ),
}


class ModelFacts(Struct):
    """The disk model that gave the modelled figures, and how it was chosen."""

    name: str
    span_bytes: int | None
    medium: Medium
    basis: Basis


@dataclasses.dataclass(frozen=True)
class DiskModel:
    """A disk's figures, applied to the real disks of one capture."""

    name: str
    spec: DiskSpec
    spans: tuple[int | None, ...]  # The bytes that a full stroke crosses, for each disk.
    basis: Basis = "given"
    ends: tuple["DiskModel", ...] = ()  # The quick and the slow end of its range, if it has one.
    stretched: bool = False  # A small image is taken to fill a whole drive.

    @property
    def span_bytes(self) -> int | None:
        """The span of the largest disk."""
        return max(filter(None, self.spans), default=None)

    @property
    def rotates(self) -> bool:
        """Whether it is a spinning disk, on which distance matters."""
        return self.spec.rpm > 0

    @property
    def medium(self) -> Medium:
        """The kind of device."""
        return self.spec.medium or ("rotating" if self.rotates else "flash")

    @property
    def rotation_seconds(self) -> float:
        """The time of one turn, or 0 if it does not rotate."""
        return 60 / self.spec.rpm if self.rotates else 0.0

    @property
    def flush_seconds(self) -> float:
        """The time to flush its write cache."""
        return self.spec.flush_ms / 1e3

    def range_of(self, best: float, at_ends: list[float]) -> tuple[float, float]:
        """Return the range of a time that is `best` on this model, and `at_ends` on its ends."""
        calibration = self.spec.calibration
        error = 1 + (calibration.held_out_class_error if calibration else 0)
        return min(best / error, *at_ends, best), max(best * error, *at_ends, best)

    def document(self) -> ModelFacts:
        """Return the key "model" of a command's JSON."""
        return ModelFacts(self.name, self.span_bytes, self.medium, self.basis)

    def seek_cost(self, distances: Integers, disk: int = 0) -> Seconds:
        """Return the seconds to reach requests that start at these signed distances from the head.

        Use it for estimates only. A sequence of requests is priced by `Simulator`.
        """
        spec = self.spec
        span = self.spans[disk] if disk < len(self.spans) else None
        # If the disk's size is unknown, every distance costs the shortest seek.
        share = np.minimum(np.abs(distances) / (span or np.inf), 1)
        arm = spec.track_seek_ms + (spec.full_seek_ms - spec.track_seek_ms) * np.sqrt(share)
        seconds: Seconds = arm / 1e3 + self.rotation_seconds / 2
        # Over a short gap ahead, the disk reads on if that is quicker than to seek.
        reach_kib = max(spec.read_ahead_kib, spec.segment_kib if spec.cache_segments else 0)
        ahead = (distances >= 0) & (distances <= reach_kib * 1024)
        np.minimum(seconds, distances / (spec.transfer_mb_s * 1e6), out=seconds, where=ahead)
        return seconds

    def positioning_cost(
        self, distances: Integers, cached: Mask, writes: Mask, disk: int = 0
    ) -> Seconds:
        """Return the part of `seek_cost` that the host waits for."""
        wait = np.where(cached, self.spec.look_ahead_wait, 1.0)
        wait[writes] = self.spec.write_seek_wait
        return self.seek_cost(distances, disk) * wait

    def transfer_cost(
        self, lengths: Integers, writes: Mask | bool = False, requests: Integers | int = 1
    ) -> Seconds:
        """Return the seconds to move these lengths, each in so many `requests`, with no seek."""
        spec = self.spec
        write_ms = spec.request_ms if spec.write_request_ms is None else spec.write_request_ms
        rate = np.where(writes, spec.write_mb_s or spec.transfer_mb_s, spec.transfer_mb_s) * 1e6
        moving, asking = (
            lengths / rate,
            requests * np.where(writes, write_ms, spec.request_ms) / 1e3,
        )
        seconds: Seconds = moving + asking - spec.request_overlap * np.minimum(moving, asking)
        return seconds
