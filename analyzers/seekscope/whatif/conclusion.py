# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the replays of `whatif` come to, in a few sentences."""

from seekscope.base.units import format_seconds, format_share
from seekscope.whatif.comparison import LayoutCosts, PolicyComparison

_LEAST_SHARE = 0.1  # A replay is no closer than this to a real kernel.


def conclude(comparison: PolicyComparison) -> list[str]:
    """Return them. A replay is only ever ranked against a replay of the same steps."""
    own = comparison.baseline
    others = [each for each in comparison.policies if each is not own]
    best = min(others, key=_seconds, default=None)
    if own is None:
        assert best
        return [
            "No policy here models this file system's own allocator, so the replays compare only "
            "with each other.",
            f"A cold read is quickest under {best.name}: {format_seconds(_seconds(best))}.",
        ]
    sentences = [_against_actual(comparison, own)]
    if best and _seconds(best) < (1 - _LEAST_SHARE) * _seconds(own):
        sentences.append(
            f"Under {best.name} that read would take {_change(best, own)}. Once both have aged, it "
            f"takes {format_seconds(best.aged_walk_seconds)} against "
            f"{format_seconds(own.aged_walk_seconds)}."
        )
    elif best:
        sentences.append(f"No other policy shortens that read by {format_share(_LEAST_SHARE)}.")
    return sentences


def _against_actual(comparison: PolicyComparison, own: LayoutCosts) -> str:
    actual, is_recorded = comparison.actual, comparison.scenario.recorded
    gives = "these steps give" if is_recorded else "a new copy has"
    seconds = format_seconds(_seconds(own))
    replay = f"Under its own policy, {own.name}, {gives} a cold read of {seconds}."
    if actual is None:
        return replay
    if abs(_seconds(actual) - _seconds(own)) <= _LEAST_SHARE * _seconds(actual):
        return f"{replay} That of the actual layout is about the same."
    if is_recorded or _seconds(actual) < _seconds(own):
        return f"{replay} That of the actual layout takes {_change(actual, own)}."
    return (
        f"{replay} That of the actual layout takes {_change(actual, own)}, which comes of its age "
        "and the order of its writes, not of the policy: see `seekscope fix`."
    )


def _seconds(costs: LayoutCosts) -> float:
    return costs.layout.walk_seconds


def _change(costs: LayoutCosts, base: LayoutCosts) -> str:
    ratio = _seconds(costs) / (_seconds(base) or 1)
    share = f"{format_share(abs(ratio - 1))} {'less' if ratio < 1 else 'more'}"
    change = share if ratio < 2 else f"{ratio:.1f} times as long"
    return f"{format_seconds(_seconds(costs))}, {change}"
