# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Temporary directories go however their process ends, and take nothing else with them."""

import os
import signal
import subprocess
import sys
import time

import pytest

from seekscope.base import janitor
from seekscope.base.directories import temporary_directory
from seekscope.base.errors import SeekscopeError
from tests.support.awkward import mounted
from tests.support.needs import REPOSITORY, need


@pytest.fixture
def home(tmp_path, monkeypatch):
    (path := tmp_path / "home").mkdir()
    monkeypatch.setenv("TMPDIR", str(path))
    return path


def test_it_is_removed_without_following_links(home, tmp_path):
    (tmp_path / "precious").write_text("data")
    with pytest.raises(KeyError), temporary_directory() as path:  # noqa: PT012
        assert (path.parent, path.stat().st_mode & 0o777) == (home, 0o700)
        (path / "a/b").mkdir(parents=True)
        (path / "a/b/link").symlink_to(tmp_path)
        raise KeyError
    assert not any(home.iterdir())
    assert (tmp_path / "precious").read_text() == "data"


def test_a_read_only_directory_is_removed(home):
    (home / "copy").mkdir()
    (home / "copy/file").touch()
    (home / "copy").chmod(0o555)
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*as_a_user, sys.executable, "-I", janitor.__file__, home]
    subprocess.run(command, stdin=subprocess.DEVNULL, timeout=30, check=True)
    assert not home.exists()


def test_a_mount_of_the_same_file_system_is_not_entered(home, tmp_path):
    need(os.geteuid() == 0, "needs root")
    for directory in (tmp_path / "source", home / "point"):
        directory.mkdir()
    for file in (tmp_path / "source/precious", home / "other"):
        file.touch()
    with mounted("--bind", tmp_path / "source", home / "point"):
        janitor.remove_tree(str(home), seconds=0)
        assert sorted(home.rglob("*")) == [home / "point", home / "point/precious"]


def test_kill_9_of_the_group_while_a_child_still_writes(home):
    program = """
import os, subprocess
from seekscope.base.directories import temporary_directory
WRITER = "i=0; while [ $i -lt 5000 ] && true >$i; do i=$((i + 1)); done 2>/dev/null"
with temporary_directory() as path:
    subprocess.Popen(["sh", "-c", WRITER], cwd=path, start_new_session=True)
    while not (path / "100").exists():
        pass
    os.killpg(0, 9)
"""
    done = subprocess.run([sys.executable, "-c", program], start_new_session=True)
    assert done.returncode == -signal.SIGKILL
    deadline = time.monotonic() + 30
    while any(home.iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_missing_tmpdir_is_explained(home):
    home.rmdir()
    with pytest.raises(SeekscopeError, match=f"cannot write {home}"), temporary_directory():
        pass


def test_no_module_makes_one_that_a_kill_would_leave():
    modules = (REPOSITORY / "analyzers").rglob("*.py")
    assert [path for path in modules if "TemporaryDirectory" in path.read_text()] == []
