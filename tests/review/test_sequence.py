# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The sequential rule, on simulated runs whose truth is known."""

import collections
import random

import pytest

from seekscope.review.costs import VerdictRules
from seekscope.review.pairs import PairedResults
from seekscope.review.sequence import SIDES, is_decided, looks_within, order_of_pair
from seekscope.review.verdict import judge_runs
from tests.support.benches import phased

LOOKS = looks_within(32)


def simulated_review(seed, factor, noise, confidence=99):
    """The verdict and the pairs that it took, on a machine that gets slower with every run."""
    draw, rules = random.Random(seed), VerdictRules(threshold=5, confidence=confidence, looks=7)
    seconds = {side: {"write": [], "read": []} for side in SIDES}
    for number in range(LOOKS[-1]):
        size = draw.uniform(1, 3)
        for turn, side in enumerate(order_of_pair(seed, number)):
            for phase, values in seconds[side].items():
                change = factor if (side, phase) == ("candidate", "read") else 1
                drift = 1.002 ** (2 * number + turn)
                values.append(size * change * drift * draw.lognormvariate(0, noise))
        if number + 1 in LOOKS:
            pairing = PairedResults(*(phased(**seconds[side]) for side in SIDES))
            if is_decided(pairing, rules):
                break
    return judge_runs([pairing], rules).verdict, number + 1


def verdicts(count, *arguments):
    return collections.Counter(simulated_review(seed, *arguments)[0] for seed in range(count))


def test_looking_often_keeps_the_rate_of_false_alarms():
    # So much noise that every significant change is beyond the threshold.
    found = verdicts(150, 1, 0.3, 90)
    assert found["regression"] + found["improvement"] <= 15
    assert found["no-difference"] <= 1


def test_a_rise_just_above_the_threshold_seldom_passes():
    assert verdicts(100, 1.055, 0.02)["no-difference"] <= 1


def test_quiet_runs_stop_early_and_noisy_ones_go_on():
    assert simulated_review(1, 1, 0.002) == ("no-difference", 4)
    verdict, pairs = simulated_review(1, 1.34, 0.15)
    assert (verdict, pairs > 4) == ("regression", True)
    assert simulated_review(1, 1, 0.3) == ("inconclusive", 32)


@pytest.mark.parametrize(
    ("budget", "looks"), [(3, [3]), (4, [4]), (10, [4, 6, 8, 10]), (32, [4, 6, 8, 12, 16, 24, 32])]
)
def test_the_looks(budget, looks):
    assert looks_within(budget) == looks


def test_the_order_is_balanced_at_every_look_and_shuffled():
    firsts = [tuple(order_of_pair(seed, n)[0] for n in range(32)) for seed in range(10)]
    for order in firsts:
        assert [2 * order[:pairs].count("base") for pairs in LOOKS] == LOOKS
    assert len(set(firsts)) == 10
