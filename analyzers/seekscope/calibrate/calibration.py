# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Getting timed requests from a device or a recording, fitting them, and judging the fit."""

import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.units import format_bytes, format_count, format_seconds
from seekscope.calibrate.pattern import LEAST_DEVICE_BYTES, calibration_reads
from seekscope.capture.reader import Capture
from seekscope.disk.fit import FEWEST_FAR_READS, FEWEST_REQUESTS, fit, predict
from seekscope.disk.latencies import TimedRequests
from seekscope.disk.models import Calibration, DiskSpec, Mask
from seekscope.render.console import notice
from seekscope.sources.agent.connection import describe
from seekscope.sources.device import TimedDevice

_MOST_REQUESTS = 12_000  # More would slow the fit, and not improve it.
_FEWEST_TIMED = 4 * FEWEST_REQUESTS
# Reads are judged in classes, by their distance from the last request: none, near, and far.
_CLASS_BOUNDS = (1, 1 << 20, 1 << 30)
_LONG_READ_BYTES = 64 << 10
_POOR_FIT = 0.25


def find_device(path: Path, host: str | None) -> TimedDevice:
    """Return the device `path`, or the one under that directory."""
    is_device = path.is_relative_to("/dev") if host else not path.is_dir()
    if is_device:
        return TimedDevice.open(path, host=host)
    return TimedDevice.under(path, describe(path, host), host)


def calibrate_device(device: TimedDevice, budget: float) -> DiskSpec:
    """Return the figures of `device`, from at most `budget` seconds of reads."""
    if device.size < LEAST_DEVICE_BYTES:
        raise SeekscopeError(
            f"{device.name} has only {format_bytes(device.size)}",
            f"Name a device of {format_bytes(LEAST_DEVICE_BYTES)} or more.",
        )
    notice(f"Reading {device.name} for up to {format_seconds(budget)}. Nothing is written to it.")
    # New places each time, as a controller's cache may still hold those of the last calibration.
    offsets, lengths = calibration_reads(device.size, _MOST_REQUESTS, secrets.randbits(64))
    times = device.time([(offsets, lengths)], budget)
    if times.reads < _FEWEST_TIMED:
        raise SeekscopeError(
            f"{device.name} served only {format_count(times.reads, 'read')} in "
            f"{format_seconds(budget)}, and a fit needs {_FEWEST_TIMED}",
            "Give a longer --budget, and see that the device is idle.",
        )
    notice("The reads are done. Fitting them.")
    requests = TimedRequests.of_reads(offsets, lengths, times.runs[0])
    warnings = [times.why_disturbed] if times.why_disturbed else []
    if times.other_requests is None:
        warnings.append("This system does not tell whether other programs used the device.")
    if times.empty_reads > times.reads / 2 and requests.medium() != "rotating":
        warnings.append(
            "Most of the blocks were empty. Flash and thin volumes answer those without reading, "
            "so files may be slower: check with score --measure."
        )
    source = f"{device.host}:{device.name}" if device.host else device.name
    return _calibrate(requests, device.size, source, warnings)


def calibrate_recording(capture: Capture) -> DiskSpec:
    """Return the figures of a capture's busiest disk, from its requests' latencies."""
    manifest, requests = capture.manifest, TimedRequests.of_capture(capture)
    timed = np.flatnonzero(requests.timed)
    if len(timed) < _FEWEST_TIMED:
        raise SeekscopeError(
            f"{capture.name} has {format_count(len(timed), 'request')} with a latency and the disk "
            f"to itself, and a fit needs {_FEWEST_TIMED}",
            "Record a load that makes one request at a time, in full mode, or name the device.",
        )
    requests = requests.select(slice(timed[:_MOST_REQUESTS][-1] + 1))
    warnings = [each.text for each in manifest.notices if each.why_incomplete]
    if len(manifest.disks) > 1:
        warnings.append(f"Of {len(manifest.disks)} disks, only the busiest was fitted.")
    reach = int((requests.starts + requests.lengths).max())
    size = max([reach, *(disk.size or disk.reach or 0 for disk in manifest.disks)])
    return _calibrate(requests, size, capture.name, warnings)


def _calibrate(
    requests: TimedRequests, size: int, source: str, warnings: Sequence[str]
) -> DiskSpec:
    """Fit the first half and judge that on the second. Return the fit of them all."""
    timed = np.flatnonzero(requests.timed)
    middle = timed[len(timed) // 2]
    first_fit = fit(requests.select(slice(middle)), size)
    errors = predict(first_fit, requests) - requests.seconds
    held_out = requests.timed & (np.arange(len(errors)) >= middle)

    def error_of(rows: Mask) -> float | None:
        rows = rows & held_out
        return float(errors[rows].sum() / requests.seconds[rows].sum()) if rows.any() else None

    classes = np.where(
        requests.writes, 0, 1 + np.digitize(np.abs(requests.distances), _CLASS_BOUNDS)
    )
    by_class = np.bincount(classes[held_out], errors[held_out]) / requests.seconds[held_out].sum()
    class_error = float(np.abs(by_class).sum())
    if class_error > _POOR_FIT:
        warnings = [*warnings, "The model fits this device poorly. Prefer score --measure."]
    spec = fit(requests, size, first_fit)
    calibration = Calibration(
        source=printable(source),
        requests=len(timed),
        reads_fitted=bool((~requests.writes[timed]).sum() >= FEWEST_REQUESTS),
        held_out_error=float(by_class.sum()),
        held_out_class_error=class_error,
        held_out_read_error=error_of(~requests.writes),
        held_out_write_error=error_of(requests.writes),
        warnings=tuple(warnings),
        not_learnt=tuple(_not_learnt(spec, requests, size)),
    )
    return replace(spec, calibration=calibration)


def _not_learnt(spec: DiskSpec, requests: TimedRequests, size: int) -> Iterator[str]:
    reads = requests.timed & ~requests.writes
    if reads.sum() < FEWEST_REQUESTS:
        yield "reads and the cache: too few reads were timed, so they are as on the built-in model"
    elif np.count_nonzero(requests.lengths[reads] >= _LONG_READ_BYTES) < FEWEST_REQUESTS / 2:
        yield "the transfer rate of long reads: nearly all were short"
    if spec.rpm and len(requests.first_visits()) < FEWEST_FAR_READS:
        yield "the speed of rotation: too few reads were far from all others"
    if spec.rpm and np.quantile(np.abs(requests.distances[requests.timed]), 0.98) < size / 10:
        yield "long seeks: the requests kept to a small part of the disk"
    if np.count_nonzero(requests.timed & requests.writes) < FEWEST_REQUESTS:
        yield "writes: too few were timed, so they follow from the reads as on the built-in model"
    yield "flushes: they cost what they do on the built-in model"
    yield "parallel requests: the model serves one at a time"
