# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What the user is told when sudo or doas refuses, with a real sshd and a real sudo."""

import contextlib
import os

import pytest

from seekscope.base.programs import Program
from seekscope.lab.scratch import scratch_filesystem
from tests.support.sshd import sshd

HOST = "tester@one"
REQUIRE_TTY = "Defaults requiretty\ntester ALL=(ALL) NOPASSWD: ALL"
NO_TTY = "sudo refused: sorry, you must have a tty to run sudo."


@contextlib.contextmanager
def host_with(policy, directory):
    # A refusal is neither mailed to root nor logged.
    with (
        sshd(directory, f"Defaults !mailerpath,!syslog\n{policy}") as ssh,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("SEEKSCOPE_SSH", ssh)
        yield


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ("tester ALL=(ALL) ALL", "sudo refused: a password is required."),
        ("Defaults !authenticate", "sudo refused: tester is not in the sudoers file."),
    ],
    ids=["password", "not in sudoers"],
)
def test_a_refusal_follows_the_remedy(cli, tmp_path, policy, words):
    with host_with(policy, tmp_path):
        done = cli("record", "/usr", "-o", tmp_path / "a.seek", "--host", HOST)
    done.assert_refused(f"{HOST}: tracing needs root", "no password", words)


@pytest.mark.live
def test_each_command_that_needs_root_quotes_sudo(cli, tmp_path):
    with host_with(REQUIRE_TTY, tmp_path):
        for command in (
            ["record", "/usr", "-o", tmp_path / "a.seek"],
            ["copy", tmp_path / "tree", tmp_path / "copy"],
            ["bench", "ports", "--scale", "0.001"],
        ):
            cli(*command, "--host", HOST).assert_refused("needs root", NO_TTY)
        probes = cli("doctor", "--host", HOST, "--json").json["probes"]
    assert any(NO_TTY.rstrip(".") in (probe["remedy"] or "") for probe in probes)


@pytest.mark.live
def test_timing_a_device_quotes_sudo(cli, tmp_path):
    with scratch_filesystem(size=64 << 20) as scratch, host_with(REQUIRE_TTY, tmp_path):
        scratch.path.parent.chmod(0o755)
        (scratch.path / "file").write_text("data")
        scratch.remount()
        done = cli("score", scratch.path, "--measure", "--host", HOST)
    done.assert_refused("run it as root", NO_TTY)


@pytest.mark.parametrize(
    ("doas", "output", "refusal"),
    [
        ('shift; echo by doas; exec "$@"', b"by doas\nran\n", ""),
        (
            r"printf 'doas: not\n\033permitted\n' >&2; exit 1",
            b"ran\n",
            r"sudo refused: no. doas refused: not \x1bpermitted.",
        ),
    ],
    ids=["accepts", "refuses"],
)
def test_doas_is_asked_after_sudo(tmp_path, monkeypatch, doas, output, refusal):
    mocks = {
        "ssh": 'for last; do :; done; exec sh -c "$last"',
        "id": "echo 1000",
        "sudo": "echo sudo: no >&2; exit 1",
        "doas": doas,
    }
    for name, script in mocks.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("SEEKSCOPE_SSH", str(tmp_path / "ssh"))
    with Program(["echo", "ran"], "example", as_root=True) as program:
        assert (program.stdout.readall(), program.root_refusal) == (output, refusal)
