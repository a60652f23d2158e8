# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Finding a host's Python."""

import json
import os
import shutil
import sys

import pytest

from seekscope.base.portable import PortableProgram
from tests.support.needs import need, need_tools


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A mock host. In this directory, "on path" is its PATH, and "local" its /usr/local/bin."""
    need(os.geteuid() == 0, "needs root")
    need_tools("unshare")
    for name in ("on path", "local"):
        (tmp_path / name).mkdir()
    (tmp_path / "on path/sh").symlink_to(shutil.which("sh"))
    (tmp_path / "ssh").write_text(
        f"mount --bind {tmp_path}/local /usr/local/bin || exit\n"
        f'for last; do :; done; PATH="{tmp_path}/on path"; exec sh -c "$last"'
    )
    monkeypatch.setenv("SEEKSCOPE_SSH", f"unshare -m sh {tmp_path}/ssh")
    return tmp_path


def install(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def timer(host):
    """The smallest portable program. It answers that its device is missing."""
    missing = bytes(host / "missing")
    arguments = {"path": missing, "device": missing, "runs": [], "seconds": 1}
    return PortableProgram("timer", arguments, "example")


@pytest.mark.parametrize("name", ["on path/python3.11", "on path/python3.8", "local/python3.12"])
def test_old_and_broken_interpreters_are_passed_over(host, name):
    install(host / "on path/python3", "echo Python 3.6.8")
    install(host / "on path/python3.10", "exit 127")
    install(host / name, f'exec {sys.executable} "$@"')
    with timer(host) as program:
        assert json.loads(program.stdout.readall())["problem"] == "No such file or directory"


def test_the_error_names_what_was_found(host):
    with timer(host) as program:
        assert program.failure("it").problem == "example has no Python 3.8 or later: found none"
    install(host / "on path/python3", "echo Python 3.6.8")
    (host / "on path/python3.6").symlink_to("python3")
    install(host / "local/python3.7", "echo Python 3.7.17")
    with timer(host) as program:
        error = program.failure("it")
    assert error.problem.endswith(
        f"found {host}/on path/python3 (Python 3.6.8), /usr/local/bin/python3.7 (Python 3.7.17)"
    )
    assert "Install one there" in error.remedy
