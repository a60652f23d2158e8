# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Fitting a disk's figures to timed requests.

The shape of the cache decides which reads seek, so each likely shape is tried. For one shape, the
prices come from a regression that discounts outliers, and are then scaled to the measured total.
"""

import dataclasses
import itertools
from collections.abc import Callable, Iterable

import numpy as np
from msgspec.structs import replace
from scipy.optimize import least_squares

from seekscope.disk.cache import ReadCache, Travel
from seekscope.disk.choice import MODEL_OF_MEDIUM
from seekscope.disk.latencies import TimedRequests
from seekscope.disk.models import DISKS, DiskModel, DiskSpec, Mask, Seconds

FEWEST_REQUESTS = 50  # Of one kind, reads or writes, to fit its prices.
FEWEST_FAR_READS = 40  # To tell the time of a turn.

_SEGMENTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256)
_SEGMENT_KIB = (32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 8192)
_LOOK_BEHIND_KIB = (0, 16, 32, 64, 128, 256, 512, 1024, 4096)
_LEAST_GAIN = 0.03  # A cache must explain this share of the error to be believed.
_LEAST_TURN_MS, _MOST_TURN_MS = 3.5, 17  # A little beyond 15,000 and 3,600 rpm.
_LEAST_SEEK_MS = 1.5  # With less, even at a full stroke, nothing rotates.
_ROUND_TRIP_MS = 0.4


@dataclasses.dataclass(frozen=True)
class _Candidate:
    """Figures under test. All of a short seek, the rotation too, is in their `track_seek_ms`."""

    spec: DiskSpec
    error: float


def predict(spec: DiskSpec, requests: TimedRequests) -> Seconds:
    """Return the modelled time of each of `requests`. `spec` must have a stroke."""
    return _price(spec, requests, _travel(spec, requests))


def _travel(spec: DiskSpec, requests: TimedRequests) -> Travel:
    if spec.cache_segments:
        ends = requests.starts + requests.lengths
        return ReadCache(spec).serve(requests.starts, ends, requests.writes)
    return Travel(requests.distances, np.zeros_like(requests.writes))


def _price(spec: DiskSpec, requests: TimedRequests, travel: Travel) -> Seconds:
    model = DiskModel("", spec, (round((spec.stroke_gb or 0) * 1e9),))
    positioning = model.positioning_cost(*travel, requests.writes)
    return positioning + model.transfer_cost(requests.lengths, requests.writes)


def fit(requests: TimedRequests, stroke_bytes: int) -> DiskSpec:
    """Return the figures that best give the times of `requests`.

    What the requests do not show stays as in the built-in model of their medium.
    """
    usual = DISKS[MODEL_OF_MEDIUM[requests.medium() or "rotating"]]
    half_turn = 30_000 / usual.rpm if usual.rpm else 0
    spec = replace(
        usual,
        medium=None,
        rpm=0,
        stroke_gb=stroke_bytes / 1e9,
        track_seek_ms=usual.track_seek_ms + half_turn,
        full_seek_ms=usual.full_seek_ms + half_turn,
    )
    reads, writes = requests.timed & ~requests.writes, requests.timed & requests.writes
    if reads.sum() >= FEWEST_REQUESTS:
        spec = _scaled_to_total(_fit_cache(spec, requests, reads), requests, reads)
    if writes.sum() >= FEWEST_REQUESTS:
        spec = _fit_writes(spec, requests, writes)
    return _with_rotation(spec, requests)


def _fit_cache(usual: DiskSpec, requests: TimedRequests, reads: Mask) -> DiskSpec:
    def best_of(shapes: Iterable[DiskSpec]) -> _Candidate:
        return min(
            (_fit_reads(each, requests, reads) for each in shapes), key=lambda each: each.error
        )

    # A drive's read-ahead lies in its segments, if it has any.
    uncached = best_of(
        replace(usual, cache_segments=0, read_ahead_kib=kib) for kib in (0, 64, 256, 1024)
    )
    coarse = itertools.product(_SEGMENTS[::4], _SEGMENT_KIB[::4])
    best = best_of(
        replace(usual, cache_segments=n, segment_kib=kib, look_behind_kib=0, read_ahead_kib=0)
        for n, kib in coarse
    )
    choices = {
        "look_behind_kib": _LOOK_BEHIND_KIB,
        "segment_kib": _SEGMENT_KIB,
        "cache_segments": _SEGMENTS,
    }
    for key, values in [*choices.items()] * 2:
        best = best_of(replace(best.spec, **{key: value}) for value in values)
    return best.spec if best.error < (1 - _LEAST_GAIN) * uncached.error else uncached.spec


def _fit_reads(start: DiskSpec, requests: TimedRequests, reads: Mask) -> _Candidate:
    def with_prices(
        request: float, rate: float, near: float, further: float, wait: float
    ) -> DiskSpec:
        return replace(
            start,
            request_ms=request,
            transfer_mb_s=rate,
            track_seek_ms=near,
            full_seek_ms=near + further,
            look_ahead_wait=min(wait, 1),
        )

    further = start.full_seek_ms - start.track_seek_ms
    guess = [start.request_ms, start.transfer_mb_s, start.track_seek_ms, further, 0.8]
    return _regress(with_prices, guess, requests, reads, robust=True)


def _fit_writes(start: DiskSpec, requests: TimedRequests, writes: Mask) -> DiskSpec:
    def with_prices(request: float, rate: float, wait: float) -> DiskSpec:
        return replace(
            start, write_request_ms=request, write_mb_s=rate, write_seek_wait=min(wait, 1)
        )

    guess = [start.request_ms, start.transfer_mb_s, 0.3]
    return _regress(with_prices, guess, requests, writes, robust=False).spec


def _regress(
    with_prices: Callable[..., DiskSpec],
    guess: list[float],
    requests: TimedRequests,
    rows: Mask,
    *,
    robust: bool,
) -> _Candidate:
    """Return `with_prices(*prices)` for the prices that best give the times of `rows`."""
    travel = Travel(*(column[rows] for column in _travel(with_prices(*guess), requests)))
    chosen = requests.select(rows)
    unit = float(np.quantile(chosen.seconds, 0.1))  # About the time of a request with no seek.
    # Logarithms keep the prices positive. Their distance from the guess counts a little, which
    # holds a price in place if the requests say nothing of it.
    start = np.log(np.clip(guess, 1e-2, 1e4))

    def errors(logs: Seconds) -> Seconds:
        modelled = _price(with_prices(*np.exp(logs).tolist()), chosen, travel)
        return np.concatenate(((modelled - chosen.seconds) / unit, (logs - start) / 2))

    found = least_squares(
        errors,
        start,
        bounds=(-6.5, 11),
        loss="soft_l1" if robust else "linear",
        ftol=1e-4,
        max_nfev=50,
    )
    return _Candidate(with_prices(*np.exp(found.x).tolist()), float(found.cost))


def _scaled_to_total(spec: DiskSpec, requests: TimedRequests, reads: Mask) -> DiskSpec:
    """Add what the regression discounted: to the seeks if they dominate, or else to everything."""
    for _ in range(3):  # A dearer seek also changes which gaps are read through.
        modelled = predict(spec, requests)[reads].sum()
        seeking = (
            modelled
            - predict(replace(spec, track_seek_ms=0, full_seek_ms=0), requests)[reads].sum()
        )
        missing = requests.seconds[reads].sum() - modelled
        factor = float(1 + missing / (seeking if seeking > modelled / 2 else modelled))
        factor = max(factor, 0.1)
        spec = replace(
            spec, track_seek_ms=spec.track_seek_ms * factor, full_seek_ms=spec.full_seek_ms * factor
        )
        if seeking <= modelled / 2:
            spec = replace(
                spec, request_ms=spec.request_ms * factor, transfer_mb_s=spec.transfer_mb_s / factor
            )
    return spec


def _with_rotation(spec: DiskSpec, requests: TimedRequests) -> DiskSpec:
    """Name the medium and, for a drive, part the half turn from the seek. No price changes."""
    if spec.full_seek_ms < _LEAST_SEEK_MS or spec.track_seek_ms < _LEAST_TURN_MS / 4:
        is_remote = spec.request_ms + spec.track_seek_ms > _ROUND_TRIP_MS
        return replace(spec, medium="remote" if is_remote else "flash")
    turn_ms, far = 60_000 / DISKS["hdd"].rpm, requests.far_reads()
    if len(far) >= FEWEST_FAR_READS:
        # What is left of a far read's time is spread evenly over one turn.
        low, high = np.quantile((requests.seconds - predict(spec, requests))[far], [0.15, 0.85])
        turn_ms = float(np.clip((high - low) / 0.7 * 1e3, _LEAST_TURN_MS, _MOST_TURN_MS))
    half = min(turn_ms / 2, spec.track_seek_ms)
    return replace(
        spec,
        medium="rotating",
        rpm=30_000 / half,
        track_seek_ms=spec.track_seek_ms - half,
        full_seek_ms=spec.full_seek_ms - half,
    )
