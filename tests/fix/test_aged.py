# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""On aged file systems, each recommended fix is run as printed, and a cold tar is traced."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.standin.ageing import age_tree, break_free_space
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.capture.reader import open_capture
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, source_tree, write_tree
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.session import recording
from tests.support.aged import scatter

pytestmark = [pytest.mark.live, pytest.mark.timeout(900)]

TREES = {"source": source_tree(0.25, seed=7), "ports": ports_tree(0.2, seed=7)}
# The order in which they can be carried out on one file system, each from the same start.
KNOWN = ["disk-order", "inode-order", "noatime", "fresh-copy", "relayout"]


def run(line, cwd):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(
        ["sh", "-ec", line], cwd=cwd, env=os.environ | {"PATH": path}, input=b"y\n", check=True
    )


def traced(scratch, directory, line, options="noatime", first=":"):
    """The modelled seconds of a cold run of `line`, with the writes that it causes."""
    scratch.remount([options])
    run(first, directory)
    with recording(
        scratch.path, directory / "x.seek", RecordOptions(probes=("io",), mode="full"), force=True
    ):
        run(f"rm -f backup.*; {line}; mount -o remount,ro {scratch.path}", directory)
    scratch.remount(["noatime"])
    with open_capture(directory / "x.seek") as capture:
        assert capture.manifest.complete
        return Assessment.on_disk(capture, "hdd", None).of(analyse_io).modelled_seconds


@pytest.mark.extended
@pytest.mark.parametrize("most_hole", [0, 300_000], ids=["roomy", "broken"])
@pytest.mark.parametrize("kind", TREES)
@pytest.mark.parametrize("fs", ["ext4", "xfs"])
def test_each_saves_within_a_quarter_of_its_prediction(cli, tmp_path, fs, kind, most_hole):
    with scratch_filesystem(fs, 3 << 30, seed=7) as scratch:
        if most_hole:
            break_free_space(scratch.path, most_hole, seed=7)
        top = write_tree(TREES[kind], scratch.path)
        age_tree(TREES[kind], scratch.path, seed=7)
        scratch.remount()
        fixes = {
            each["id"]: each
            for each in cli("fix", top, "--json").json["fixes"]
            if each["predicted"]
        }
        assert {*fixes} <= {*KNOWN}
        tar = "tar -cf /dev/zero {}".format
        plain, ratios = traced(scratch, tmp_path, tar(top)), {}
        for name in (each for each in KNOWN if each in fixes):
            command, before = fixes[name]["command"], plain
            if name == "noatime":  # A day on, relatime writes as much as this.
                before = traced(scratch, tmp_path, tar(top), "strictatime")
                after = traced(scratch, tmp_path, tar(top), "strictatime", first=command)
            elif name.endswith("-order"):
                after = traced(scratch, tmp_path, command)
            else:
                run(command, tmp_path)
                after = traced(scratch, tmp_path, tar(shlex.split(command)[-1]))
                run(f"rm -rf {top}.new", tmp_path)
                scratch.remount()
            ratios[name] = round((before - after) / fixes[name]["predicted"]["saved_seconds"], 2)
    print(f"Saved, traced over predicted: {fs} {kind} {most_hole} {ratios}")
    assert ratios
    assert ratios == pytest.approx(dict.fromkeys(ratios, 1), abs=0.25)


@pytest.mark.extended
@pytest.mark.parametrize("fs", ["ext4", "xfs"])
def test_a_trial_runs_on_a_clone_or_says_why_not(cli, tmp_path, fs):
    with scratch_filesystem(fs, 512 << 20, mount_options=["noatime"]) as scratch:
        break_free_space(scratch.path, 1 << 20)
        scatter(top := scratch.path / "tree")
        scratch.remount()
        cli("score", top, "-o", tmp_path / "scan.seek")
        trial = ("--only", "relayout", "--try", "--disk", "hdd-uncached", "--json")
        (fix,) = cli("fix", top, *trial).json["fixes"]
        assert (fix["trial"]["why_not_aged"], fix["trial"]["confirmed"]) == (None, True)
        before = fix["predicted"]["before_seconds"]
        assert fix["trial"]["traced"]["before_seconds"] == pytest.approx(before, rel=0.1)
        assert cli("score", top, "--disk", "hdd-uncached", "--json").json["layout"][
            "walk_seconds"
        ] == pytest.approx(before)

        top.rename(scratch.path / "elsewhere")
        scratch.remount()
        outcome = cli("fix", tmp_path / "scan.seek", "--only", "disk-order", *trial)
        ordered, relaid = (fix["trial"] for fix in outcome.json["fixes"])
        assert ("has changed" in ordered["why_not_aged"], relaid) == (True, None)
        assert "relayout was not tried" in outcome.err
