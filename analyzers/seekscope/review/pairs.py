# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One workload's runs on both sides, and the pairs of them that can be compared."""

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
        pairs = zip(self.base.runs, self.candidate.runs, strict=True)
        complete = [(a, b) for a, b in pairs if a.complete and b.complete]
        return [_evened(a, b) for a, b in complete], [_evened(b, a) for a, b in complete]


def _evened(run: Run, other: Run) -> Run:
    """Return `run` with no more flushes than `other` in each phase where it has only a few more."""
    if not run.flush_seconds:
        return run
    phases = [
        _with_fewer_flushes(own, extra, run.flush_seconds) if 0 < extra <= _RACING_FLUSHES else own
        for own, others in zip(run.phases, other.phases, strict=True)
        for extra in [(own.flushes or 0) - (others.flushes or 0)]
    ]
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
