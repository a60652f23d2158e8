# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The sequential rule: in which order the sides run, when the runs are looked at, and when to stop.

Each look is a chance of a false alarm. So their number is fixed first, and they share the risk.
"""

import math
import random
import statistics
from collections.abc import Sequence

from seekscope.review.costs import ReviewedMetric, VerdictRules, review_metrics
from seekscope.review.pairs import PairedResults

SIDES = ("base", "candidate")
DEFAULT_BUDGET = 32

# 4, 6, 8, 12, 16, 24, 32 and so on.
_LOOKS = [pairs << doublings for doublings in range(8) for pairs in (4, 6)]
_PAIRS_TO_RULE_OUT_A_RACE = 8  # In fewer, one side may lose it every time by chance.


def looks_within(budget: int) -> list[int]:
    """Return the numbers of pairs after which the runs are judged."""
    return [*(pairs for pairs in _LOOKS if pairs < budget), budget]


def order_of_pair(first_seed: int, number: int) -> tuple[str, ...]:
    """Return the sides of pair `number`, from 0, in the order of running.

    Each side goes first in one of every two pairs, so that drift favours neither.
    """
    swapped = random.Random(f"turns {first_seed} {number // 2}").getrandbits(1)
    return SIDES[::-1] if (swapped + number) % 2 else SIDES


def is_decided(pairing: PairedResults, rules: VerdictRules) -> bool:
    """Return whether more pairs of this workload could not change the verdict."""
    if 2 * len(pairing.comparable_runs[0]) < len(pairing.base.runs):
        return True  # The tracer cannot keep up.
    if pairing.steady_flush_phases and len(pairing.base.runs) < _PAIRS_TO_RULE_OUT_A_RACE:
        return False
    costs = [metric for metric in review_metrics(pairing, rules) if metric.decides]
    if any(cost.outcome == "worse" for cost in costs):
        return True
    may_have_fallen = any(cost.beyond_threshold and not cost.end for cost in costs)
    has_fallen = any(cost.outcome and not cost.end for cost in costs)
    return not any(cost.may_have_risen for cost in costs) and (has_fallen or not may_have_fallen)


def pairs_to_settle(costs: Sequence[ReviewedMetric]) -> int | None:
    """Return about how many pairs would decide these open `costs`, or None if too many would."""
    needed = []
    for cost in costs:
        change, allowed = math.log(cost.ratio), math.log1p((cost.threshold or 0) / 100)
        # A rise must be told from none, and anything less from the threshold.
        room = change if change > allowed else allowed - change
        spread = statistics.stdev(
            math.log(b / a) if a and b else 0
            for a, b in zip(cost.a.values, cost.b.values, strict=True)
        )
        # Four standard errors are about what the corrections ask for.
        needed.append(((4 * spread / room) ** 2 if room else math.inf, cost.a.n + 1))
    pairs = max(map(max, needed))
    return next((look for look in _LOOKS if look >= pairs), None)
