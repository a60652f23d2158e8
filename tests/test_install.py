# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""seekscope as a user gets it: in a clean environment, away from the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tree
from tests.support.needs import REPOSITORY

UV = Path(sys.executable).with_name("uv")


def run(*command, cwd, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"UV_NATIVE_TLS": "1", **variables}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(home):
    run(UV, "build", "-q", "-o", home / "dist", cwd=REPOSITORY)
    (built,) = home.glob("dist/*.whl")
    return built


def git_url(_home):
    return f"git+file://{REPOSITORY}"


def with_uv(home, package, *options):
    run(UV, "venv", "-q", "-p", sys.executable, "env", cwd=home)
    run(UV, "pip", "install", "-q", "-p", "env", package, *options, cwd=home)


def with_pip(home, package):
    run(sys.executable, "-m", "venv", "env", cwd=home)
    run("env/bin/pip", "install", "-q", package, cwd=home)


def at_the_lowest_versions(home, package):
    with_uv(home, package, "--resolution=lowest-direct", "-r", REPOSITORY / "pyproject.toml")


@pytest.mark.live
@pytest.mark.parametrize(
    ("package", "install"),
    [
        (wheel, with_uv),
        pytest.param(git_url, with_pip, marks=pytest.mark.extended),
        pytest.param(wheel, at_the_lowest_versions, marks=pytest.mark.extended),
        pytest.param(git_url, at_the_lowest_versions, marks=pytest.mark.extended),
    ],
)
def test_an_installed_copy_scores_records_and_draws(tmp_path, package, install):
    install(tmp_path, package(tmp_path))

    def seekscope(*arguments, **variables):
        bytecode = {"PYTHONDONTWRITEBYTECODE": ""}
        return run(tmp_path / "env/bin/seekscope", *arguments, cwd=tmp_path, **bytecode | variables)

    tree = ports_tree(0.02)
    with scratch_filesystem("ext4") as scratch:
        top = write_tree(tree, scratch.path)
        scratch.remount()
        seekscope("record", top, "-o", "a.seek", "--", "tar", "-C", top, "-cf", "/dev/zero", ".")
        assert json.loads(seekscope("score", top, "--json"))["layout"]["files"] == tree.files
    report = json.loads(seekscope("report", "a.seek", "--json", "--html", "a.html"))
    assert report["io"]["reads"] > tree.dirs
    assert "<html" in (tmp_path / "a.html").read_text()
    seekscope("heatmap", "a.seek", "-o", "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(AssertionError, match="--format"):
        seekscope("export", "a.seek", "-o", "a.csv")
    assert (tmp_path / "env/share/man/man1/seekscope.1").exists()
    typed = {
        "_SEEKSCOPE_COMPLETE": "complete_bash",
        "COMP_WORDS": "seekscope hea",
        "COMP_CWORD": "1",
    }
    assert seekscope(**typed).split() == ["heatmap"]
