# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The systemd units: their command lines are run as systemd would expand them."""

import re
import shlex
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


@pytest.mark.parametrize("options", ["default", "example"])
def test_the_flight_recorder_keeps_the_newest_captures_and_starts_another(tmp_path, options):
    text = UNIT.with_name("seekscope-flight.service").read_text()
    settings = dict(re.findall(r"(?m)^(\w+)=(.*)$", text.replace("$$", "$").replace("%%", "%")))
    variables = dict(pair.split("=") for pair in shlex.split(settings["Environment"]))
    if options == "example":
        variables |= dict(re.findall(r"(?m)^# +([A-Z]+)=(.*)$", text))
    old = [f"flight-2026010{day}T000000Z.seek" for day in range(1, 6)]
    for name in [*old, "notes"]:
        (tmp_path / name).touch()
    variables |= {"PROGRAM": "echo", "KEEP": "3"}
    _, printed = (
        subprocess.check_output(shlex.split(settings[step]), env=variables, cwd=tmp_path, text=True)
        for step in ("ExecStartPre", "ExecStart")
    )
    assert sorted(file.name for file in tmp_path.iterdir()) == [*old[3:], "notes"]
    name, *arguments = printed.split()
    given = typer.main.get_command(build_app()).commands[name].make_context(name, arguments).params
    assert str(given["output"]) > old[-1]
    assert given["last"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize("name", ["seekscope@srv.service", "seekscope-flight.service"])
def test_systemd_accepts_it(name):
    command = ["systemd-analyze", "verify", UNIT.with_name(name)]
    done = subprocess.run(command, capture_output=True, text=True)
    # A setting that it ignores is only a warning, and so are the faults of other units.
    assert (done.returncode, "seekscope" in done.stderr) == (0, False), done.stderr
