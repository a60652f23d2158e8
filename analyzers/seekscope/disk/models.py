# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Disk models: what a move of the head and a transfer cost. docs/disk-models.md has the method."""

import dataclasses
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.text import read_toml
from seekscope.base.units import format_bytes, parse_size
from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import Manifest

Seconds = NDArray[np.float64]

_Milliseconds = Annotated[float, Meta(ge=0, le=1e6)]


class DiskSpec(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """A disk's figures, under the keys of a user's TOML file."""

    rpm: Annotated[float, Meta(ge=0, le=1e6)]  # 0 for flash.
    track_seek_ms: _Milliseconds
    full_seek_ms: _Milliseconds
    transfer_mb_s: Annotated[float, Meta(ge=1e-3, le=1e9)]
    read_ahead_kib: Annotated[float, Meta(ge=0, le=1e9)] = 256
    request_ms: _Milliseconds = 0
    name: str | None = None

    def __post_init__(self) -> None:
        if self.full_seek_ms < self.track_seek_ms:
            raise ValueError("full_seek_ms is less than track_seek_ms")
        if 0 < self.rpm < 1:
            raise ValueError("rpm must be 0 (flash) or at least 1")


DISKS = {
    "hdd": DiskSpec(rpm=7200, track_seek_ms=0.6, full_seek_ms=14.5, transfer_mb_s=205),
    "ssd": DiskSpec(
        rpm=0, track_seek_ms=0.05, full_seek_ms=0.05, transfer_mb_s=2000, request_ms=0.025
    ),
    "barracuda-2lp": DiskSpec(rpm=7200, track_seek_ms=0.6, full_seek_ms=17, transfer_mb_s=6),
    "dtla-307045": DiskSpec(rpm=7200, track_seek_ms=1.2, full_seek_ms=14.7, transfer_mb_s=30),
    "st32171w": DiskSpec(
        rpm=7200, track_seek_ms=1.9, full_seek_ms=17, transfer_mb_s=5, request_ms=0.46
    ),
}


@dataclasses.dataclass(frozen=True)
class DiskModel:
    """A disk's figures, stretched over the real disks of one capture."""

    name: str
    spec: DiskSpec
    spans: tuple[int | None, ...]  # The bytes that a full stroke crosses, for each disk.

    @property
    def span_bytes(self) -> int | None:
        """The span of the largest disk."""
        return max(filter(None, self.spans), default=None)

    @property
    def rotates(self) -> bool:
        """Whether it is a spinning disk, on which distance matters."""
        return self.spec.rpm > 0

    @property
    def rotation_seconds(self) -> float:
        """The time of one turn, or 0 for flash."""
        return 60 / self.spec.rpm if self.rotates else 0.0

    def document(self) -> dict[str, object]:
        """Return the key "model" of a command's JSON."""
        return {"name": self.name, "span_bytes": self.span_bytes}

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
        ahead = (distances >= 0) & (distances <= spec.read_ahead_kib * 1024)
        np.minimum(seconds, distances / (spec.transfer_mb_s * 1e6), out=seconds, where=ahead)
        return seconds

    def transfer_cost(self, lengths: Integers) -> Seconds:
        """Return the seconds to serve requests of these lengths once the head is there."""
        return lengths / (self.spec.transfer_mb_s * 1e6) + self.spec.request_ms / 1e3


def select_model(manifest: Manifest, name: str | None = None, span: str | None = None) -> DiskModel:
    """Return the model that --disk and --span ask for. By default it follows the real device."""
    if name is None:
        flash = manifest.disks and all(disk.medium == "flash" for disk in manifest.disks)
        name = "ssd" if flash else "hdd"
    if name.lower() in DISKS:
        return DiskModel(name.lower(), DISKS[name.lower()], _spans(manifest, span))
    spec = _read_spec(Path(name))
    return DiskModel(printable(spec.name or Path(name).stem), spec, _spans(manifest, span))


def _read_spec(path: Path) -> DiskSpec:
    if not path.exists():
        raise SeekscopeError(
            f"no disk model {printable(path)}", f"Give one of {', '.join(DISKS)}, or a TOML file."
        )
    return read_toml(
        path, DiskSpec, "A disk model sets rpm, track_seek_ms, full_seek_ms and transfer_mb_s."
    )


def _spans(manifest: Manifest, span: str | None) -> tuple[int | None, ...]:
    whole = manifest.filesystem.size if manifest.filesystem else None
    sizes = [disk.size or disk.reach or whole for disk in manifest.disks] or [whole]
    if span is None:
        return tuple(sizes)
    wanted = parse_size(span)
    largest = max(filter(None, sizes), default=1)
    if wanted < largest:
        raise SeekscopeError(
            f"--span {span} is smaller than the disk", f"Give at least {format_bytes(largest)}."
        )
    return (wanted,) * len(sizes)
