# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`order`, and the recipes of docs/disk-order.md."""

import os
import re
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tree
from tests.support.layouts import awkward_tree
from tests.support.needs import REPOSITORY, need_tools


def shell(script, cwd):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "BORG_BASE_DIR": str(cwd)}
    command = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, cwd=cwd, env=environment, check=True, stdout=-1).stdout


def snapshot(top):
    found = {}
    for path in [top, *top.rglob("*")]:
        status = path.lstat()
        contents = path.read_bytes() if stat.S_ISREG(status.st_mode) else None
        found[path.relative_to(top)] = (
            status.st_mode,
            status.st_nlink,
            os.readlink(path) if path.is_symlink() else int(status.st_mtime),
            contents,
        )
    return found


def recipe(tool):
    text = (REPOSITORY / "docs/disk-order.md").read_text()
    return re.search(rf"^    (seekscope order .*\| {tool} .*)$", text, re.MULTILINE)[1]


def recipe_with(words):
    blocks = re.findall(r"(?m)(?:^    .*\n)+", (REPOSITORY / "docs/disk-order.md").read_text())
    return next(block for block in blocks if words in block)


@pytest.mark.parametrize(
    ("tool", "before", "restore"),
    [
        ("tar", "", "tar -xf ../tree.tar"),
        pytest.param("bsdtar", "", "bsdtar -xpf ../tree.tar", marks=pytest.mark.extended),
        pytest.param("cpio", "", "cpio -idm <../tree.cpio", marks=pytest.mark.extended),
        pytest.param(
            "borg",
            "borg init -e none repo",
            "borg extract ../repo::tree",
            marks=pytest.mark.extended,
        ),
    ],
)
def test_a_recipe_restores_an_identical_tree(tmp_path, tool, before, restore):
    need_tools(tool)
    top = awkward_tree(tmp_path / "tree")
    shell(f"{before}\n{recipe(tool)}\nmkdir out; cd out; {restore}", tmp_path)
    assert snapshot(tmp_path / "out/tree") == snapshot(top)


@pytest.mark.parametrize(
    ("tool", "before", "restore"),
    [
        ("rsync", "", "mv backup out"),
        pytest.param(
            "restic",
            "export RESTIC_REPOSITORY=repo RESTIC_PASSWORD=x RESTIC_CACHE_DIR=cache; restic init",
            "restic restore latest --target out",
            marks=pytest.mark.extended,
        ),
    ],
)
def test_so_does_one_for_a_tool_that_has_its_own_order(tmp_path, tool, before, restore):
    need_tools(tool)
    top = awkward_tree(tmp_path / "tree")
    shell(f"{before}\n{recipe_with(f'{tool} ')}\n{restore}", tmp_path)
    assert snapshot(tmp_path / "out/tree") == snapshot(top)


def test_the_recipe_for_du_prints_only_its_total(tmp_path):
    awkward_tree(tmp_path / "tree")
    assert shell(recipe_with("du "), tmp_path) == shell("du -s tree", tmp_path)


@pytest.mark.parametrize("path", ["./tree/", "link"])
def test_every_entry_is_listed_once_as_find_names_it(tmp_path, path):
    awkward_tree(tmp_path / "tree")
    (tmp_path / "link").symlink_to("tree")
    listed = shell(f"seekscope order -0 {path}", tmp_path).split(b"\0")
    found = shell(f"find -H {path} -print0", tmp_path).split(b"\0")
    assert sorted(listed) == sorted(b"link/." if name == b"link" else name for name in found)


def test_a_newline_in_a_name_needs_null(cli, tmp_path):
    (tmp_path / "a\nb").touch()
    cli("order", tmp_path).assert_refused("Pass -0")


@pytest.mark.parametrize("path", ["", "/nonexistent", "/dev/null"])
def test_only_a_directory_can_be_listed(cli, path):
    cli("order", path).assert_refused()


@pytest.mark.live
def test_files_come_in_the_order_of_their_blocks(cli):
    need_tools("filefrag")
    with scratch_filesystem("xfs", 300 << 20) as scratch:
        top = write_tree(ports_tree(0.01), scratch.path)
        scratch.remount()
        done = cli("order", top, "--disk", "hdd-uncached")
        assert "gains little" in cli("order", top, "--disk", "remote").err
        files = [name for name in done.out.splitlines() if os.path.isfile(name)]
        text = subprocess.check_output(["filefrag", "-v", *files], text=True)
    starts = [int(block) for block in re.findall(r"^ +0: +0\.\. *\d+: *(\d+)", text, re.MULTILINE)]
    assert len(starts) == ports_tree(0.01).files
    assert starts == sorted(starts)
    assert float(re.search(r"([\d.]+)x as fast \(modelled", done.err)[1]) > 2
