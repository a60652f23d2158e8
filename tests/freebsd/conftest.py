# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Each test here runs on the saved recordings of every release, and on the live machine."""

import functools

import pytest

from tests.support.freebsd import RECORDINGS, run_scenario, unpack_scenario

RELEASES = sorted(path.name for path in RECORDINGS.iterdir() if path.is_dir())


@pytest.fixture(
    scope="session", params=[*RELEASES, pytest.param("live", marks=pytest.mark.freebsd)]
)
def results(request, tmp_path_factory):
    """Gives the directory of a scenario's results, by its name."""

    @functools.cache
    def directory_of(name):
        directory = tmp_path_factory.mktemp(name)
        if request.param == "live":
            run_scenario(name, directory)
        else:
            unpack_scenario(request.param, name, directory)
        return directory

    return directory_of
