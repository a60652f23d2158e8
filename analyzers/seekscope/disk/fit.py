# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Fitting a disk's figures to timed requests.

The shape of the cache decides which reads seek, so it is found by a search. For one shape, the
prices come from a regression that discounts outliers, and are then scaled to the measured total.
"""

import functools
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import brentq, least_squares

from seekscope.disk.choice import MODEL_OF_MEDIUM
from seekscope.disk.drive import Drive
from seekscope.disk.latencies import TimedRequests
from seekscope.disk.models import DISKS, DiskModel, DiskSpec, Mask, Seconds, Travel

FEWEST_REQUESTS = 50  # Of one kind, reads or writes, to fit its prices.
FEWEST_FAR_READS = 40  # To tell the time of a turn.

_LEAST_GAIN = 0.03  # A cache must explain this share of the error to be believed.
_LEAST_TURN_MS, _MOST_TURN_MS = 3.5, 17  # A little beyond 15,000 and 3,600 rpm.
_ROUND_TRIP_MS = 0.4


class _Shape(NamedTuple):
    """The keys of a DiskSpec that decide which reads hit."""

    cache_segments: int
    segment_kib: int
    look_behind_kib: int
    growth_kib: int
    aligned_segments: bool


_LARGEST = {"cache_segments": 256} | dict.fromkeys(
    ("segment_kib", "look_behind_kib", "growth_kib"), 16384
)
_FIRST_SHAPES = [
    [_Shape(segments, kib, kib // 8, 1, aligned) for segments in (2, 32) for kib in (128, 1024)]
    for aligned in (False, True)
]
_STEPS = (4, 2, 1.4, 1.15, 1.05)


class _Fit(NamedTuple):
    """Until the end, rpm is 0 and the half turn is part of each seek."""

    error: float
    spec: DiskSpec


def predict(spec: DiskSpec, requests: TimedRequests) -> Seconds:
    """Return the modelled time of each of `requests`. `spec` must have a stroke."""
    return _price(spec, requests, _travel(spec, requests))


def _model(spec: DiskSpec) -> DiskModel:
    return DiskModel("", spec, (round((spec.stroke_gb or 0) * 1e9),))


def _travel(spec: DiskSpec, requests: TimedRequests) -> Travel:
    return Drive(_model(spec)).travel(requests.starts, requests.lengths, requests.writes)


def _price(spec: DiskSpec, requests: TimedRequests, travel: Travel) -> Seconds:
    transfer = _model(spec).transfer_cost(requests.lengths, requests.writes)
    return transfer + Drive(_model(spec)).positioning(travel, requests.writes, transfer)


def fit(requests: TimedRequests, stroke_bytes: int, earlier: DiskSpec | None = None) -> DiskSpec:
    """Return the figures that best give the times of `requests`.

    What the requests do not show stays as in the built-in model of their medium. The search for
    the cache starts from an `earlier` fit, if there is one.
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
        spec = _scaled_to_total(_fit_cache(spec, requests, reads, earlier), requests, reads)
    if writes.sum() >= FEWEST_REQUESTS:
        spec = _fit_writes(spec, requests, writes)
    return _with_rotation(spec, requests)


def _fit_cache(
    usual: DiskSpec, requests: TimedRequests, reads: Mask, earlier: DiskSpec | None
) -> DiskSpec:
    rotates = requests.medium() == "rotating"

    @functools.cache
    def fitted(shape: _Shape) -> _Fit:
        return _fit_reads(
            replace(usual, **shape._asdict(), read_ahead_kib=0), requests, reads, rotates
        )

    def error(shape: _Shape) -> float:
        return fitted(shape).error

    if earlier and earlier.cache_segments:
        starts = [_Shape(*(getattr(earlier, key) for key in _Shape._fields))]
    else:
        starts = [min(shapes, key=error) for shapes in _FIRST_SHAPES]
    cached = fitted(min((_descend(shape, error) for shape in starts), key=error))
    plain = (replace(usual, cache_segments=0, read_ahead_kib=kib) for kib in (0, 64, 256, 1024))
    uncached = min(
        (_fit_reads(each, requests, reads, rotates) for each in plain), key=lambda fit: fit.error
    )
    return cached.spec if cached.error < (1 - _LEAST_GAIN) * uncached.error else uncached.spec


