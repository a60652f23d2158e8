# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The verdict, on runs whose truth is known."""

import math
import random

import pytest
from scipy import stats

from seekscope.compare.statistics import holm, paired_log_ratio
from seekscope.findings.finding import Finding
from seekscope.review.costs import VerdictRules
from seekscope.review.output import headline, workload_section
from seekscope.review.pairs import PairedResults
from seekscope.review.verdict import judge_runs
from tests.support.benches import bench, phased

RULES = VerdictRules(threshold=5, confidence=99)
SECONDS = [10, 14, 9, 20, 12, 16]  # Seeds differ far more than sides do.


def pairing(before, after, figure="modelled_seconds"):
    return PairedResults(bench(**{figure: before}), bench(**{figure: after}))


def scaled(factor, noise=0.01, seed=0):
    draw = random.Random(seed)
    return [value * factor * draw.lognormvariate(0, noise) for value in SECONDS]


@pytest.mark.parametrize(
    ("factor", "verdict"),
    [(1.1, "regression"), (1 / 1.1, "improvement"), (1, "no-difference"), (1.02, "no-difference")],
)
def test_a_change_must_pass_the_threshold(factor, verdict):
    judgement = judge_runs([pairing(SECONDS, scaled(factor))], RULES)
    assert judgement.verdict == verdict
    assert judgement.regressed == ["ports.tar.modelled_seconds"] * (verdict == "regression")
    assert judgement.metrics[0].percent == pytest.approx(100 * (factor - 1), abs=1.5)


def test_a_large_change_that_is_not_proven_is_no_pass():
    judgement = judge_runs([pairing(SECONDS, [10, 42, 9, 19, 12, 17])], RULES)
    assert judgement.metrics[0].percent > 15
    assert judgement.verdict == "inconclusive"
    assert "do not rule out a rise of" in judgement.doubts[0]
    assert "pass --max-runs" in judgement.doubts[0]


def test_a_pass_needs_every_deciding_cost():
    sides = pairing(SECONDS, SECONDS)
    sides.base.runs[0].not_recorded = {"names": "no function probes"}
    judgement = judge_runs([sides], RULES)
    assert judgement.verdict == "inconclusive"
    assert "name-cache misses, which could not be recorded: no function" in judgement.doubts[0]


@pytest.mark.parametrize(
    ("tar", "rm", "verdict"),
    [
        (1, 1.3, "no-difference"),  # 0.3% of the whole.
        (1, 2, "regression"),
        (0.6, 2, "improvement"),  # It saves forty times as much.
        (0.6, 9, "regression"),
    ],
)
def test_a_minor_phase_is_judged_beside_the_total(tar, rm, verdict):
    minor = [value / 100 for value in SECONDS]
    base = phased(tar=SECONDS, rm=minor)
    candidate = phased(tar=scaled(tar, 0.001), rm=[value * rm for value in minor])
    judgement = judge_runs([PairedResults(base, candidate)], RULES)
    assert judgement.verdict == verdict
    total = judgement.totals[0].modelled_seconds
    assert total.percent == pytest.approx(100 * ((tar + rm / 100) / 1.01 - 1), abs=0.2)


@pytest.mark.parametrize(
    ("extras", "verdict"), [([4, 0, -4, 4], "no-difference"), ([4] * 4, "regression")]
)
def test_one_commit_more_is_a_race_unless_it_is_always_there(extras, verdict):
    sides = PairedResults(
        bench(modelled_seconds=[0.2] * 4, flushes=[10] * 4),
        bench(modelled_seconds=[0.2 + n / 100 for n in extras], flushes=[10 + n for n in extras]),
    )
    for run in (run for side in sides for run in side.runs):
        run.flush_seconds = (0.01, 0.01, 0.01)
    assert judge_runs([sides], RULES).verdict == verdict


@pytest.mark.parametrize(
    ("unhealthy", "verdict"),
    [
        (["candidate"], "regression"),
        (["base"], "inconclusive"),
        (["base", "candidate"], "inconclusive"),
    ],
)
def test_a_fault_fails_a_side_whatever_its_speed(unhealthy, verdict):
    sides = pairing(SECONDS, scaled(0.5))
    for name in unhealthy:
        getattr(sides, name).runs[-1].faults = ["fsck failed"]
    judgement = judge_runs([sides], RULES)
    assert judgement.verdict == verdict
    assert f"The {unhealthy[0]} is not healthy: fsck failed." in headline(judgement)[1]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (500, 500, "no-difference"),
        (500, 600, "regression"),
        (500, 501, "no-difference"),
        (0, 0, "no-difference"),
        (0, 2, "no-difference"),
        (0, 400, "regression"),
    ],
)
def test_figures_that_never_vary(before, after, verdict):
    assert judge_runs([pairing([before] * 3, [after] * 3, "rpcs")], RULES).verdict == verdict


