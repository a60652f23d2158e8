# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Choosing the disk model for a capture: from --disk and --span, its latencies, or its device."""

from collections.abc import Sequence
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.text import read_toml
from seekscope.base.units import format_bytes, parse_size
from seekscope.capture.manifest import Manifest, Medium
from seekscope.capture.reader import Capture
from seekscope.disk.latencies import TimedRequests
from seekscope.disk.models import DISKS, RANGE_ENDS, Basis, DiskModel, DiskSpec

MODEL_OF_MEDIUM: dict[Medium, str] = {"rotating": "hdd", "flash": "ssd", "remote": "remote"}

# On `hdd`, an image or a virtual disk lies at the start of a drive of this size.
_USUAL_DRIVE_BYTES = 4 * 10**12
_SMALL_IMAGE_BYTES = 100 * 10**9


def select_models(
    captures: Sequence[Capture],
    name: str | None = None,
    span: str | None = None,
    *,
    by_latencies: bool = True,
) -> list[DiskModel]:
    """Return a model for each of `captures`, which are to be compared and so share one span.

    Only a real drive keeps its own.
    """
    manifests = [capture.manifest for capture in captures]
    nearest = [_nearest_model(each) if by_latencies and not name else None for each in captures]
    # After a fix there may be too few far reads to tell, which must not change the model.
    if len(agreed := set(filter(None, nearest))) == 1:
        nearest = [
            own or (None if _is_known(manifest) else next(iter(agreed)))
            for own, manifest in zip(nearest, manifests, strict=True)
        ]
    shared = shared_span(manifests)
    return [
        select_model(manifest, name, span, measured, shared)
        for manifest, measured in zip(manifests, nearest, strict=True)
    ]


def shared_span(manifests: Sequence[Manifest]) -> int:
    """Return the `least_span` for inputs that are compared: the size of their largest disk."""
    sizes = (size for each in manifests for size in _sizes(each))
    return max(filter(None, sizes), default=0) if len(manifests) > 1 else 0


def select_model(
    manifest: Manifest,
    name: str | None = None,
    span: str | None = None,
    measured: str | None = None,
    least_span: int = 0,
) -> DiskModel:
    """Return the model that --disk and --span ask for.

    By default it is the one that was `measured` to be nearest, or else follows what the kernel
    says of the device.
    """
    basis: Basis = "given"
    if name is None:
        flash = manifest.disks and all(disk.medium == "flash" for disk in manifest.disks)
        name, basis = (
            (measured, "latencies") if measured else ("ssd" if flash else "hdd", "default")
        )
    if name.lower() in DISKS:
        name, spec, ends = name.lower(), DISKS[name.lower()], RANGE_ENDS.get(name.lower(), ())
    else:
        spec, ends = _read_spec(Path(name)), ()
        name = printable(spec.name or Path(name).stem)
        basis = "calibrated" if spec.calibration else basis
    stroke = round((spec.stroke_gb or 0) * 1e9) if span is None else _parse_span(span, manifest)
    # The slow end of a range has the image fill its drive, as do the models with no usual size.
    filled = _spans(manifest, stroke, least_span)
    spans = (
        _spans(manifest, stroke, max(least_span, _USUAL_DRIVE_BYTES))
        if spec is DISKS["hdd"]
        else filled
    )
    small_image = any(
        disk.medium == "virtual" and size and size < _SMALL_IMAGE_BYTES
        for disk, size in zip(manifest.disks, spans, strict=False)
    )
    return DiskModel(
        name,
        spec,
        spans,
        basis,
        ends=tuple(
            DiskModel(name, *end, basis) for end in zip(ends, (spans, filled), strict=False)
        ),
        stretched=small_image and spec.rpm > 0 and not stroke,
    )


def _sizes(manifest: Manifest) -> list[int | None]:
    whole = manifest.filesystem.size if manifest.filesystem else None
    return [disk.size or disk.reach or whole for disk in manifest.disks] or [whole]


def _spans(manifest: Manifest, stroke: int, least: int) -> tuple[int | None, ...]:
    """Return `stroke` for each disk or, if that is 0, its size. All but real drives get `least`."""
    is_drive = [disk.medium == "rotating" and disk.size for disk in manifest.disks] or [False]
    return tuple(
        stroke or (size if real else max(size or 0, least) or None)
        for size, real in zip(_sizes(manifest), is_drive, strict=True)
    )


def _nearest_model(capture: Capture) -> str | None:
    """Return the built-in model that measured times point to, if there are enough of them."""
    medium, timed = TimedRequests.of_capture(capture).medium(), capture.manifest.timed_walk
    # A queue only adds to a latency, so reads that were quick even in company prove flash.
    if not medium and TimedRequests.of_capture(capture, queued=True).medium() == "flash":
        medium = "flash"
    if medium:
        return MODEL_OF_MEDIUM[medium]
    return timed.nearest_model if timed and timed.nearest_model in DISKS else None


def _is_known(manifest: Manifest) -> bool:
    """Return whether the kernel has told what the device is. A virtual disk may be anything."""
    return any(disk.medium in ("rotating", "flash") for disk in manifest.disks)


def _read_spec(path: Path) -> DiskSpec:
    if not path.exists() or path.is_dir():
        raise SeekscopeError(
            f"no disk model {printable(path)}", f"Give one of {', '.join(DISKS)}, or a TOML file."
        )
    return read_toml(
        path,
        DiskSpec,
        "It needs the numbers rpm, track_seek_ms, full_seek_ms and transfer_mb_s, and its medium "
        "may be rotating, flash or remote. docs/disk-models.md has the other keys.",
    )


def _parse_span(span: str, manifest: Manifest) -> int:
    wanted = parse_size(span)
    largest = max(filter(None, _sizes(manifest)), default=1)
    if wanted < largest:
        raise SeekscopeError(
            f"--span {span} is smaller than the disk", f"Give at least {format_bytes(largest)}."
        )
    return wanted
