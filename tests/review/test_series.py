# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""From a git range or a mailbox to two built trees, on a stand-in for Linux's source."""

import subprocess
from pathlib import Path

import pytest

from seekscope.base.errors import SeekscopeError
from seekscope.lab import kernel_build
from seekscope.lab.kernel_build import KernelBuilder
from seekscope.review.series import open_series
from tests.support.linux_source import git

SOURCE = "int\nxfs_file_fsync(int a)\n{\n\tgoto out;\nout:\n" + "\ta++;\n" * 9 + "\treturn a;\n}\n"
MAKEFILE = """
allnoconfig: ; cp $(KCONFIG_ALLCONFIG) $(O)/.config
bzImage: ; cp fs/xfs/file.c $(O)/vmlinux; install -D /dev/null $(O)/arch/x86/boot/bzImage
modules: ; @! grep -n error fs/xfs/file.c >&2
modules_install: ;
"""


def commit(tree, message, text):
    (tree / "fs/xfs/file.c").write_text(text)
    git(tree, "add", "--all")
    git(tree, "commit", "-m", message)


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """A clone with two commits on top of `base`, and work that is not committed."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    tree = tmp_path / "a tree"
    for directory in ("arch/x86", "fs/xfs"):
        (tree / directory).mkdir(parents=True)
    (tree / "arch/x86/Kconfig").touch()
    (tree / "Makefile").write_text(MAKEFILE)
    git(tree, "init")
    commit(tree, "the base", SOURCE)
    git(tree, "branch", "base")
    commit(tree, "xfs: return one", SOURCE.replace("return a", "return 1"))
    commit(tree, "xfs: return twö", SOURCE.replace("return a", "return 2"))
    (tree / "fs/xfs/file.c").write_text("unsaved")
    monkeypatch.chdir(tree)
    return tree


def files_of(tree):
    return {path: path.read_bytes() for path in tree.rglob("*") if path.is_file()}


def mailbox(tree, *options):
    path = tree.with_name("series.mbox")
    path.write_text(git(tree, "format-patch", "--stdout", "--cover-letter", *options, "base"))
    return path


def test_the_plan_follows_from_the_range(cli, tree):
    plan = cli("review", "--git", "base..", "--dry-run", "--json").json["plan"]
    hashes = [git(tree, "rev-parse", name)[:12] for name in ("base", "HEAD")]
    assert plan["sides"]["base"] == f'xfs; {hashes[0]} ("the base")'
    assert plan["workloads"] == ["fsync"]
    assert f"--git {'..'.join(hashes)} " in plan["command"]
    assert "will be built" in cli("review", "--git", "base..", "--dry-run").out


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(("option", "base"), [("--base=base", None), ("--attach", "base")])
def test_a_mailbox_gives_the_tree_of_its_commits(tree, option, base, saved):
    path = mailbox(tree, option)
    path.write_bytes(saved(path.read_text()).encode())
    with open_series(tree, base, path) as series:
        assert [*series.trees] == git(tree, "rev-parse", "base^{tree}", "HEAD^{tree}").split()
        assert series.changes() == [("fs/xfs/file.c", "xfs_file_fsync")]
        assert series.descriptions[1] == 'the base with "xfs: return one" and 1 more patch'


def test_both_are_built_once_and_the_clone_is_only_read(tree, monkeypatch, capfd):
    monkeypatch.setattr(kernel_build, "_TOOLS", ["make"])
    path, before = mailbox(tree), files_of(tree)
    for builds in (2, 0):
        with open_series(tree, "base", path) as series:
            builder = KernelBuilder(["XFS_FS=m"])
            kernels = [builder.build(each, series.check_out, "side") for each in series.trees]
        assert capfd.readouterr().err.count("Building") == builds
    built = [(kernel / "vmlinux").read_text() for kernel in kernels]
    assert built == [SOURCE, SOURCE.replace("return a", "return 2")]
    assert "CONFIG_XFS_FS=m" in (kernels[0] / ".config").read_text()
    assert files_of(tree) == before


@pytest.mark.parametrize(("revisions", "status"), [("HEAD~2..HEAD~1", 125), ("HEAD~1..HEAD", 2)])
def test_only_a_candidate_that_does_not_build_is_skipped(cli, tree, monkeypatch, revisions, status):
    monkeypatch.setattr(kernel_build, "_TOOLS", ["make"])
    commit(tree, "broken", "#error oops\n")
    commit(tree, "fixed", SOURCE)
    outcome = cli("review", "--git", revisions)
    assert (outcome.status, outcome.out) == (status, "")
    assert "make failed: 1:#error oops" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["--git", "HEAD"], "Write BASE..HEAD"),
        (["--git", "nonesuch..HEAD"], "no commit nonesuch"),
        (["--git", "--output=x..HEAD"], "no commit --output=x"),
        (["--git", "HEAD..base"], "both sides are"),
        (["--git", "base..", "--tree", "/proc"], "git clone of Linux"),
        (["--git", "base..", "--fs", "zfs"], "cannot build a kernel"),
        (["--git", "base..", "--config", "Makefile"], "CONFIG_KASAN=y"),
        (["--mbox", "Makefile"], "holds no patch"),
        (["--mbox", "../series.mbox"], '"xfs: return one" does not apply'),
        (["--mbox", "../series.mbox", "--git", "base.."], "only the base"),
    ],
)
def test_bad_input_is_refused(cli, tree, arguments, phrase):
    mailbox(tree)
    cli("review", *arguments).assert_refused(phrase)


def test_a_hunk_below_a_label_keeps_its_function(cli, tree):
    git(tree, "checkout", "--force", "base")
    diff = subprocess.check_output(["git", "diff", "base", "@{-1}"], text=True)
    assert "@@ out:" in diff
    Path("../change.patch").write_text(diff)
    Path("../side.toml").write_text('fs = "ufs"\nhost = "example"')
    sides = ["--base", "../side.toml", "--candidate", "../side.toml"]
    plan = cli("review", *sides, "--patch", "../change.patch", "--dry-run", "--json").json["plan"]
    assert plan["workloads"] == ["fsync"]


def test_freebsd_is_not_built(tree):
    git(tree, "rm", "arch/x86/Kconfig")
    commit(tree, "one", "1")
    commit(tree, "two", "2")
    with (
        pytest.raises(SeekscopeError, match="not a tree of Linux"),
        open_series(tree, "@~..", None),
    ):
        pass


def test_a_patch_that_is_not_utf_8_applies(tree):
    for last in (b"1", b"2"):
        (tree / "fs/xfs/file.c").write_bytes(b"/* Andr\xe9 */\nint a = " + last + b";\n")
        git(tree, "commit", "-am", "a change")
    path = tree.with_name("latin.patch")
    path.write_bytes(subprocess.check_output(["git", "format-patch", "--stdout", "-1"]))
    with open_series(tree, "HEAD~1", path) as series:
        assert series.trees[1] == git(tree, "rev-parse", "HEAD^{tree}").strip()
        assert series.changes() == [("fs/xfs/file.c", None)]
