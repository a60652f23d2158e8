# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The manual's tables of model against report are what scripts/replay-case prints."""

import pytest

from scripts.cases.__main__ import table
from tests.support.needs import REPOSITORY

SLOW = [
    pytest.param(case, marks=pytest.mark.extended) for case in ("1", "3", "dirs-first", "writers")
]


@pytest.mark.parametrize("case", ["2", *SLOW])
def test_the_manual_has_the_present_figures(case):
    assert table(case) in (REPOSITORY / "docs" / "policies.md").read_text()
