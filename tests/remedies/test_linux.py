# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Every command of a remedy, run as printed on a tree that is easy to damage.

The NFS and sysctl commands change the whole machine, so tests/kernels runs them in a guest.
"""

import contextlib
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, source_tree, write_tree
from seekscope.remedies import defragment, preallocate
from seekscope.sources.open import open_tree
from tests.support.aged import first_blocks, scatter
from tests.support.awkward import MOUNT_POINT, awkward_tree, mounted, snapshot, without_mounts
from tests.support.needs import REPOSITORY

pytestmark = pytest.mark.live
NAME = os.fsdecode(b"it's a\n$(tree) 100% \xff")


@contextlib.contextmanager
def tree_on(fs="ext4", size=512 << 20, **settings):
    with (
        scratch_filesystem(fs, size, **settings) as scratch,
        awkward_tree(scratch.path / NAME) as top,
    ):
        subprocess.run(["sync", "-f", top], check=True)
        yield top


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Runs a line with sh in an empty directory."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    (tmp_path / "cwd").mkdir()

    def run(line, status=0):
        done = subprocess.run(["sh", "-c", line], cwd=tmp_path / "cwd", capture_output=True)
        assert done.returncode == status, done.stderr
        return done

    return run


def printed(cli, top, name):
    """The fix `name` as JSON. The text has the same command."""
    (fix,) = cli("fix", top, "--only", name, "--json").json["fixes"]
    assert (fix["command"] or "Not possible") in cli("fix", top, "--only", name).out
    return fix


def offered(module, top):
    return module.offer(Assessment(open_tree(top))).fix()


def mount_options(path):
    listed = subprocess.check_output(["findmnt", "-no", "OPTIONS", path], text=True)
    return set(listed.strip().split(","))


def without(entries, *keys):
    return {
        name: entry if entry == "mount point" else {k: v for k, v in entry.items() if k not in keys}
        for name, entry in entries.items()
    }


def test_each_remedy_with_a_command_is_run_by_a_test():
    sources = [
        path.read_text() for path in (REPOSITORY / "analyzers/seekscope/remedies").glob("*.py")
    ]
    ids = {
        name
        for source in sources
        if re.search(r"action=|copy_remedy\(", source)
        for name in re.findall(r'(?:\bid=|assessment,\s+)"([a-z-]+)"', source)
    }
    others = (
        "kernels/test_probes.py",
        "findings/test_write_patterns.py",
        "freebsd/test_owners.py",
        "zfs/test_pools.py",
    )
    tests = [*Path(__file__).parent.glob("*.py"), *(REPOSITORY / "tests" / name for name in others)]
    text = "".join(path.read_text() for path in tests)
    assert len(ids) > 10
    assert [
        name for name in ids - {"separate-writers"} if not re.search(f"[\"']{name}[\"']", text)
    ] == []


@pytest.mark.parametrize("fs", ["ext4", "xfs", "btrfs"])
def test_a_fresh_copy_is_faithful_and_lies_beside_the_tree(cli, shell, fs):
    with tree_on(fs) as top:
        before = snapshot(top)
        shell(printed(cli, top, "fresh-copy")["command"])
        copy = top.with_name(f"{NAME}.new")
        assert without_mounts(snapshot(copy), before) == before == snapshot(top)
        assert list((copy / MOUNT_POINT).iterdir()) == []


def test_relayout_asks_and_then_changes_nothing_but_places(cli, shell):
    with tree_on() as top:
        paths = scatter(top / "many", files=1000)
        before, places = snapshot(top), first_blocks(paths)
        shell("echo y | " + printed(cli, top, "relayout")["command"])
        assert (snapshot(top), first_blocks(paths) != places) == (before, True)


def test_no_copy_is_offered_for_a_mount_point_an_open_database_or_a_full_disk(cli):
    with scratch_filesystem(size=64 << 20) as scratch:
        top = write_tree(ports_tree(0.02), scratch.path, scatter=True)
        scratch.remount()
        options = ("--json", "--disk", "hdd-uncached")  # A cache would hold so small a tree.
        assert printed(cli, top, "fresh-copy")["command"]

        def assert_withheld(path, phrase):
            ranking = cli("fix", path, *options).json
            assert "fresh-copy" not in [fix["id"] for fix in ranking["fixes"]]
            (fix,) = [fix for fix in ranking["rejected"] if fix["id"] == "fresh-copy"]
            assert fix["command"] is None
            assert phrase in fix["obstacle"]

        assert_withheld(scratch.path, "mount point")
        with (top / "database").open("w") as file:
            writer = subprocess.Popen(["sleep", "600"], stdout=file)
        with writer:
            try:
                assert_withheld(top, "open for writing")
            finally:
                writer.kill()
        room = shutil.disk_usage(top).free - (1 << 20)
        subprocess.run(["fallocate", "-l", str(room), scratch.path / "filler"], check=True)
        assert_withheld(top, "is free")


def test_a_backup_in_inode_order_holds_the_tree_and_replaces_no_other(cli, shell, tmp_path):
    with scratch_filesystem() as scratch:
        (scratch.path / NAME).mkdir()
        top = write_tree(source_tree(0.1), scratch.path / NAME)
        scratch.remount()
        command = printed(cli, top, "inode-order")["command"]
        shell(command)
        shell(command, status=2)
        with tarfile.open(tmp_path / "cwd/backup.tar") as archive:
            paths = [Path("/", name) for name in archive.getnames()]
        assert sorted(paths) == sorted([top, *top.rglob("*")])
        inodes = [path.stat().st_ino for path in paths if path.parent == top]
        assert inodes == sorted(inodes)


@pytest.mark.parametrize("fs", ["ext4", "btrfs"])
def test_a_backup_in_disk_order_restores_the_tree(cli, shell, tmp_path, fs):
    with tree_on(fs) as top:
        if fs == "btrfs":
            for name in ("home", "home/inner"):
                subprocess.run(["btrfs", "-q", "subvolume", "create", top / name], check=True)
                (top / name / "file").write_text(name)
        before, command = snapshot(top), printed(cli, top, "disk-order")["command"]
        shell(command)
        backup = tmp_path / "cwd/backup.tar"
        assert backup.stat().st_size < 10 << 20, "holes were filled"
        names = (tmp_path / "cwd/backup.list").read_bytes().split(b"\0")[:-1]
        assert len(names) == len(set(names)) == len(before)

        (restored := top.parent / "restored").mkdir()
        options = ["--acls", "--xattrs", "--xattrs-include=*", "--numeric-owner"]
        subprocess.run(["tar", *options, "-xpf", backup, "-C", restored], check=True)
        after = without_mounts(snapshot(restored / top.relative_to("/")), before)
        # No tar archive holds sockets, chattr flags or unwritten space.
        del before[b"./socket"]
        ignored = ("flags", "MiB used", "names")
        assert without(after, *ignored) == without(before, *ignored)

        size = backup.stat().st_size
        shell(command, status=2)
        assert backup.stat().st_size == size, "an earlier backup was overwritten"


@pytest.mark.parametrize("nested", [True, False])
@pytest.mark.parametrize(("name", "letters"), [("clear-top-directories", "T"), ("no-sync", "SD")])
def test_flags_are_cleared_in_the_tree_and_nowhere_else(cli, shell, name, letters, nested):
    with (
        tree_on() as whole,
        scratch_filesystem(size=64 << 20) as other,
        contextlib.ExitStack() as stack,
    ):
        top = whole if nested else whole / "sub"
        (sibling := whole.with_name("sibling")).mkdir()
        for source in (other.path, sibling) if nested else ():
            (point := top / f"bound {source.name}").mkdir()
            stack.enter_context(mounted("--bind", source, point))
        marked = [top, whole / "sub", whole / "sub/empty"]
        subprocess.run(["chattr", f"+{letters}", other.path, sibling], check=True)
        before = snapshot(top)
        subprocess.run(["chattr", f"+{letters}", *marked], check=True)
        if "S" in letters:
            subprocess.run(["chattr", "+S", whole / "sub/older"], check=True)
        outside = snapshot(other.path), snapshot(sibling)
        assert snapshot(top) != before
        shell(printed(cli, top, name)["command"])
        assert (snapshot(top), snapshot(other.path), snapshot(sibling)) == (before, *outside)


@pytest.mark.parametrize("fs", ["ext4", "xfs", "btrfs"])
def test_a_remount_keeps_the_options_that_fstab_lacks(cli, shell, tmp_path, monkeypatch, fs):
    with tree_on(fs, mount_options=["strictatime", "nosuid", "nodev", "sync"]) as top:
        point = top.parent
        (tmp_path / "fstab").write_text(f"none {point} {fs} strictatime,sync 0 0\n")
        monkeypatch.setenv("LIBMOUNT_FSTAB", str(tmp_path / "fstab"))
        before, options = snapshot(top), mount_options(point)
        shell(printed(cli, top, "noatime")["command"])
        assert mount_options(point) == options | {"noatime"}
        if fs != "xfs":
            shell(printed(cli, top, "no-sync")["command"])
            assert mount_options(point) == options - {"sync"} | {"noatime"}
        assert snapshot(top) == before


@pytest.mark.parametrize(
    ("fs", "options", "kept"),
    [("xfs", ["sync"], "wsync"), ("ext4", ["sync", "dirsync"], "dirsync")],
)
def test_no_remount_is_offered_where_metadata_would_stay_synchronous(cli, fs, options, kept):
    with tree_on(fs, mount_options=options) as top:
        (fix,) = cli("fix", top, "--only", "no-sync", "--json").json["fixes"]
        assert (fix["command"], fix["can_apply"]) == (None, False)
        assert f"A remount keeps {kept}" in fix["summary"]
        subprocess.run(["mount", "-o", "remount,async", top.parent], check=True)
        assert kept in mount_options(top.parent)


def write_in_pieces(path):
    """Write a file out of order, a block at a time, between the blocks of another."""
    with (
        path.open("wb", buffering=0) as file,
        path.with_name("filler").open("wb", buffering=0) as filler,
    ):
        for block in random.Random(1).sample(range(64), 64):
            for each in (file, filler):
                os.posix_fallocate(each.fileno(), block * 4096, 4096)
                os.pwrite(each.fileno(), os.urandom(4096), block * 4096)
                os.fsync(each.fileno())


def extents(path):
    subprocess.run(["sync", "-f", path], check=True)
    return int(subprocess.check_output(["filefrag", path]).split()[-3])


@pytest.mark.parametrize("fs", ["ext4", "xfs", "btrfs"])
def test_defragmenting_joins_pieces_and_changes_nothing_else(shell, fs):
    with tree_on(fs) as top:
        write_in_pieces(top / "pieces")
        subprocess.run(["setcap", "cap_net_raw+ep", top / "pieces"], check=True)
        before, pieces = snapshot(top), extents(top / "pieces")
        fix = offered(defragment, top)
        assert fix.id == "defragment"
        shell(fix.command)
        assert extents(top / "pieces") < pieces
        after = snapshot(top)
        del after[b"."]["mtime"], before[b"."]["mtime"]  # xfs_fsr works in a file beside each one.
        assert without(after, "MiB used") == without(before, "MiB used")


@pytest.mark.parametrize("fs", ["xfs", "btrfs"])
def test_defragmenting_is_withheld_where_it_would_unshare(cli, fs):
    with scratch_filesystem(fs, 512 << 20) as scratch:
        (top := scratch.path / "images").mkdir()
        write_in_pieces(top / "disk")
        subprocess.run(
            ["cp", "--reflink=always", top / "disk", scratch.path / "golden"], check=True
        )
        scratch.remount()
        fixes = [
            fix
            for finding in cli("score", top, "--json").json["findings"]
            for fix in finding["withheld"]
        ]
        assert {(fix["id"], fix["command"]) for fix in fixes} == {("defragment", None)}
        assert "256 KiB of the tree is shared" in fixes[0]["obstacle"]


@pytest.mark.parametrize("fs", ["xfs", "btrfs"])
def test_defragmenting_keeps_out_of_a_bind_mount_of_the_same_file_system(shell, fs):
    with scratch_filesystem(fs, 512 << 20) as scratch:
        top, outside = scratch.path / "tree", scratch.path / "outside"
        (top / "bound").mkdir(parents=True)
        outside.mkdir()
        write_in_pieces(outside / "disk")
        pieces = extents(outside / "disk")
        assert offered(defragment, scratch.path).command, "a whole file system gets no command"
        with mounted("--bind", outside, top / "bound"):
            shell(offered(defragment, top).command)
        assert extents(outside / "disk") == pieces > 1


def test_an_extent_size_reaches_only_the_trees_directories(shell):
    with tree_on("xfs") as top:
        before, fix = snapshot(top), offered(preallocate, top)
        assert fix.id == "extent-size"
        shell(fix.command)
        after = snapshot(top)
        assert after[b"./sub/empty"]["hints"][0] == 16 << 20
        assert without(after, "hints", "flags") == without(before, "hints", "flags")


def test_preallocating_keeps_a_files_contents(shell):
    with tree_on() as top:
        before, fix = snapshot(top)[b"./large"], offered(preallocate, top)
        assert fix.id == "preallocate"
        shell(fix.command.replace("SIZE", "8M").replace("FILE", shlex.quote(str(top / "large"))))
        after = snapshot(top)[b"./large"]
        assert (after["MiB used"], after["size"], after["data"]) == (
            8,
            before["size"],
            before["data"],
        )


def test_defragmenting_is_withheld_if_the_scan_could_not_read_the_whole_tree():
    with scratch_filesystem("xfs", 320 << 20) as scratch:
        (scratch.path / "file").write_bytes(b"x")
        capture = open_tree(scratch.path)
    assert defragment.offer(Assessment(capture)).fix().command
    capture.manifest.skipped["unreadable directories"] = 1
    fix = defragment.offer(Assessment(capture)).fix()
    assert fix.command is None
    assert "could not read" in fix.obstacle
