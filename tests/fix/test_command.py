# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`fix`, as users run it. Settings are changed only on scratch file systems."""

import io
import os
import subprocess

import pytest

from seekscope.capture.writer import save_capture
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import PlannedEntry, TreePlan, ports_tree, write_tree
from seekscope.sources.open import open_tree
from tests.support.replays import ports, replayed, saved

# A drive's cache would hide the faults of these small trees.
UNCACHED = ("--disk", "hdd-uncached")


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    return saved(replayed("ffs-old", ports()), tmp_path_factory.mktemp("fix"))


def test_the_ranking_in_both_forms(cli, replay):
    first = cli("fix", replay, "--json", *UNCACHED).json["fixes"][0]
    predicted = first["predicted"]
    assert (first["id"], first["can_apply"], first["trial"]) == ("disk-order", False, None)
    assert predicted["gain"] == pytest.approx(
        1 - predicted["after_seconds"] / predicted["before_seconds"]
    )
    text = cli("fix", replay, *UNCACHED).out
    assert "1. disk-order" in text
    assert first["command"] in text


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--try --apply", "one at a time"),
        ("--only magic", "no fix 'magic'"),
        ("--only no-sync", "no-sync is already in force, or does not suit"),
        ("--try", "this one is on model"),
        ("--apply --yes", "not of a tree that is mounted on this machine"),
    ],
)
def test_bad_requests_get_one_message(cli, replay, flags, phrase):
    cli("fix", replay, *flags.split()).assert_refused(phrase)


def test_undo_without_apply(cli, tmp_path):
    cli("fix", tmp_path, "--undo").assert_refused("nothing to undo")


def settings(scratch):
    with open("/proc/self/mountinfo", errors="replace") as table:
        (mount,) = [line for line in table if f" {scratch.path} " in line]
    command = ["find", scratch.path, "-type", "d", "-exec", "lsattr", "-d", "{}", "+"]
    flags = subprocess.run(command, capture_output=True, check=True).stdout
    return mount, flags


@pytest.mark.live
@pytest.mark.parametrize("atime", ["relatime", "strictatime"])
def test_apply_then_undo_restores_every_setting(cli, state, monkeypatch, atime):
    odd = PlannedEntry(os.fsdecode(b"ports/a\n\xff [red]"), is_dir=True)
    with scratch_filesystem(mount_options=[atime, "nodiratime", "nosuid", "commit=7"]) as scratch:
        top = write_tree(TreePlan([*ports_tree(0.01).entries, odd]), scratch.path, scatter=True)
        subprocess.run(["chattr", "+d", top], check=True)
        scratch.remount([*scratch.mount_options, "sync"])
        before = settings(scratch)
        only = ["--only=noatime", "--only=no-sync", "--only=clear-top-directories"]

        monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
        declined = cli("fix", top, "--apply", *only)
        assert f"atime from {atime} to noatime" in declined.err
        assert "only new files" in declined.err
        assert settings(scratch) == before

        assert cli("fix", top, "--apply", "--yes", *only).status == 0
        mount, flags = settings(scratch)
        assert all(option in mount for option in ("noatime", "nodiratime", "nosuid", "commit=7"))
        assert ",sync" not in mount
        assert b"T" not in flags.replace(os.fsencode(scratch.path), b"")

        assert cli("fix", top, "--undo").status == 0
        assert settings(scratch) == before
        assert not list(state.rglob("*.json"))


@pytest.mark.live
def test_nothing_risky_is_applied_unasked_and_flags_wait_for_their_mount(cli, monkeypatch):
    with scratch_filesystem(size=8 << 30) as scratch:
        top = write_tree(ports_tree(0.02), scratch.path, scatter=True)
        scratch.remount(["sync"])
        (scratch.path / "link").symlink_to(top)
        flags = settings(scratch)[1]
        monkeypatch.setattr("sys.stdin", io.StringIO(""))
        cli("fix", top, "--apply").assert_refused("--yes")
        flagged = ["--apply", "--yes", "--json", *UNCACHED]
        applied = cli("fix", scratch.path / "link", *flagged).json["applied"]
        assert {entry["fix"] for entry in applied} == {"clear-top-directories"}
        scratch.unmount()
        cli("fix", top, "--undo").assert_refused("Mount their file system")
        scratch.mount()
        assert cli("fix", top, "--undo").status == 0
        assert settings(scratch)[1] == flags


@pytest.mark.live
@pytest.mark.extended
def test_three_fixes_gain_what_was_predicted(cli):
    with scratch_filesystem(size=8 << 30) as scratch:
        top = write_tree(ports_tree(0.25, seed=2), scratch.path, scatter=True)
        scratch.remount()
        only = (f"--only={fix}" for fix in ("disk-order", "fresh-copy", "clear-top-directories"))
        fixes = cli("fix", top, "--try", *only, "--json").json["fixes"]
    assert len(fixes) == 3
    for fix in fixes:
        assert fix["trial"]["traced"]["gain"] == pytest.approx(fix["predicted"]["gain"], abs=0.1)
        assert fix["trial"]["traced"]["gain"] > 0.05


@pytest.mark.live
def test_an_immutable_directory_is_named_and_nothing_is_changed(cli):
    with scratch_filesystem(size=64 << 20) as scratch:
        script = "mkdir -p t/a t/b; chattr +T t t/a t/b; chattr +i t/b"
        subprocess.run(["sh", "-ec", script], cwd=scratch.path, check=True)
        before = subprocess.check_output(["lsattr", "-R", scratch.path])
        done = cli("fix", scratch.path / "t", "--apply", "-y", "--only", "clear-top-directories")
        assert done.status == 2
        assert "t/b is immutable. Clear its chattr +i first. Nothing was changed." in done.err
        assert subprocess.check_output(["lsattr", "-R", scratch.path]) == before


@pytest.mark.live
def test_a_capture_of_an_earlier_file_system_on_the_device_is_not_applied(cli, tmp_path):
    with scratch_filesystem(size=64 << 20, mount_options=["relatime"]) as scratch:
        capture = open_tree(scratch.path)
        capture.manifest.filesystem.type = "xfs"
        save_capture(capture, tmp_path / "old.seek")
        done = cli("fix", tmp_path / "old.seek", "--apply", "-y", "--only", "noatime")
    done.assert_refused("was on xfs, and is now on ext4")
