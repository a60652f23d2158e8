# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Tests of whether two sets of measurements differ. Every difference is B minus A."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

MIN_RUNS = 3

# ministat looks t up in a table of three decimals and 100 rows, then takes the normal curve.
_TABLE_DECIMALS = 3
_TABLE_ROWS = 100
# Beyond this many differences between runs, Mann-Whitney's estimate takes too much memory.
_MAX_DIFFERENCES = 25_000_000


@dataclass(frozen=True)
class Summary:
    """One set of measurements. As in Debian's ministat, an even set has the upper median."""

    n: int
    min: float
    max: float
    median: float
    mean: float
    stddev: float | None
    values: list[float]


@dataclass(frozen=True)
class Estimate:
    """A difference and its test. With too few runs, all but the difference is None."""

    difference: float
    margin: float | None = None
    p_value: float | None = None
    significant: bool | None = None


def summarise(values: Sequence[float]) -> Summary:
    """Return the statistics of one or more measurements."""
    return Summary(
        n=len(values),
        min=min(values),
        max=max(values),
        median=statistics.median_high(values),
        mean=statistics.mean(values),
        stddev=statistics.stdev(values) if len(values) > 1 else None,
        values=list(values),
    )


def _variance(summary: Summary) -> float:
    return (summary.stddev or 0.0) ** 2


def _critical_t(freedom: float, confidence: float) -> float:
    return float(special.stdtrit(freedom, (1 + confidence) / 2))


def _t_test(difference: float, error: float, freedom: float, critical: float) -> Estimate:
    if error == 0:
        # A figure that never varies has either moved or not: there is no noise to explain it.
        return Estimate(difference, 0.0, float(difference == 0), difference != 0)
    p_value = 2 * float(special.stdtr(freedom, -abs(difference) / error))
    return Estimate(difference, critical * error, p_value, abs(difference) > critical * error)


def pooled_deviation(a: Summary, b: Summary) -> float:
    """Return the pooled standard deviation, which assumes that both sets have one variance."""
    return math.sqrt(((a.n - 1) * _variance(a) + (b.n - 1) * _variance(b)) / (a.n + b.n - 2))


def student(a: Summary, b: Summary, confidence: float) -> Estimate:
    """Return Student's t test with pooled variance, to the same digits as ministat."""
    if min(a.n, b.n) < MIN_RUNS:
        return Estimate(b.mean - a.mean)
    freedom = a.n + b.n - 2
    critical = _critical_t(freedom if freedom <= _TABLE_ROWS else math.inf, confidence)
    error = pooled_deviation(a, b) * math.sqrt(1 / a.n + 1 / b.n)
    return _t_test(b.mean - a.mean, error, freedom, round(critical, _TABLE_DECIMALS))


def welch(a: Summary, b: Summary, confidence: float) -> Estimate:
    """Return Welch's t test, which lets the two variances differ."""
    if min(a.n, b.n) < MIN_RUNS:
        return Estimate(b.mean - a.mean)
    total = _variance(a) / a.n + _variance(b) / b.n
    share = _variance(a) / a.n / total if total else 0.5
    freedom = 1 / (share**2 / (a.n - 1) + (1 - share) ** 2 / (b.n - 1))
    return _t_test(b.mean - a.mean, math.sqrt(total), freedom, _critical_t(freedom, confidence))


def enough_for_ranks(a: Summary, b: Summary, confidence: float) -> bool:
    """Return whether the U test could reach `confidence`, were the sets not to overlap."""
    return math.comb(a.n + b.n, a.n) >= 2 / (1 - confidence)


def mann_whitney(a: Summary, b: Summary, confidence: float) -> Estimate:
    """Return the U test. Its difference is the median of all differences (Hodges-Lehmann)."""
    from scipy import stats  # It takes a second to import, and only this test needs it.

    if a.n * b.n <= _MAX_DIFFERENCES:
        shift = float(np.median(np.subtract.outer(b.values, a.values)))
    else:
        shift = b.median - a.median
    if min(a.n, b.n) < MIN_RUNS or not enough_for_ranks(a, b, confidence):
        return Estimate(shift)
    if min(a.min, b.min) == max(a.max, b.max):
        return Estimate(shift, None, 1.0, significant=False)
    p_value = float(stats.mannwhitneyu(a.values, b.values).pvalue)
    return Estimate(shift, None, p_value, p_value <= 1 - confidence)


def paired_log_ratio(
    a: Sequence[float], b: Sequence[float], confidence: float, *, floor: float
) -> Estimate:
    """Return Student's t test on ln(b / a) of paired runs. Difference and margin are logarithms.

    A value below `floor` counts as `floor`, so that a figure may be zero.
    """
    ratios = summarise([math.log(max(y, floor) / max(x, floor)) for x, y in zip(a, b, strict=True)])
    if ratios.n < MIN_RUNS:
        return Estimate(ratios.mean)
    error = math.sqrt(_variance(ratios) / ratios.n)
    return _t_test(ratios.mean, error, ratios.n - 1, _critical_t(ratios.n - 1, confidence))


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the p-values corrected for multiple testing, by Holm's method."""
    corrected = [1.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        corrected[index] = min(highest, 1.0)
    return corrected
