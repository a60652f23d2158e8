# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Options and fixtures for the whole suite."""

import json
import os
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from seekscope.cli.main import main
from seekscope.lab.scratch import scratch_filesystem
from tests.support.needs import need_live

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=50,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked extended")


def pytest_collection_modifyitems(config, items):
    # An emulated guest takes minutes, so it starts first while the other workers do the rest.
    slowest = ("tests/kernels/", "tests/review/test_patches.py")
    items.sort(key=lambda item: not item.nodeid.startswith(slowest))
    if not config.getoption("--all"):
        extended = [item for item in items if item.get_closest_marker("extended")]
        config.hook.pytest_deselected(items=extended)
        items[:] = [item for item in items if item not in extended]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("live"):
        need_live()
    if item.get_closest_marker("freebsd") and not os.environ.get("SEEKSCOPE_TEST_FREEBSD"):
        pytest.skip("needs a FreeBSD machine; SEEKSCOPE_TEST_FREEBSD names it")


@pytest.fixture(scope="module")
def scratch():
    """A small ext4 on a loop device, which the tests of one module share."""
    need_live()
    with scratch_filesystem("ext4", 64 << 20) as made:
        yield made


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    def assert_refused(self, *phrases):
        """Bad input: status 2, no result, and one message that holds `phrases`."""
        assert (self.status, self.out) == (2, ""), self.err
        assert self.err.count("seekscope: ") == 1, self.err
        for phrase in phrases:
            assert phrase in self.err


@pytest.fixture
def cli(capfd, monkeypatch):
    """Runs a seekscope command line in this process, on a terminal of 80 columns."""
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("SEEKSCOPE_DEBUG", "1")

    def run(*arguments):
        capfd.readouterr()
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capfd.readouterr())

    return run
