# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`whatif`, as users run it."""

import re

import polars as pl
import pytest

from seekscope.capture.reader import Capture
from seekscope.replay.tuned_policy import DEFAULT_POLICIES
from tests.support.needs import FIXTURES, REPOSITORY
from tests.support.replays import flat, ports, replayed, saved


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return saved(replayed("ffs-old", ports()), tmp_path_factory.mktemp("whatif"))


def test_every_policy_stands_beside_the_actual_layout(cli, scan):
    result = cli("whatif", scan, "--json").json
    policies = {policy["name"]: policy for policy in result["policies"]}
    assert (result["schema"], tuple(policies)) == (1, DEFAULT_POLICIES)
    # The input was made by ffs-old, so replaying it there must change nothing.
    for key in ("walk_seconds", "dir_locality", "files", "dirs"):
        assert policies["ffs-old"]["layout"][key] == pytest.approx(result["actual"]["layout"][key])
    old, new, sequential = (policies[name] for name in ("ffs-old", "ffs-dirpref", "sequential"))
    assert new["layout"]["walk_seconds"] * 2 < old["layout"]["walk_seconds"]
    assert new["create_seconds"]["async"] < new["create_seconds"]["normal"]
    assert sequential["group_imbalance"] > 5 * old["group_imbalance"]
    assert new["aged_walk_seconds"] > new["layout"]["walk_seconds"]
    assert policies["ext2-goal"]["free_extents"] > 5 * policies["ext2-fixed"]["free_extents"]


def test_the_tables_fit_a_terminal_and_say_that_they_are_modelled(cli, scan):
    text = cli("whatif", scan, "--policy", "ffs-dirpref:avgfpdir=8,avgfilesize=4K").out
    assert max(map(len, text.splitlines())) <= 80
    assert "…" not in text
    for phrase in ("modelled", "actual", "Soft updates", "Imbalance"):
        assert phrase in text


def test_flags_change_the_geometry(cli, scan):
    flags = "--size 64M --groups 1 --block-size 4K --fragment-size 512 --fill 46% --policy ffs-old"
    result = cli("whatif", scan, *flags.split(), "--json").json
    assert {"size": 64 << 20, "groups": 1, "fill": 0.46}.items() <= result["geometry"].items()
    assert result["policies"][0]["layout"]["dir_locality"] == 1


def test_a_saved_layout_is_an_ordinary_capture(cli, scan, tmp_path):
    arguments = ["whatif", scan, "--policy", "ffs-depth", "-o", tmp_path / "depth.seek"]
    layout = cli(*arguments, "--json").json["policies"][0]["layout"]
    assert cli("report", tmp_path / "depth.seek", "--json").json["layout"].items() >= layout.items()
    assert cli("heatmap", tmp_path / "depth.seek").status == 0
    cli(*arguments).assert_refused("exists", "--force")


