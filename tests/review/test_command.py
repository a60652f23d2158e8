# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`review`, on loop devices and on real kernel patches."""

import json
import os
import subprocess
import sys

import pytest
from seekscope.review.comment import comment_text

from seekscope.findings.finding import Finding
from seekscope.review.output import show_review
from seekscope.review.runs import Review
from seekscope.review.verdict import PairedResults, VerdictRules, judge_runs
from tests.support.benches import bench, side_file
from tests.support.ext4_modules import PATCHES, ext4_modules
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


def test_a_side_that_was_not_built_cannot_be_tested(review, tmp_path):
    side = side_file(tmp_path / "side.toml", kernel="bzImage")
    outcome = review(side, side)
    assert (outcome.status, outcome.out) == (125, "")
    assert f"cannot test the base: no kernel at {tmp_path}/bzImage" in outcome.err


def made_up_review(after, evidence=""):
    sides = PairedResults(bench(modelled_seconds=[10, 12, 14]), bench(modelled_seconds=after))
    for run in sides.candidate.runs if evidence else ():
        run.findings = [Finding(id="file-holes", severity="low", evidence=evidence, cost_seconds=1)]
    rules = VerdictRules(threshold=5, confidence=99)
    return Review(
        judgement=judge_runs([sides], rules), rules=rules, pairings=[sides], patch=None, warnings=[]
    )


@pytest.mark.parametrize(
    ("after", "last_line"),
    [
        ([20, 24, 28], "Regression. ports.tar.modelled_seconds rose by 100.0%."),
        ([5, 6, 7], "Improvement. ports.tar.modelled_seconds fell by 50.0%."),
        ([10, 12, 14], "No difference proven."),
    ],
)
def test_the_verdict_comes_last(capsys, after, last_line):
    show_review(made_up_review(after), as_json=False)
    assert capsys.readouterr().out.splitlines()[-1].startswith(last_line)


def test_names_stay_text_in_the_comment():
    text = comment_text(made_up_review([20, 24, 28], "<b>[x](y) `|` *z* @someone"))
    line = next(line for line in text.splitlines() if line.startswith("- New finding `file-holes`"))
    assert not set(line.partition(": ")[2]) & set("<>[]`|*@")
    assert "| ports.tar.modelled_seconds | 12 | 24 | +100.0% ±0.0 | **worse** |" in text


@pytest.mark.parametrize(
    ("build", "status", "expected"),
    [("true", 0, 0), ("true", 1, 1), ("true", 125, 125), ("true", 2, 128), ("false", 0, 125)],
)
def test_the_bisect_script_never_blames_a_commit_for_an_error(tmp_path, build, status, expected):
    (tmp_path / "seekscope").write_text(f"#!/bin/sh\nexit {status}\n")
    (tmp_path / "seekscope").chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "BUILD": build}
    command = [REPOSITORY / "contrib/review/bisect.sh", "a", "b"]
    assert subprocess.run(command, env=environment).returncode == expected


@pytest.mark.live
def test_scattered_directories_are_a_regression(review, tmp_path):
    comment = tmp_path / "review.md"
    arguments = ["--scale", 0.05, "--runs", 4, "--confidence", 95, "--markdown", comment, "--json"]
    outcome = review(PLAIN, SIDES / "ext4-scattered.toml", *arguments)
    assert (outcome.status, outcome.json["verdict"]) == (1, "regression")
    assert "ports.tar.modelled_seconds" in outcome.json["regressed"]
    assert "dir-scatter" in ids(outcome.json["findings"])
    assert "New finding `dir-scatter`" in comment.read_text()
    assert "(review-heatmap.png)" in comment.read_text()
    assert (tmp_path / "review-heatmap.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.live
def test_a_side_that_does_not_mount_cannot_be_tested(review, tmp_path):
    side = side_file(tmp_path / "side.toml", mount_options=["nonesuch"])
    outcome = review(side, side, "--scale", 0.001)
    assert outcome.status == 125
    assert "cannot test the base: mount failed" in outcome.err


@pytest.mark.live
@pytest.mark.extended
@pytest.mark.timeout(7200)
def test_twenty_reviews_of_a_side_against_itself_raise_no_alarm(review):
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            arguments = [PLAIN, PLAIN, "--scale", 0.05, "--json"]
            outcomes = [review(*arguments, "--seed", 100 * n) for n in range(20)]
        finally:
            busy.kill()
    assert [(outcome.status, outcome.json["verdict"]) for outcome in outcomes] == [
        (0, "no-difference")
    ] * 20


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


def kernel_sides(tmp_path, *names):
    need_tools("bpftrace")
    modules = ext4_modules()
    return [
        side_file(tmp_path / f"{name}.toml", kernel=kernel_tree(), modules=[modules[name]])
        for name in names
    ]


@pytest.mark.guest
@pytest.mark.extended
@pytest.mark.timeout(7200)
@pytest.mark.parametrize(
    ("patch", "swapped", "metric", "finding"),
    [
        ("ext4-spread-directories", False, "ports.tar.modelled_seconds", "dir-scatter"),
        ("ext4-spread-directories", True, "ports.tar.modelled_seconds", "dir-scatter"),
        ("ext4-one-block-in-eight", False, "srctree.read.modelled_seconds", "file-holes"),
    ],
)
def test_a_real_kernel_patch_is_caught(review, tmp_path, patch, swapped, metric, finding):
    sides = kernel_sides(tmp_path, *["base", patch][:: -1 if swapped else 1])
    outcome = review(*sides, "--patch", PATCHES[patch], "--scale", 0.03, "--json")
    document = outcome.json
    assert {place["status"] for place in document["patch"]} == {"differs"}
    assert (outcome.status, document["verdict"]) == (
        (0, "improvement") if swapped else (1, "regression")
    ), json.dumps(document["metrics"])
    assert metric in document["improved" if swapped else "regressed"]
    assert finding in ids(document["resolved_findings" if swapped else "findings"])


@pytest.mark.guest
@pytest.mark.extended
@pytest.mark.timeout(3600)
def test_a_candidate_that_was_not_rebuilt_does_not_pass(review, tmp_path):
    sides = kernel_sides(tmp_path, "base", "base")
    patch = PATCHES["ext4-spread-directories"]
    outcome = review(*sides, "--patch", patch, "--scale", 0.005, "--runs", 3, "--json")
    assert (outcome.status, outcome.json["verdict"]) == (125, "inconclusive")
    assert "same build id" in outcome.err
    assert "was the candidate rebuilt?" in outcome.json["doubts"][0]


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
