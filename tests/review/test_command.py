# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`review` on loop devices, and its replies."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from seekscope.findings.finding import Finding
from seekscope.review.output import show_review
from seekscope.review.pairs import PairedResults
from seekscope.review.plan import ReviewOptions, open_plan
from seekscope.review.reply import comment_text, mail_text
from seekscope.review.runs import Review
from seekscope.review.verdict import judge_runs
from tests.support.benches import bench, side_file
from tests.support.guests import kernel_tree
from tests.support.needs import REPOSITORY, need_tools

SIDES = REPOSITORY / "contrib/review/sides"
PLAIN = SIDES / "ext4.toml"


@pytest.fixture
def review(cli):
    def run(base, candidate, *arguments):
        return cli("review", "--base", base, "--candidate", candidate, *arguments)

    return run


def ids(findings):
    return [finding["id"] for finding in findings]


def test_bad_input_is_refused_before_any_run(review, tmp_path):
    typo = side_file(tmp_path / "typo.toml", mount_option="noatime")
    review(PLAIN, typo).assert_refused("typo.toml", "mount_options")
    review(PLAIN, tmp_path / "absent.toml").assert_refused("cannot read")
    review(PLAIN, PLAIN, "--threshold", "-1").assert_refused("threshold")
    review(PLAIN, PLAIN, "--patch", PLAIN).assert_refused("no unified diff")
    review(PLAIN, PLAIN, "--markdown", typo).assert_refused("--force")
    review(PLAIN, SIDES / "flat.toml", "--set", "x=1").assert_refused("no parameter x")


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ([], "needs two sides"),
        (["--base", PLAIN], "needs two sides"),
        (["--base-command", "true"], "only one side has a command"),
        (["--base", PLAIN, "--candidate", PLAIN, "--runs", 4, "--max-runs", 8], "--runs fixes"),
        (["--base", PLAIN, "--candidate", PLAIN, "--tree", "."], "for a build"),
        (["--base", PLAIN, "--candidate", PLAIN, "--fs", "xfs"], "Drop --fs"),
        (["--base-command", "a", "--candidate-command", "b", "--workload", "ports"], "$COMMAND"),
    ],
)
def test_options_that_make_no_review_are_refused(cli, arguments, phrase):
    cli("review", *arguments).assert_refused(phrase)


def test_a_shared_setup_follows_each_sides_own(review):
    outcome = review(PLAIN, SIDES / "ext4-scattered.toml", "--setup", "true", "--dry-run", "--json")
    assert re.search(r"chattr.* true$", outcome.json["plan"]["sides"]["candidate"])


def test_a_kernel_that_is_not_there_is_a_mistake(review, tmp_path):
    side = side_file(tmp_path / "side.toml", kernel="bzImage")
    review(side, side).assert_refused(f"cannot test the base: no kernel at {tmp_path}/bzImage")


@pytest.mark.guest
def test_sides_with_the_same_code_get_no_verdict(review, tmp_path):
    sides = [side_file(tmp_path / f"{name}.toml", kernel=kernel_tree()) for name in "ab"]
    outcome = review(*sides, "--json", "--text", tmp_path / "reply.txt")
    assert (outcome.status, outcome.json["verdict"]) == (125, "inconclusive")
    assert "they run the same code. Rebuild the candidate" in outcome.json["doubts"][0]
    assert "no verdict" in (tmp_path / "reply.txt").read_text()


def made_up_review(after, evidence="", **options):
    sides = PairedResults(bench(modelled_seconds=[10, 12, 14]), bench(modelled_seconds=after))
    for run in sides.candidate.runs if evidence else ():
        run.findings = [Finding(id="file-holes", severity="low", evidence=evidence, cost_seconds=1)]
    nfs = {"base": SIDES / "nfs.toml", "candidate": SIDES / "nfs-uncached.toml"}
    with open_plan(ReviewOptions(scale=0.01, seed=7, **nfs, **options)) as plan:
        judgement = judge_runs([sides], plan.rules)
        return Review(plan=plan, judgement=judgement, pairings=[sides], patch=None, warnings=[])


@pytest.mark.parametrize(
    ("after", "last_line"),
    [
        ([20, 24, 28], "Regression. ports.tar.modelled_seconds rose by 100.0%."),
        ([5, 6, 7], "Improvement. ports.tar.modelled_seconds fell by 50.0%."),
        ([10, 12, 14], "No difference. The runs rule out a rise"),
    ],
)
def test_the_verdict_comes_last(capsys, after, last_line):
    show_review(made_up_review(after), as_json=False)
    assert capsys.readouterr().out.split("\n\n")[-1].startswith(last_line)


