# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The model against the historical measurements, within the bounds that the manual states."""

import functools

import pytest

from scripts.cases.__main__ import REPORTS, SYNTHETIC, markdown_table, report_rows
from tests.support.needs import REPOSITORY

MANUAL = "".join((REPOSITORY / f"docs/{page}.md").read_text() for page in ("accuracy", "policies"))
CASES = ["2", *(pytest.param(case, marks=pytest.mark.extended) for case in ("1", "3"))]

# The misses that docs/accuracy.md explains. If a test fails, do not tune the model to pass it.
TIES = {"skip removed / before, untar", "skip removed / before, tar"}
OVER_2X = {
    "16 groups / 1 group",
    "16 groups / 1 group, noatime",
    *(
        f"{system}, {mode}, untar"
        for system in ("8 GB", "40 GB")
        for mode in ("async", "soft-updates")
    ),
    "8 GB, async, rm -rf",
    "40 GB, normal, untar",
    "40 GB, sync, untar",
    "both faults / before, tar",
    "skip removed / before, tar",
}


@functools.cache
def speedups(case):
    return list(REPORTS[case](None))


@pytest.mark.parametrize("case", CASES)
def test_the_model_finds_the_same_setting_slower(case):
    assert len(speedups(case)) == {"1": 4, "2": 16, "3": 14}[case]
    for speedup in speedups(case):
        assert speedup.reported_ratio > 1
        assert speedup.modelled_ratio > (0.995 if speedup.label in TIES else 1.005), speedup


@pytest.mark.parametrize("case", CASES)
def test_the_modelled_ratio_is_near_the_reported_one(case):
    for speedup in speedups(case):
        factor = 4.1 if speedup.label in OVER_2X else 2
        assert 1 / factor <= speedup.modelled_ratio / speedup.reported_ratio <= factor, speedup


@pytest.mark.parametrize("case", CASES)
def test_the_manual_has_the_present_figures_of_a_report(case):
    assert markdown_table(report_rows(speedups(case))) in MANUAL


@pytest.mark.extended
@pytest.mark.parametrize("case", SYNTHETIC)
def test_the_manual_has_the_present_figures_of_a_synthetic_case(case):
    assert markdown_table(SYNTHETIC[case](None)) in MANUAL
