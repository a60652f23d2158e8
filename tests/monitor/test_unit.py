# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The systemd unit: its command line is run as systemd would expand it."""

import re
import shutil
import subprocess

import pytest
import typer.main

from seekscope.cli.main import build_app
from tests.support.needs import REPOSITORY

UNIT = REPOSITORY / "contrib/systemd/seekscope@.service"
SETTINGS = dict(re.findall(r"(?m)^(\w+)=(.*)$", UNIT.read_text()))
EXAMPLE_CONF = dict(re.findall(r"(?m)^# +([A-Z]+)=(.*)$", UNIT.read_text()))


def start(conf, path):
    """${NAME} is one word, and $NAME is split into any number."""
    variables = dict(pair.split("=") for pair in SETTINGS["Environment"].split()) | conf
    command = []
    for word in SETTINGS["ExecStart"].replace("%f", "/srv").split():
        value = variables[word.strip("${}")] if word.startswith("$") else word
        command += [value] if word.startswith("${") else value.split()
    return subprocess.run(command, env={"PATH": path, **variables}, capture_output=True, text=True)


def test_the_conf_file_can_name_the_program(tmp_path):
    (venv := tmp_path / "a venv").mkdir()
    (program := venv / "seekscope").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    program.chmod(0o755)
    assert start({}, venv).stdout.split() == ["serve", "--listen", "127.0.0.1:9853", "/srv"]
    done = start(EXAMPLE_CONF | {"PROGRAM": str(program)}, tmp_path)
    assert done.returncode == 0, done.stderr
    name, *arguments = done.stdout.splitlines()
    command = typer.main.get_command(build_app()).commands[name]
    assert command.make_context(name, arguments).params["listen"] == EXAMPLE_CONF["LISTEN"]


def test_a_program_that_cannot_run_is_not_restarted(tmp_path):
    missing = start({}, tmp_path).returncode
    (tmp_path / "seekscope").touch()
    statuses = {str(missing), str(start({}, tmp_path).returncode)}
    assert statuses == {*SETTINGS["RestartPreventExitStatus"].split()}


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_it():
    command = ["systemd-analyze", "verify", UNIT.with_name("seekscope@srv.service")]
    done = subprocess.run(command, capture_output=True, text=True)
    # A setting that it ignores is only a warning, and so are the faults of other units.
    assert (done.returncode, "seekscope" in done.stderr) == (0, False), done.stderr