def test_names_stay_text_in_the_comment():
    text = comment_text(made_up_review([20, 24, 28], "<b>[x](y) `|` *z* @someone"))
    line = next(line for line in text.splitlines() if line.startswith("New finding `file-holes`"))
    assert not set(line.partition(": ")[2]) & set("<>[]`|*@")
    assert "| tar | 12 s | 24 s | +100.0% | 0.0% | **worse** |" in text
    assert "- Candidate: nfs; mount_options lookupcache=none" in text


def test_the_mail_fits_72_columns_and_its_command_survives_them():
    review = made_up_review([20, 24, 28], "x" * 200, setup="echo 'it''s' \"$long\"; " * 9)
    text = mail_text(review)
    assert max(map(len, text.splitlines())) <= 72
    assert text.isascii()
    script = "seekscope() { printf '%s\\0' \"$@\"; }\n" + text.partition("To repeat it:")[2]
    words = subprocess.check_output(["sh", "-c", script], text=True).split("\0")[:-1]
    assert words == review.plan.command[1:]
    assert "--seed 7" in shlex.join(words)


@pytest.mark.parametrize(("status", "expected"), [(0, 0), (1, 1), (125, 125), (2, 128), (70, 128)])
def test_the_bisect_script_never_blames_a_commit_for_an_error(tmp_path, status, expected):
    (tmp_path / "seekscope").write_text(f"#!/bin/sh\nexit {status}\n")
    (tmp_path / "seekscope").chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "BUILD": "true"}
    for arguments in (["v6.1"], ["a.toml", "b.toml"]):
        command = [REPOSITORY / "contrib/review/bisect.sh", *arguments]
        assert subprocess.run(command, env=environment).returncode == expected


@pytest.mark.live
def test_scattered_directories_are_a_regression(cli, review, tmp_path):
    comment, saved = tmp_path / "review.md", tmp_path / "review.json"
    arguments = ["--scale", 0.05, "--markdown", comment, "-o", saved, "--json"]
    outcome = review(PLAIN, SIDES / "ext4-scattered.toml", *arguments)
    assert (outcome.status, outcome.json["verdict"]) == (1, "regression")
    assert "ports.tar.modelled_seconds" in outcome.json["regressed"]
    assert outcome.json["totals"][0]["main_cause"] == "inodes"
    assert "groups in use in place of" in outcome.json["cause"]
    assert "dir-scatter" in ids(outcome.json["findings"])
    assert "New finding `dir-scatter`" in comment.read_text()
    assert "by modelled disk time" in comment.read_text()
    assert "(review-heatmap.png)" in comment.read_text()
    assert (tmp_path / "review-heatmap.png").read_bytes().startswith(b"\x89PNG")
    (metric,) = cli("compare", saved, "--metric", "ports.find.seeks", "--json").json["metrics"]
    assert metric["difference"] > 0


@pytest.mark.live
def test_a_mistyped_option_is_bad_input_with_the_kernels_reason(review, tmp_path):
    side = side_file(tmp_path / "side.toml", mount_options=["nobarier"])
    outcome = review(PLAIN, side, "--scale", 0.001)
    outcome.assert_refused("cannot test the candidate: mount failed", "parameter 'nobarier'")


@pytest.mark.live
def test_damage_and_wrong_contents_fail_the_candidate(review, tmp_path, monkeypatch):
    # On a file system with the file `spoil`, each of these does its work and then some damage.
    damage = {
        "tar": '[ ! -e spoil ] || [ "$1" != -xf ] || echo >>"$(find src -type f | head -n 1)"',
        "blockdev": 'debugfs -R ls "$2" | grep -q spoil || exit 0\n'
        'debugfs -w -R "sif lost+found links_count 9" "$2" >&2',
    }
    for name, script in damage.items():
        (tmp_path / name).write_text(f'#!/bin/sh\n{shutil.which(name)} "$@" || exit\n{script}')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    side = side_file(tmp_path / "side.toml", setup=": >spoil")
    outcome = review(PLAIN, side, "--workload", "srctree", "--scale", 0.005, "--json")
    faults = outcome.json["faults"]
    assert (outcome.status, faults["base"], outcome.json["totals"][0]["pairs"]) == (1, [], 1)
    assert "fsck failed after copy: Inode 11 ref count is 9" in faults["candidate"][0]
    assert "wrong contents after copy: 1 of 30 files" in faults["candidate"][1]


