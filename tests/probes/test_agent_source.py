# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The assembled agent: checks that cannot be made on one of its files at a time."""

import re
import subprocess

from seekscope.base.directories import probe_directory
from seekscope.capture.manifest import PROBES
from seekscope.capture.notices import NoticeCode
from seekscope.sources.agent.script import agent_script
from tests.support.needs import need_tools

SCRIPT = agent_script().decode()
FUNCTION = re.compile(r"^(\w+)\(\) \{\n(.*?)^\}$", re.MULTILINE | re.DOTALL)
COMMENT_OR_QUOTED = re.compile(r"(?<=\s)# .*|(?<=[\s=(])'[^']*'")


def shellcheck(script):
    """Its warnings. The probes' parameters are read only by name, so a use of each is added."""
    need_tools("shellcheck")
    parameters = " ".join(re.findall(r"^(?://| \*) params: (.*)", script, re.MULTILINE)).split()
    uses = "".join(f'echo "${name}"\n' for name in parameters)
    command = ["shellcheck", "--norc", "--shell=sh", "--severity=warning", "--format=gcc"]
    command += ["--exclude=SC3043", "-"]  # `local`
    done = subprocess.run(command, input=script + uses, capture_output=True, text=True)
    assert not done.stderr
    return done.stdout


def test_no_variable_is_unused_or_unset():
    assert shellcheck(SCRIPT) == ""


def test_a_misspelt_variable_would_be_found():
    warnings = shellcheck(SCRIPT.replace("$original_umask", "$orignal_umask"))
    assert set(re.findall(r"SC\d+", warnings)) == {"SC2034", "SC2154"}


def names(pattern, text):
    return set(re.findall(pattern, COMMENT_OR_QUOTED.sub("", text), re.MULTILINE))


def test_each_variable_is_local_to_its_function_or_listed_as_shared():
    functions = dict(FUNCTION.findall(SCRIPT.partition("\nunpack_probes() {")[0]))
    state = (probe_directory() / "agent/state.sh").read_text()
    options = names(r"^\t(\w+)=", functions.pop("defaults"))
    assert {name for name in options if f"${name}" not in state} == set()
    shared = options | names(r"(\w+)=", state)
    assert len(functions) > 50
    for function, body in functions.items():
        declarations = " ".join(names(r"^\tlocal (.*)", body))
        local = names(r"(?:^| )([a-z_]+)(?==| |$)", declarations)
        used = names(r"(?<!\\)\$\{?([a-z]\w*)", body) | names(r"^\t+([a-z]\w*)=", body)
        assert (used - local - shared, local & shared) == (set(), set()), function


def test_it_has_the_packages_probes():
    usage = subprocess.check_output(["sh", "-s", "--", "-h"], input=SCRIPT, text=True)
    assert f"among {','.join(PROBES)}\n" in usage


def test_each_warning_has_a_known_code():
    codes = names(r"(?:\t|\|\| )warn (\S+)", SCRIPT)
    assert codes
    assert codes <= set(NoticeCode)


def test_a_newline_in_a_path_does_not_replace_the_remedy():
    done = subprocess.run(["sh", "-s", "/no\nsuch"], input=SCRIPT, capture_output=True, text=True)
    assert "cannot find /no\nsuch. Name a directory" in done.stderr
