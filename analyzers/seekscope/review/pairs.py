# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One workload's runs on both sides, and the pairs of them that can be compared."""

import collections
from typing import NamedTuple

from msgspec.structs import replace

from seekscope.bench.results import BenchResult, PhaseFigures, Run

# Whether an unmount commits the journal once or twice is a race, and a commit has so many flushes.
_RACING_FLUSHES = 4


class PairedResults(NamedTuple):
    """One workload's results on both sides. Runs at the same index share a seed."""

    base: BenchResult
    candidate: BenchResult

    @property
    def comparable_runs(self) -> tuple[list[Run], list[Run]]:
        """Each side's runs, without the flushes that only a race added.

        A pair with an incomplete run is left out, as that run looks too cheap.
        """
        pairs, steady = self._complete_pairs, self.steady_flush_phases
        return [_evened(a, b, steady) for a, b in pairs], [_evened(b, a, steady) for a, b in pairs]

    @property
    def steady_flush_phases(self) -> set[str]:
        """The phases in which one side has a few flushes more in every pair, which is no race."""
        extras = collections.defaultdict[str, list[int]](list)
        for base, candidate in self._complete_pairs:
            for a, b in zip(base.phases, candidate.phases, strict=True):
                extras[a.name].append(_extra_flushes(b, a))
        return {
            name
            for name, each in extras.items()
            if (min(each) > 0 or max(each) < 0) and min(map(abs, each)) <= _RACING_FLUSHES
        }

    @property
    def _complete_pairs(self) -> list[tuple[Run, Run]]:
        pairs = zip(self.base.runs, self.candidate.runs, strict=True)
        return [(a, b) for a, b in pairs if a.complete and b.complete]


def _extra_flushes(phase: PhaseFigures, other: PhaseFigures) -> int:
    return (phase.flushes or 0) - (other.flushes or 0)


def _evened(run: Run, other: Run, steady: set[str]) -> Run:
    """Return `run` with no more flushes than `other` in each phase where it has only a few more."""
    phases = []
    for own, others in zip(run.phases, other.phases, strict=True):
        extra = _extra_flushes(own, others)
        if run.flush_seconds and 0 < extra <= _RACING_FLUSHES and own.name not in steady:
            phases.append(_with_fewer_flushes(own, extra, run.flush_seconds))
        else:
            phases.append(own)
    return replace(run, phases=phases)


def _with_fewer_flushes(
    phase: PhaseFigures, count: int, prices: tuple[float, float, float]
) -> PhaseFigures:
    low, best, high = (count * price for price in prices)
    ends, parts = phase.modelled_seconds_range, dict(phase.parts or {})
    if flushes := parts.get("flushes"):
        seconds, requests = flushes.seconds - best, flushes.requests - count
        parts["flushes"] = replace(flushes, seconds=seconds, requests=requests)
    return replace(
        phase,
        flushes=(phase.flushes or 0) - count,
        modelled_seconds=(phase.modelled_seconds or 0) - best,
        modelled_seconds_range=ends and (ends[0] - low, ends[1] - high),
        parts=phase.parts and parts,
    )
