# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The assembled agent, without a tracer."""

import subprocess
from pathlib import Path

import pytest

from seekscope.sources.agent.connection import describe
from seekscope.sources.agent.script import agent_script
from tests.support.needs import need_tools


def run(script, directory, *arguments):
    (directory / "record.sh").write_bytes(script)
    command = ["sh", "record.sh", *arguments]
    return subprocess.run(command, capture_output=True, cwd=directory, timeout=100)


def test_it_is_posix_sh():
    need_tools("shellcheck")
    command = ["shellcheck", "--shell=sh", "--severity=error", "-"]
    checked = subprocess.run(command, input=agent_script(), capture_output=True)
    assert checked.returncode == 0, checked.stdout.decode()


def test_a_path_is_a_default_and_never_code(tmp_path):
    path = "/no/it's $(touch ran) `touch ran`\n"
    assert path.encode() in run(agent_script(Path(path)), tmp_path, "-h").stdout
    assert not (tmp_path / "ran").exists()


def test_half_a_copy_does_nothing(tmp_path):
    assert run(agent_script()[:-3], tmp_path, ".").returncode
    assert [file.name for file in tmp_path.iterdir()] == ["record.sh"]


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ([], b"no PATH"),
        (["-d", "1.5", "."], b"whole number"),
        (["-p", "io,disk", "."], b"no probe disk"),
        (["-m"], b"needs a value"),
        ([".", "ls"], b"Put -- before"),
        (["-f", "absent"], b"cannot find"),
    ],
)
def test_bad_arguments_lose_nothing(tmp_path, arguments, phrase):
    (tmp_path / "recording.seek.spool").write_text("precious")
    done = run(agent_script(), tmp_path, *arguments)
    assert (done.returncode, done.stderr.count(b"\n"), phrase in done.stderr) == (2, 1, True)
    assert (tmp_path / "recording.seek.spool").read_text() == "precious"


def test_it_finds_the_mount_that_df_finds(tmp_path):
    listing = subprocess.check_output(["df", "-P", tmp_path], text=True)
    assert describe(tmp_path).filesystem.mount_point == listing.split()[-1]
