# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Timing a sample of a tree's walk on its device, and extrapolating to the whole.

A drive's cache makes each read depend on those before it. So the sample is a few long stretches,
one from the start of each of some equal parts of the walk. No disk model has a say in it.
"""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.file_reads import pick_waits, waits_for
from seekscope.analyses.walk import Walk
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.capture.addresses import Integers
from seekscope.capture.manifest import TimedWalk
from seekscope.capture.notices import NoticeCode
from seekscope.capture.reader import Capture
from seekscope.disk.choice import MODEL_OF_MEDIUM, select_model
from seekscope.disk.latencies import TimedRequests
from seekscope.disk.models import Seconds
from seekscope.filesystems.known import filesystem_of
from seekscope.sources.agent.connection import describe
from seekscope.sources.device import TimedDevice

_SECONDS_PER_PART = 0.75
_FEWEST_PARTS, _MOST_PARTS = 5, 200
_FEWEST_TO_CHOOSE = 32  # Timed reads, to choose a model by.
_MOST_READS = 1 << 18  # In all the stretches.
# The parts are equal in work, for which this many bytes count as much as a request.
_BYTES_PER_REQUEST = 256 << 10
# A stretch that does not follow on from the last spends this share on filling the drive's cache.
_WARM_UP = 0.3


@dataclass(frozen=True)
class _Part:
    """A part of the walk, and the reads at its start that may be timed."""

    requests: int
    work: float
    offsets: Integers
    lengths: Integers


def device_to_measure(path: Path, host: str | None) -> TimedDevice:
    """Return the device under the tree at `path`, or refuse it before a long scan."""
    if host is None and path.exists() and not path.is_dir():
        raise SeekscopeError(
            f"--measure needs a mounted tree, and {printable(path)} is not a directory",
            "Name the directory, or leave out --measure.",
        )
    manifest = describe(path, host)
    filesystem = filesystem_of(manifest)
    if filesystem.logical_addresses:
        raise SeekscopeError(
            f"cannot measure {printable(path)}: {filesystem.name} has addresses of its own",
            "Fit a model to its device with `seekscope calibrate`, and pass that to --disk.",
        )
    return TimedDevice.under(path, manifest, host)


def measure_walk(capture: Capture, device: TimedDevice, budget: float) -> None:
    """Time the walk of a scan for at most `budget` seconds, and add the result to its manifest."""
    assessment = Assessment(capture)
    parts = _divide(
        assessment, min(max(round(budget / _SECONDS_PER_PART), _FEWEST_PARTS), _MOST_PARTS)
    )
    times = device.time([(part.offsets, part.lengths) for part in parts], budget)
    seconds, margin = _extrapolate(parts, times.runs)
    capture.manifest.timed_walk = TimedWalk(
        seconds=seconds,
        margin_seconds=margin,
        requests=sum(part.requests for part in parts),
        timed_requests=times.reads,
        nearest_model=_nearest_model(assessment, parts, times.runs, seconds),
    )
    if sentence := times.why_disturbed:
        capture.manifest.warn(NoticeCode.DEVICE_BUSY, sentence)


def _divide(assessment: Assessment, count: int) -> list[_Part]:
    manifest, reads = assessment.manifest, assessment.of(Walk.of_tar).reads()
    waits = waits_for(manifest, reads)
    waits_before = np.concatenate(([0], np.cumsum(waits)))
    work = waits + reads["length"].to_numpy() / _BYTES_PER_REQUEST
    work_before = np.concatenate(([0], np.cumsum(work)))
    # Uneven cuts keep the stretches from all falling on the same place in a tree that repeats.
    cuts = (np.arange(1, count) + np.random.default_rng(0).uniform(-0.2, 0.2, count - 1)) / count
    firsts = np.interp(np.array([0, *cuts, 1]) * work_before[-1], work_before, waits_before)
    parts = []
    for first, end in itertools.pairwise(np.unique(firsts.round().astype(np.int64)).tolist()):
        before, after = np.interp([first, end], waits_before, work_before)
        sample = np.arange(first, min(end, first + _MOST_READS // count))
        parts.append(_Part(end - first, after - before, *pick_waits(manifest, reads, sample)))
    return parts


def _extrapolate(parts: list[_Part], runs: list[Seconds]) -> tuple[float, float]:
    """Return the seconds for the whole walk, and their margin at 95% confidence."""
    total, rates, exposure, warm = 0.0, [], 0.0, True
    for part, times in zip(parts, runs, strict=True):
        skipped = 0 if warm else int(np.searchsorted(times.cumsum(), _WARM_UP * times.sum()))
        work = (1 + part.lengths[skipped : len(times)] / _BYTES_PER_REQUEST).sum()
        rates.append(times[skipped:].sum() / work)
        warm = len(times) == part.requests
        untimed = 0 if warm and not skipped else max(part.work - work, 0)
        total += times[skipped:].sum() + rates[-1] * untimed
        exposure += untimed * part.work
    if len(parts) < 2:
        return float(total), 0.0
    # Neighbouring parts are most alike, so their differences show how far one stretch may be off.
    variance = np.mean(np.diff(rates) ** 2) / 2
    return float(total), float(stdtrit(len(parts) - 1, 0.975) * math.sqrt(variance * exposure))


def _nearest_model(
    assessment: Assessment, parts: list[_Part], runs: list[Seconds], seconds: float
) -> str | None:
    """Return the built-in model that can best explain the measured time, if any can."""
    if sum(map(len, runs)) < _FEWEST_TO_CHOOSE:
        return None
    done = [
        (part.offsets[: len(run)], part.lengths[: len(run)])
        for part, run in zip(parts, runs, strict=True)
    ]
    offsets, lengths = np.concatenate(done, axis=1)
    medium = TimedRequests.of_reads(offsets, lengths, np.concatenate(runs)).medium()
    # A compact tree has too few far reads to show the medium.
    names = [MODEL_OF_MEDIUM[medium]] if medium else list(MODEL_OF_MEDIUM.values())
    names += ["hdd-uncached"] if "hdd" in names else []
    walk = assessment.of(Walk.of_tar)

    def distance(name: str) -> float:
        return abs(math.log(walk.seconds(select_model(assessment.manifest, name)) / seconds))

    return min(names, key=distance)
