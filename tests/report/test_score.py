# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`score`: its flags, its refusals, and a scan through ssh."""

import os
import shutil
import subprocess
import tempfile

import pytest

from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tree
from tests.support.layouts import awkward_tree
from tests.support.needs import need, need_tools
from tests.support.sshd import sshd
from tests.support.ufs import makefs

TREE = ports_tree(0.01)


@pytest.fixture(scope="module")
def top():
    with scratch_filesystem("ext4", 256 << 20) as scratch:
        home = awkward_tree(scratch.path / 'it\'s a "$(path)" \\ `x`')
        write_tree(TREE, home)
        scratch.remount()
        yield home


@pytest.mark.live
def test_a_saved_scan_reports_the_same(cli, top, tmp_path):
    saved = tmp_path / "a.seek"
    report = cli("score", top / "ports", "--json", "-o", saved).json
    assert (report["layout"]["files"], report["layout"]["dirs"]) == (TREE.files, TREE.dirs)
    assert (report["layout"]["bytes"], report["io"]) == (TREE.size, None)
    again = cli("report", saved, "--json").json
    assert (again["layout"], again["free"]) == (report["layout"], report["free"])
    cli("score", top, "-o", saved).assert_refused("--force")


@pytest.mark.live
def test_a_crossed_limit_exits_with_1(cli, top):
    done = cli("score", top, "--fail-on", "slowdown>1")
    assert done.status == 1
    assert "modelled" in done.out
    assert "\x1b" not in done.out


@pytest.mark.live
def test_a_scan_through_ssh_equals_a_local_one(cli, top, tmp_path, monkeypatch):
    need_tools("ionice")
    tools = tmp_path / "bin"
    tools.mkdir()
    real = shutil.which("ionice")
    (tools / "ionice").write_text(f'#!/bin/sh\n{real} "$@"; {real} -p $PPID >{tools}/class\n')
    (tools / "ionice").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}:/usr/bin:/bin")
    with sshd(tmp_path) as ssh:
        monkeypatch.setenv("SEEKSCOPE_SSH", ssh)
        remote = cli("score", top, "--host", "one", "--json").json
        cli("score", top / "missing", "--host", "one").assert_refused("one: ")
        cli("score", top, "--host", "down").assert_refused("connection to down failed")
    local = cli("score", top, "--json").json
    assert remote["layout"]["walk_seconds"] == pytest.approx(local["layout"]["walk_seconds"])
    assert remote["layout"]["costliest"] == local["layout"]["costliest"]
    assert remote["free"] == local["free"]
    assert (tools / "class").read_text() == "idle\n"


def test_an_image_is_scored(cli, tmp_path):
    makefs(write_tree(TREE, tmp_path), tmp_path / "ufs.img")
    assert cli("score", tmp_path / "ufs.img", "--json").json["layout"]["files"] == TREE.files


def test_tmpfs_has_no_layout_but_can_be_listed(cli):
    kind = subprocess.run(["stat", "-fc", "%T", "/dev/shm"], capture_output=True).stdout
    need(kind == b"tmpfs\n" and os.access("/dev/shm", os.W_OK), "needs /dev/shm")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as path:
        cli("score", path).assert_refused("tmpfs", "in memory")
        listed = cli("order", path)
    assert (listed.status, listed.out) == (0, f"{path}\n")
    assert "no disk order" in listed.err


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["/nonexistent"], "/nonexistent"),
        (["/", "--disk", "floppy"], "no disk model"),
        (["/", "--span", "wide"], "not a size"),
        (["/", "--partition", "p1"], "image"),
        (["/", "--host=-oProxyCommand=true"], "not a host name"),
        ([__file__, "--partition", "p1"], "UFS"),
    ],
)
def test_bad_input_is_refused_before_any_scan(cli, arguments, phrase):
    cli("score", *arguments).assert_refused(phrase)
