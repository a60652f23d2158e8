# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The sentence of cause, on runs whose cause is known."""

import pytest

from seekscope.bench.results import PartFigures
from seekscope.review.costs import VerdictRules
from seekscope.review.pairs import PairedResults
from seekscope.review.verdict import judge_runs
from tests.support.benches import bench

RULES = VerdictRules(threshold=5, confidence=99)
BASE = {
    "data": PartFigures(1, 100, 10, 1 << 20),
    "journal": PartFigures(0.5, 10, 10, 1 << 20),
    "flushes": PartFigures(0.5, 50, 0, 0),
}


def with_parts(parts):
    seconds = sum(part.seconds for part in parts.values())
    return bench(modelled_seconds=[seconds] * 3, parts=[parts] * 3)


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"flushes": PartFigures(1, 100, 0, 0)}, "rose by 500 ms for flushes (100 in place of 50)"),
        ({"journal": PartFigures(1, 20, 20, 2 << 20)}, "journal (2 MiB in place of 1 MiB)"),
        ({"data": PartFigures(3, 100, 90, 1 << 20)}, "2 s for data (90 seeks in place of 10)"),
        ({"data": PartFigures(3, 100, 10, 1 << 20)}, "data (as many seeks, but longer ones)"),
        ({"data": PartFigures(0.5, 40, 4, 1 << 20)}, "fell by 500 ms for data (40 requests in"),
        ({"block maps": PartFigures(1, 9, 9, 9 << 12)}, "block maps (36 KiB in place of 0 B)"),
    ],
)
def test_the_part_that_changed_is_named_with_its_figure(changed, words):
    judgement = judge_runs([PairedResults(with_parts(BASE), with_parts(BASE | changed))], RULES)
    assert words in judgement.cause
    assert [judgement.totals[0].main_cause] == [*changed]


def test_misses_are_told_by_kind():
    kinds = [{"absent names": 50, '".."': 0}, {"absent names": 60, '".."': 900}]
    sides = (bench(name_misses=[sum(k.values())] * 3, misses_by_kind=[k] * 3) for k in kinds)
    cause = judge_runs([PairedResults(*sides)], RULES).cause
    assert cause == 'In tar, name-cache misses rose by 900 for ".." (900 in place of 0).'


def test_unknown_parts_give_no_cause():
    sides = (bench(modelled_seconds=[seconds] * 3) for seconds in (1, 2))
    judgement = judge_runs([PairedResults(*sides)], RULES)
    assert (judgement.verdict, judgement.cause, judgement.totals[0].parts) == (
        "regression",
        None,
        [],
    )