def test_a_directory_takes_one_capture_per_policy(cli, scan, tmp_path):
    cli("whatif", scan, "--policy", "ffs-old", "--policy", "sequential", "-o", tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ffs-old.seek", "sequential.seek"]


def test_a_sweep_finds_better_tunables(cli, scan):
    flags = "--policy ffs-dirpref:avgfpdir=4096 --dirs-first --sweep --json"
    result = cli("whatif", scan, *flags.split()).json
    given, best = result["policies"]
    assert best["name"] == result["sweeps"][0]["best"]
    assert best["layout"]["walk_seconds"] < given["layout"]["walk_seconds"]


def test_the_policy_in_the_manual_runs(cli, scan, tmp_path):
    manual = (REPOSITORY / "docs" / "policies.md").read_text()
    (source,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert len(source.splitlines()) <= 20
    (tmp_path / "subtrees.py").write_text(source)
    policies = [f"--policy={tmp_path}/subtrees.py{settings}" for settings in ("", ":levels=9")]
    near, far = cli("whatif", scan, *policies, "--json").json["policies"]
    assert (near["name"], far["name"]) == ("subtrees", "subtrees:levels=9")
    assert near["layout"]["dir_locality"] > 0.9 > 0.2 > far["layout"]["dir_locality"]


def test_a_users_file_is_not_taken_for_the_file_systems_own_policy(cli, tmp_path):
    (tmp_path / "xfs.py").write_text(
        "from seekscope.policies.builtin import sequential\n"
        "class Mine(sequential.Sequential): pass\n"
    )
    recording = FIXTURES / "format-1/bcc-xfs.seek"
    usual = cli("whatif", recording, "--policy", "xfs", "--json").json
    mine = cli("whatif", recording, "--policy", tmp_path / "xfs.py", "--json").json
    assert mine["baseline"] == usual["baseline"] != mine["policies"][0]


HEAD = "from seekscope.policies.policy import Policy\nclass Mine(Policy):\n"


@pytest.mark.parametrize(
    ("source", "phrase"),
    [
        ("x = 1", "defines 0 policies"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(1)", "line 1: SystemExit"),
        (HEAD + "  def place_file(self, parent): return 1 / 0", "line 3: ZeroDivisionError"),
        (HEAD + "  def place_directory(self, parent): pass", "returns a group's number"),
        (HEAD + "  tunables = {'x': (1,)}", "x has no default"),
    ],
)
def test_a_fault_in_the_users_policy_is_bad_input(cli, scan, tmp_path, source, phrase):
    (tmp_path / "mine.py").write_text(source)
    cli("whatif", scan, "--policy", tmp_path / "mine.py").assert_refused("mine.py", phrase)


def test_wild_answers_cannot_corrupt_the_layout(cli, scan, tmp_path):
    (tmp_path / "wild.py").write_text(
        HEAD + "  def place_directory(self, parent): return -10**30\n"
        "  def place_blocks(self, file, count): return self.random.randint(-9**9, 9**9), -1\n"
    )
    result = cli("whatif", scan, "--policy", tmp_path / "wild.py", "--json").json
    assert result["policies"][0]["layout"]["bytes"] == result["actual"]["layout"]["bytes"]


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--policy zfs", "no policy 'zfs'"),
        ("--policy gone.py", "no such file"),
        ("--policy ffs-dirpref:speed=1", "avgfpdir=64"),
        ("--policy ffs-dirpref:avgfpdir=0", "cannot be 0"),
        ("--fill 50", "50% or 0.5"),
        ("--size 300K", "ran out of"),
        ("--block-size 3K", "power of two"),
        ("-o one.seek", "one policy"),
        ("--disk floppy", "no disk model"),
    ],
)
def test_bad_flags_get_one_message(cli, scan, flags, phrase):
    cli("whatif", scan, *flags.split()).assert_refused(phrase)


def test_an_empty_tree(cli, tmp_path):
    empty = saved(replayed("ffs-old", flat()), tmp_path)
    assert "0 files in 1 directory" in cli("whatif", empty, "--policy=xfs", "--writers=2").out
    assert "No fix" in cli("fix", empty).out


@pytest.mark.parametrize("parents", [[None, 2, 1], [None, 0, 1], [None, None, 0]])
def test_files_that_form_no_tree_are_refused(cli, tmp_path, parents):
    good = replayed("ffs-old", flat(1, 1))
    files = good.table("files").with_columns(parent=pl.Series(parents))
    damaged = saved(Capture.from_tables(good.manifest, {"files": files}), tmp_path)
    cli("whatif", damaged).assert_refused("damaged", "tree")


def test_writes_are_unknown_where_inodes_have_no_known_place(cli, tmp_path):
    known = replayed("ffs-old", flat(1, 1))
    tables = {"files": known.table("files").drop("inode_offset"), "extents": known.table("extents")}
    scan = saved(Capture.from_tables(known.manifest, tables), tmp_path)
    result = cli("whatif", scan, "--policy", "ffs-old", "--json").json
    assert result["actual"]["create_seconds"] is None
    assert result["policies"][0]["create_seconds"]["normal"] > 0
    assert cli("whatif", scan, "--policy", "ffs-old").status == 0