def _descend(shape: _Shape, error: Callable[[_Shape], float]) -> _Shape:
    """Return the best shape near `shape`, changing one size at a time in ever finer steps."""
    for step in _STEPS:
        last = None
        while shape != last:
            last = shape
            for key, largest in _LARGEST.items():
                size = getattr(shape, key)
                larger = min(max(round(size * step), size + 1), largest)
                sizes = (size, larger, max(round(size / step), 1))
                shape = min(
                    (_Shape._make((shape._asdict() | {key: each}).values()) for each in sizes),
                    key=error,
                )
        # What a segment grows by shows only once its size is right, so it starts afresh.
        if not shape.aligned_segments:
            shape = min(shape, shape._replace(growth_kib=shape.segment_kib // 2 + 1), key=error)
    return shape


def _fit_reads(start: DiskSpec, requests: TimedRequests, reads: Mask, rotates: bool) -> _Fit:
    def with_prices(
        request: float,
        rate: float,
        near: float,
        further: float,
        wait: float,
        look_ahead: float,
        overlap: float,
    ) -> DiskSpec:
        return replace(
            start,
            request_ms=request,
            transfer_mb_s=rate,
            track_seek_ms=max(near, least),
            full_seek_ms=max(near, least) + further,
            request_overlap=min(overlap, 1),
            look_ahead_wait=min(wait, 1),
            least_look_ahead_ms=look_ahead if start.cache_segments else 0,
        )

    # If seeks are rare, a regression would take them for outliers, and the drive for flash.
    least = _LEAST_TURN_MS / 2 if rotates else 0
    near, further = start.track_seek_ms, start.full_seek_ms - start.track_seek_ms
    guess = [start.request_ms, start.transfer_mb_s, near, further, 0.7, near / 4, 0.5]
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
) -> _Fit:
    """Return `with_prices(*prices)` for the prices that best give the times of `rows`."""
    travel, real = _travel(with_prices(*guess), requests), requests.seconds[rows]
    unit = real.mean() / 10 if robust else real.std() + real.min()  # A larger error is an outlier.
    # Logarithms keep the prices positive. Their distance from the guess counts a little, which
    # holds a price in place if the requests say nothing of it.
    start = np.log(np.clip(guess, 1e-2, 1e4))

    def errors(logs: Seconds) -> Seconds:
        modelled = _price(with_prices(*np.exp(logs).tolist()), requests, travel)[rows]
        return np.concatenate(((modelled - real) / unit, (logs - start) / 4))

    loss: Literal["soft_l1", "linear"] = "soft_l1" if robust else "linear"
    found = least_squares(errors, start, bounds=(-6.5, 11), loss=loss, ftol=1e-3, max_nfev=30)
    return _Fit(float(found.cost), with_prices(*np.exp(found.x).tolist()))


def _scaled_to_total(spec: DiskSpec, requests: TimedRequests, reads: Mask) -> DiskSpec:
    """Add what the regression discounted: to the seeks if they dominate, or else to everything."""
    travel = _travel(spec, requests)
    transfer = _model(spec).transfer_cost(requests.lengths[reads]).sum()
    seeks_dominate = transfer < requests.seconds[reads].sum() / 2

    def scaled(factor: float) -> DiskSpec:
        rest = 1 if seeks_dominate else factor
        return replace(
            spec,
            track_seek_ms=spec.track_seek_ms * factor,
            full_seek_ms=spec.full_seek_ms * factor,
            request_ms=spec.request_ms * rest,
            transfer_mb_s=spec.transfer_mb_s / rest,
        )

    def excess(factor: float) -> float:
        return float((_price(scaled(factor), requests, travel) - requests.seconds)[reads].sum())

    return scaled(brentq(excess, 0.1, 10)) if excess(0.1) < 0 < excess(10) else spec


def _with_rotation(spec: DiskSpec, requests: TimedRequests) -> DiskSpec:
    """Name the medium and, for a drive, part the half turn from the seek. No price changes."""
    if spec.track_seek_ms < _LEAST_TURN_MS / 4 or requests.medium() in ("flash", "remote"):
        is_remote = spec.request_ms + spec.track_seek_ms > _ROUND_TRIP_MS
        return replace(spec, medium="remote" if is_remote else "flash")
    turn_ms, far = 60_000 / DISKS["hdd"].rpm, requests.first_visits()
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
