# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import pytest

from tests.fuzz.targets import CRASHES, TARGETS
from tests.support.needs import need_tools


@pytest.mark.parametrize("path", sorted(CRASHES.glob("*-*")), ids=lambda path: path.name[:24])
def test_an_input_that_once_crashed_is_now_read_or_refused(path):
    name = path.name.partition("-")[0]
    if name == "ufs":
        need_tools("makefs")
    assert TARGETS[name][0](path.read_bytes()) in ("read", "refused")


@pytest.mark.parametrize("name", sorted(TARGETS.keys() - {"cells", "ufs"}))
def test_fuzzing_starts_from_input_that_is_read(name):
    target, seeds = TARGETS[name]
    assert target(next(iter(seeds()))) == "read"