def test_one_pair_gives_no_verdict():
    judgement = judge_runs([pairing([1], [100])], RULES)
    assert (judgement.verdict, judgement.metrics[0].significant) == ("inconclusive", None)


def test_lost_events_never_pass():
    sides = pairing(SECONDS, SECONDS)
    sides.candidate.runs[2].lost_events = 7
    judgement = judge_runs([sides], RULES)
    assert (judgement.verdict, judgement.lost_events) == ("inconclusive", 7)


def test_complete_pairs_still_prove_a_regression():
    sides = pairing(SECONDS, scaled(2))
    sides.base.runs[0].lost_events = 1
    assert judge_runs([sides], RULES).verdict == "regression"


def test_a_base_that_lost_events_does_not_make_a_regression():
    sides = pairing(scaled(0.5), SECONDS)
    for run in sides.base.runs:
        run.lost_events = 1000
    assert judge_runs([sides], RULES).verdict == "inconclusive"


def test_a_cost_that_was_not_recorded_is_no_pass():
    assert judge_runs([pairing(SECONDS, [None] * 6)], RULES).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("wall_time", "emulated", "verdict"),
    [(False, False, "no-difference"), (True, False, "regression"), (True, True, "no-difference")],
)
def test_wall_time_decides_only_if_asked_and_real(wall_time, emulated, verdict):
    sides = PairedResults(
        bench(modelled_seconds=SECONDS, real=SECONDS),
        bench(modelled_seconds=SECONDS, real=scaled(2), emulated=emulated),
    )
    rules = VerdictRules(threshold=5, confidence=99, wall_time=wall_time)
    assert judge_runs([sides], rules).verdict == verdict


def test_fewer_groups_and_more_extents_are_judged_on_disk_time():
    sides = pairing(SECONDS, scaled(0.7))
    for side, (groups, extents) in zip(sides, [(100, 1000), (50, 3000)], strict=True):
        for run in side.runs:
            run.alloc.groups_used, run.alloc.extents = groups, extents
    judgement = judge_runs([sides], RULES)
    shown = {metric.name: metric.percent for metric in judgement.metrics if not metric.decides}
    assert judgement.verdict == "improvement"
    assert shown == {"ports.alloc.groups_used": -50, "ports.alloc.extents": 200}


def test_a_finding_is_new_if_most_runs_gain_it():
    sides = pairing(SECONDS, SECONDS)
    scatter, holes = (
        Finding(id=name, severity="high", evidence="", cost_seconds=1)
        for name in ("dir-scatter", "file-holes")
    )
    for run in sides.candidate.runs[1:]:
        run.findings.append(scatter)
    sides.candidate.runs[0].findings.append(holes)
    assert judge_runs([sides], RULES).findings == [scatter]
    assert judge_runs([PairedResults(*reversed(sides))], RULES).resolved_findings == [scatter]


def test_the_paired_test_agrees_with_scipy():
    after = scaled(1.02)
    expected = stats.ttest_rel([*map(math.log, after)], [*map(math.log, SECONDS)])
    estimate = paired_log_ratio(SECONDS, after, 0.95, floor=0.01)
    assert estimate.p_value == pytest.approx(expected.pvalue)
    assert estimate.difference - estimate.margin == pytest.approx(expected.confidence_interval()[0])


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])


def with_ranges(low, best, high):
    ranges = list(zip(scaled(low / 2), scaled(high * 10), strict=True))
    return bench(modelled_seconds=scaled(best), modelled_seconds_range=ranges)


@pytest.mark.parametrize(
    ("factors", "verdict", "words"),
    [
        ((1, 1, 1), "no-difference", None),
        ((1.3, 1.3, 1.3), "regression", None),
        ((1, 1, 1.3), "regression", "worse at the model's slow end (+30.0%)"),
        ((1.3, 0.8, 0.5), "regression", "better by the best estimate (-20.0%); worse at the"),
        ((1, 1, 0.5), "no-difference", "better at the model's slow end"),
    ],
)
def test_disk_time_is_judged_at_both_ends_of_the_range(factors, verdict, words):
    judgement = judge_runs([PairedResults(with_ranges(1, 1, 1), with_ranges(*factors))], RULES)
    assert (judgement.verdict, judgement.improved) == (verdict, [])
    assert [metric.name for metric in judgement.metrics] == ["ports.tar.modelled_seconds"]
    assert [words in line for line in judgement.disagreements] == [True] * bool(words)
    if factors == (1, 1, 1.3):
        assert "rose by 30.0% at the model's slow end" in headline(judgement)[1]
        best, slow, _ = workload_section(judgement, judgement.totals[0]).blocks[0].rows
        assert (best[-1], slow[0].strip(), slow[-1].text) == ("", "slow end", "worse")