@pytest.mark.live
@pytest.mark.extended
def test_two_versions_of_an_application_and_the_command_that_repeats_it(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, flag in (("old", "conv=fsync"), ("new", "oflag=sync")):
        (tmp_path / name).write_text(f'#!/bin/sh\ndd if=/dev/zero of="$1" bs=4k count=101 {flag}')
        (tmp_path / name).chmod(0o755)
    commands = ["--base-command", "./old 'a b'", "--candidate-command", "./new 'a b'"]
    outcome = cli("review", *commands, "--text", "reply.txt", "-o", "review.json")
    assert (outcome.status, cli("compare", "review.json").status) == (1, 0)
    # Written a block at a time, the file may get a second extent, which slows "read" too.
    cause = r"In run( and read)?, disk time rose by .* for flushes"
    assert re.search(cause, " ".join(outcome.out.split()))
    printed = (
        (tmp_path / "reply.txt").read_text().partition("To repeat it:\n\n")[2].split("\n\n")[0]
    )
    assert cli(*shlex.split(printed.replace("\\\n", ""))[1:]).status == 1


@pytest.mark.live
@pytest.mark.extended
@pytest.mark.parametrize("fs", ["ext4", "xfs"])
def test_a_command_that_works_elsewhere_gets_no_verdict(cli, tmp_path, fs):
    commands = ["--base-command", f"date >{tmp_path}/a", "--candidate-command", "date >a"]
    outcome = cli("review", *commands, "--fs", fs, "--runs", 1, "--json")
    assert outcome.status == 125
    doubts = " ".join(outcome.json["doubts"])
    assert "The base's command did not use the file system" in doubts
    assert "candidate's command" not in doubts


@pytest.mark.live
@pytest.mark.extended
def test_on_btrfs_a_command_that_seems_idle_gets_only_a_warning(cli):
    setup = ["--fs", "btrfs", "--setup", "seq 3000 | xargs mkdir"]
    commands = ["--base-command", "find .", "--candidate-command", "date"]
    document = cli("review", *setup, *commands, "--runs", 1, "--json").json
    assert "command" not in " ".join(document["doubts"])
    (warning,) = (each for each in document["warnings"] if "command" in each)
    assert warning.startswith("The candidate's command read nothing from the disk")


@pytest.mark.live
@pytest.mark.extended
@pytest.mark.parametrize("fs", ["ext4", "xfs"])
def test_a_command_that_changes_only_an_inode_has_used_the_file_system(cli, fs):
    setup = ["--fs", fs, "--setup", "mkdir d; echo hi >d/a"]
    commands = ["--base-command", "chmod 600 d/a", "--candidate-command", "date"]
    doubts = cli("review", *setup, *commands, "--runs", 1, "--json").json["doubts"]
    (doubt,) = (each for each in doubts if "command" in each)
    assert doubt.startswith("The candidate's command did not use the file system")


@pytest.mark.live
@pytest.mark.extended
def test_barriers_cost_flushes(review, tmp_path):
    side = side_file(tmp_path / "side.toml", mount_options="nobarrier")
    document = review(side, PLAIN, "--workload", "writers", "--scale", 0.02, "--json").json
    assert (document["verdict"], document["totals"][0]["main_cause"]) == ("regression", "flushes")


@pytest.mark.live
@pytest.mark.extended
def test_a_tenth_more_to_read_is_caught(review, tmp_path):
    workload = tmp_path / "more.toml"
    workload.write_text(
        """tree = "ports"
        phase = [
            { name = "fill", measured = false, run = 'tar -xf "$DATA/tree.tar"' },
            { name = "read", run = 'find ports -type f | head -n "$(cat count)" | xargs cat' },
        ]"""
    )
    sides = [side_file(tmp_path / f"{n}.toml", setup=f"echo {n} >count") for n in (2000, 2200)]
    outcome = review(*sides, "--workload", workload, "--json")
    (cost,) = (metric for metric in outcome.json["metrics"] if metric["decides"])
    assert (outcome.status, outcome.json["regressed"]) == (1, ["more.read.modelled_seconds"])
    assert 5 < cost["percent"] < 13  # The first seeks cost the same on both sides.


@pytest.mark.guest
@pytest.mark.extended
@pytest.mark.timeout(3600)
def test_lost_name_caching_on_nfs_is_caught(review, tmp_path):
    need_tools("bpftrace", "rpc.nfsd", "tc")
    nfs = {"fs": "nfs", "kernel": kernel_tree(), "delay": "160us"}
    base = side_file(tmp_path / "base.toml", **nfs)
    candidate = side_file(tmp_path / "candidate.toml", **nfs, mount_options=["lookupcache=none"])
    outcome = review(base, candidate, "--scale", 0.03, "--runs", 4, "--json")
    assert outcome.status == 1
    assert "dotdot.build.rpcs" in outcome.json["regressed"]
    assert outcome.json["faults"] == {"base": [], "candidate": []}


@pytest.mark.live
@pytest.mark.extended
def test_the_documented_review_of_case_4_finds_no_phase_worse(cli, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    command = re.search(r"sudo seekscope (review .*)", (REPOSITORY / "docs/cases.md").read_text())
    document = cli(*shlex.split(command[1]), "--json").json
    assert document["regressed"] == []
    assert "subdirs.mkdir.modelled_seconds" in [metric["name"] for metric in document["metrics"]]
