# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`seekscope copy` on Linux, against snapshots that are taken without the product's code."""

import contextlib
import fcntl
import glob
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import pytest

from seekscope.lab.scratch import scratch_filesystem
from tests.support.awkward import MOUNT_POINT, acl, awkward_tree, mounted, snapshot, without_mounts
from tests.support.needs import need_tools
from tests.support.sshd import sshd

pytestmark = pytest.mark.live
MIB = 1 << 20
SEEKSCOPE = [sys.executable, "-m", "seekscope"]


@pytest.fixture(scope="module")
def ext4():
    with scratch_filesystem("ext4", 1 << 30, mkfs_options=["-O", "encrypt"]) as scratch:
        yield scratch.path


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with sshd(tmp_path_factory.mktemp("sshd"), "tester ALL=(ALL) NOPASSWD: ALL") as command:
        yield command


@pytest.fixture
def home(ext4):
    """A directory that holds only the small tree "t"."""
    home = ext4 / str(len(os.listdir(ext4)))
    (home / "t/sub").mkdir(parents=True)
    (home / "t/sub/file").write_bytes(b"x" * 5000)
    return home


def shell(script, directory):
    return subprocess.check_output(["bash", "-ec", script], cwd=directory, text=True)


def run_printed(out):
    (line,) = [line for line in out.splitlines() if line.startswith("    ")]
    assert "rm " not in line
    shell(line, "/")


def assert_same(copy, original, **options):
    assert without_mounts(snapshot(copy, **options), original) == original


def assert_refused(cli, home, arguments, *phrases):
    before = home.stat().st_ctime_ns
    cli("copy", *arguments).assert_refused(*phrases)
    assert home.stat().st_ctime_ns == before


FLAGS = "chattr +i large sub/empty; chattr +a capable sub"
SPECIALITIES = {
    "ext4": "mkdir top; chattr +TDS top; echo x >top/file; chattr -S top/file; mkdir top/d",
    "xfs": "mkdir hints; ln -s x hints/link; xfs_io -c 'extsize 64k' -c 'cowextsize 1m' "
    "-c 'chproj 7' -c 'chattr +PnS' hints; echo x >hints/file; cp --reflink large clone",
    "btrfs": "mkdir nocow; echo x >nocow/older; chattr +C nocow; echo x >nocow/file; "
    "touch z; btrfs property set z compression zstd; seq 9999 >>z; cp --reflink large clone",
}


@pytest.mark.parametrize("fs", SPECIALITIES)
def test_everything_survives_and_the_tree_is_untouched(cli, fs):
    with (
        scratch_filesystem(fs, 512 * MIB) as scratch,
        awkward_tree(scratch.path / "t") as tree,
    ):
        shell(f"{SPECIALITIES[fs]}; {FLAGS}", tree)
        # Nothing of this may be inherited.
        os.setxattr(scratch.path, "system.posix_acl_default", acl(99))
        shell("chgrp 77 .; chmod g+s .; chattr +d .", scratch.path)
        before = snapshot(tree, atimes=True)
        os.utime(tree / "dangling", ns=(5, before[b"./dangling"]["mtime"]), follow_symlinks=False)
        inodes = [tree, *(tree / name for name in os.listdir(tree))]
        os.utime(tree, ns=(before[b"."]["atime"], before[b"."]["mtime"]))
        ctimes = [path.lstat().st_ctime_ns for path in inodes]

        outcome = cli("copy", tree, copy := scratch.path / "t.new")

        assert outcome.status == 0, outcome.err
        assert [(top / "dangling").lstat().st_atime_ns for top in (tree, copy)] == [5, 5]
        assert [path.lstat().st_ctime_ns for path in inodes] == ctimes
        assert snapshot(tree, atimes=True) == before
        assert_same(copy, before, atimes=True)
        assert "shared" not in shell("filefrag -v large sparse", copy)
        assert outcome.err.startswith(f"{tree / MOUNT_POINT} is another mount")
        directories = int(shell("find . -type d -printf x | wc -c", copy))
        assert f"{len(before) - directories} files and {directories} directories" in outcome.out
        assert "move with the old tree" in outcome.out

        inode = copy.stat().st_ino
        run_printed(outcome.out)
        assert tree.stat().st_ino == inode
        assert sorted(os.listdir(scratch.path))[-2:] == ["t", "t.old"]
        assert (scratch.path / "t.old" / MOUNT_POINT / "file").exists()


@pytest.mark.parametrize("destination", ["{}.new", "{}.deep/d/d/d"])
@pytest.mark.parametrize("flags", ["+d", "+ia"])
def test_the_printed_commands_put_the_copy_in_place(cli, home, monkeypatch, destination, flags):
    name = os.fsdecode(b"a 'b\n\xff$c")
    tree = (home / "t").rename(home / name)
    (home / f"{name}.old").mkdir()  # mv would move the tree into it.
    subprocess.run(["chattr", flags, tree], check=True)
    before = snapshot(tree)
    monkeypatch.chdir(home)
    outcome = cli("copy", f"./{name}/", destination.format(name))
    inode = Path(destination.format(name)).stat().st_ino
    run_printed(outcome.out)
    assert (tree.stat().st_ino, tree.is_symlink()) == (inode, "deep" in destination)
    assert snapshot(tree) == snapshot(f"{tree}.old1") == before
    assert tree.resolve().parent.stat().st_mode & 0o777 == 0o755
    assert ("Relative links" in outcome.out) == tree.is_symlink()
    with pytest.raises(subprocess.CalledProcessError):
        run_printed(outcome.out)
    assert snapshot(tree) == snapshot(f"{tree}.old1") == before, "a second run moved something"


def test_an_append_only_parent_is_refused(cli, home):
    shell("mkdir logs; chattr +a logs", home)
    cli("copy", home / "t", home / "logs/new").assert_refused(f"{home}/logs has chattr +a")
    assert os.listdir(home / "logs") == []


def test_a_mount_point_gets_no_commands(cli, home):
    with mounted("--bind", home / "t/sub", home / "t"):
        outcome = cli("copy", home / "t", home / "new")
    assert "is a mount point" in outcome.out
    assert "mv " not in outcome.out
    assert snapshot(home / "new") == snapshot(home / "t/sub")


def test_a_very_deep_tree_needs_few_descriptors(home):
    with contextlib.chdir(home / "t"):
        for _ in range(1009):
            os.mkdir("d" * 5)
            os.chdir("d" * 5)
        for name in ("one", "two"):
            os.link(home / "t/sub/file", name)
    subprocess.run(["prlimit", "-n32", *SEEKSCOPE, "copy", home / "t", home / "new"], check=True)
    assert snapshot(home / "new") == snapshot(home / "t")


def test_entries_are_made_in_readdir_order_and_not_scattered(cli):
    with scratch_filesystem("ext4", 4 << 30) as scratch:
        tree, copy = scratch.path / "t", scratch.path / "new"
        shell("mkdir t; chattr +T t; mkdir t/{1..23}; touch t/{1..23}/{a,b,c}", scratch.path)
        assert cli("copy", tree, copy).status == 0
        old, new = (
            [(top / name).stat().st_ino for name in shell("find", tree).split()]
            for top in (tree, copy)
        )
    assert new[1:] == list(range(new[1], new[1] + 92))
    assert max(old) - min(old) > 10_000


def test_other_mounts_are_not_entered_or_touched(cli, home):
    shell("mkdir t/bind t/dead; touch t/bound; echo covered >t/bind/hidden", home)
    before = snapshot(home / "t")
    # No server answers on this descriptor, so whatever touches the mount waits for ever.
    with open("/dev/fuse", "r+b", buffering=0) as fuse, contextlib.ExitStack() as mounts:
        os.set_inheritable(fuse.fileno(), True)
        options = f"fd={fuse.fileno()},rootmode=40000,user_id=0,group_id=0"
        dead = ["mount", "-ci", "-t", "fuse", "-o", options, "none", home / "t/dead"]
        subprocess.run(dead, pass_fds=[fuse.fileno()], check=True)
        mounts.callback(subprocess.run, ["umount", "-cil", home / "t/dead"], check=True)
        mounts.callback(fuse.close)
        mounts.enter_context(mounted("--bind", home / "t/sub", home / "t/bind"))
        mounts.enter_context(mounted("--bind", home / "t/sub/file", home / "t/bound"))
        outcome = cli("copy", home / "t", home / "new")
    assert [line.split()[0] for line in outcome.err.splitlines()] == [
        f"{home}/t/{name}" for name in ("bind", "bound", "dead")
    ]
    assert snapshot(home / "new") == before


def test_links_to_names_outside_the_tree_are_reported(cli, home):
    shell("ln t/sub/file outside; touch t/a; ln t/a t/b", home)
    assert f"not kept: 1, such as {home}/t/sub/file" in cli("copy", home / "t", home / "new").err


@pytest.mark.parametrize(
    ("tree", "destination", "phrase"),
    [
        ("", "new", "TREE is empty"),
        ("absent", "new", "No such file"),
        ("t/sub/file", "new", "Not a directory"),
        ("t", "alias", "already exists"),
        ("t", "dangling", "already exists"),
        ("t", "dangling/new", "cannot create"),
        ("t", "absent/../t/new", "cannot create"),
        ("t", "a/" + "n" * 256, "too long"),
        ("t", "t/a/b", "inside the tree"),
        ("t", "link/new", "inside the tree"),
        ("t", "alias/new", "inside the tree"),
    ],
)
def test_bad_paths_are_refused(cli, home, monkeypatch, tree, destination, phrase):
    shell("mkdir alias; ln -s t/sub link; ln -s no dangling", home)
    monkeypatch.chdir(home)
    with mounted("--bind", "t/sub", "alias"):
        before = snapshot(home)
        assert_refused(cli, home, [tree, destination], phrase)
        assert snapshot(home) == before


@pytest.mark.parametrize(
    "wrapper", [["setpriv", "--bounding-set=-sys_admin"], ["unshare", "--map-root-user"]]
)
def test_a_root_that_cannot_see_every_attribute_is_refused(home, wrapper):
    command = [*wrapper, *SEEKSCOPE, "copy", home / "t", home / "new"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, os.listdir(home)) == (2, ["t"])
    assert "needs root" in done.stderr


def test_encrypted_directories_and_subvolumes_are_refused(cli, home):
    (home / "t/secret").mkdir()
    fd = os.open(home / "t/secret", os.O_RDONLY)
    fcntl.ioctl(fd, 0x800C6613, struct.pack("4B8s", 0, 1, 4, 0, b"anyname"))  # Set a policy.
    os.close(fd)
    assert_refused(cli, home, [home / "t", home / "new"], "t/secret is encrypted")
    with scratch_filesystem("btrfs", 256 * MIB) as scratch:
        shell("mkdir t; btrfs subvolume create t/volume", top := scratch.path)
        for tree in ("t", "t/volume"):
            assert_refused(cli, top, [top / tree, top / "new"], "t/volume is a subvolume")


def test_a_parent_that_imposes_its_project_is_refused(cli):
    with scratch_filesystem("xfs", 512 * MIB) as scratch:
        shell("mkdir t project; chattr +P -p 3 project", top := scratch.path)
        assert_refused(cli, top / "project", [top / "t", top / "project/new"], "project id")


@contextlib.contextmanager
def holding(code, path, *wrapper):
    """Yield a process that has run `code` on `path`, and waits."""
    script = f"import ctypes, os, sys; path = sys.argv[1]; {code}; print(flush=True); input()"
    argv = [*wrapper, sys.executable, "-c", script, path]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process
        process.communicate(b"\n")


OPEN = "os.open(path, os.O_WRONLY)"
MAP = "fd = os.open(path, os.O_RDWR); ctypes.CDLL(None).mmap(None, 4096, 3, 1, fd, 0); os.close(fd)"


@pytest.mark.parametrize("how", ["open", "mapped", "in a container"])
def test_a_writer_stops_the_copy_and_the_advice(cli, home, how):
    path, wrapper = home / "t/sub/file", []
    if how == "in a container":
        (home / "volume").mkdir()
        bind = 'mount --bind "$0/t/sub" "$0/volume" && exec "$@"'
        path, wrapper = home / "volume/file", ["unshare", "-m", "sh", "-c", bind, home]
    with holding(MAP if how == "mapped" else OPEN, path, *wrapper) as writer:
        name = Path(f"/proc/{writer.pid}/comm").read_text().strip()
        phrase = f"process {writer.pid} ({name}) has {home}/t/sub/file open"
        assert_refused(cli, home, [home / "t", home / "new"], phrase)
        fix = fresh_copy(cli, home / "t")
    assert not fix["command"]
    assert "had 1 of the tree's files open for writing" in str(fix)


def fresh_copy(cli, tree):
    return cli("fix", tree, "--only", "fresh-copy", "--json").json["fixes"][0]


def test_readers_and_writers_of_other_files_stop_nothing(cli, home):
    shell("touch t.log; mkfifo t/fifo", home)
    code = "os.chdir(path); kept = open('t/sub/file'), open('t.log', 'w'), os.open('t/fifo', 2)"
    with holding(code, home):
        with (home / "t/sub/file").open("a"):  # As with `seekscope fix . >report`.
            command = fresh_copy(cli, home / "t")["command"]
        need_tools("seekscope")
        shell(command, "/")
    assert snapshot(home / "t.new") == snapshot(home / "t")


def test_space_and_inodes_are_counted_with_holes_and_hard_links(cli):
    with scratch_filesystem("ext4", 32 * MIB, mkfs_options=["-N", "128"]) as scratch:
        top = scratch.path
        shell("mkdir fits large many; truncate -s 1T fits/hole; touch many/{1..70}", top)
        shell("fallocate -l 3M fits/0; for i in {1..200}; do ln fits/0 fits/$i; done", top)
        shell("fallocate -l 12M large/file", top)
        assert_refused(cli, top, [top / "large", top / "new"], "new needs 13.6 MiB", "is free")
        assert_refused(cli, top, [top / "many", top / "new"], "new needs 90 inodes")
        assert cli("copy", top / "fits", top / "new").status == 0


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def copier_of(tree):
    """Return the directory in /proc of the process that copies `tree`, if there is one."""
    for link in glob.glob("/proc/[0-9]*/fd/3"):
        with contextlib.suppress(OSError):
            if os.readlink(link) == str(tree):
                return Path(link).parents[1]
    return None


@contextlib.contextmanager
def paused_copy(tree, destination, *options):
    """Yield `seekscope copy` while its copier is stopped, just after the checks.

    Freezing the destination holds the copier at its first mkdir, whose mode is 0700.
    """
    top = next(parent for parent in destination.parents if parent.is_mount())
    command = [*SEEKSCOPE, "copy", tree, destination, *options]
    shell("fsfreeze --freeze .", top)
    try:
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        copier = wait_for(lambda: copier_of(tree))
        wait_for(lambda: (copier / "syscall").read_text().split()[3:4] == [hex(0o700)])
        os.kill(int(copier.name), signal.SIGSTOP)
    finally:
        shell("fsfreeze --unfreeze .", top)
    try:
        wait_for(lambda: "(stopped)" in (copier / "status").read_text())
        yield process
    finally:
        os.kill(int(copier.name), signal.SIGCONT)
        process.message = process.communicate()[1]
        wait_for(lambda: not copier_of(tree))


@pytest.mark.parametrize(
    ("script", "phrase"),
    [
        ('f=t/sub/file; time=$(stat -c %y $f); echo y 1<>$f; touch -d "$time" $f', "file changed"),
        ("mv t/sub t/moved; ln -s moved t/sub", "t changed during the copy"),
        ("mkdir new", "new already exists"),
    ],
)
def test_a_change_during_the_copy_fails_it(home, script, phrase):
    shell("mkdir t/locked; touch t/locked/file; chattr -R +i t/locked", home)
    with paused_copy(home / "t", home / "new") as process:
        shell(script, home)
    assert (process.returncode, phrase in process.message) == (2, True), process.message
    assert set(os.listdir(home)) <= {"t", "new"}
    assert not list(home.glob("new/*"))


def test_a_link_in_place_of_the_unfinished_copy_is_not_followed(home):
    with paused_copy(home / "t", home / "new") as process:
        shell("name=$(echo seekscope-partial-*); rmdir $name; mkdir other; ln -s other $name", home)
    assert process.returncode == 2
    assert os.listdir(home / "other") == []


def test_a_disk_that_fills_up_leaves_nothing_behind(home):
    (home / "t/large").write_bytes(b"x" * 5 * MIB)
    with scratch_filesystem("ext4", 32 * MIB) as scratch:
        with paused_copy(home / "t", scratch.path / "a/b") as process:
            shell("cat /dev/zero >filler 2>/dev/null || truncate -s -1M filler", scratch.path)
        assert process.returncode == 2
        assert "t/large: No space left" in process.message
        assert sorted(os.listdir(scratch.path)) == ["filler", "lost+found"]


def test_a_destination_that_would_lose_something_fails(cli, home, tmp_path):
    with mounted("-t", "tmpfs", "-o", "size=8m", "none", tmp_path):
        shell("chattr +T t/sub", home)
        cli("copy", home / "t", tmp_path / "new").assert_refused(f"chattr flags of {home}/t/sub")
        assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    ("name", "options"), [("INT", []), ("TERM", []), ("KILL", []), ("INT", ["--host", "one"])]
)
def test_an_interrupted_copy_is_removed(home, server, monkeypatch, name, options):
    monkeypatch.setenv("SEEKSCOPE_SSH", server)
    number = signal.Signals[f"SIG{name}"]
    with paused_copy(home / "t", home / "a/b", *options) as process:
        (partial,) = home.glob("seekscope-partial-*")
        assert partial.stat().st_mode & 0o777 == 0o700
        with open(copier_of(home / "t") / "fd/1", "wb") as pipe:
            process.send_signal(number)  # On a host, this cuts the connection.
            assert select.select([pipe], [], [], 60)[0]  # Its reader has gone.
    assert process.returncode in (128 + number, -signal.SIGKILL)
    assert os.listdir(home) == ["t"]


def test_on_a_host_through_sudo(cli, home, server, monkeypatch):
    monkeypatch.setenv("SEEKSCOPE_SSH", server)
    with awkward_tree(home / os.fsdecode(b"\xff 'tree")) as tree:
        outcome = cli("copy", tree, home / "new", "--host", "tester@one")
        assert "as root on tester@one" in outcome.out, outcome.err
        assert_same(home / "new", snapshot(tree))
    cli("copy", home / "t", home / "new", "--host", "one").assert_refused("one: ", "exists")
    cli("copy", home / "t", home / "other", "--host", "down").assert_refused("connection to down")


def test_a_terminal_gets_a_progress_bar(home):
    terminal, stderr = pty.openpty()
    command = [*SEEKSCOPE, "copy", home / "t", home / "new"]
    subprocess.run(command, stderr=stderr, env=os.environ | {"TERM": "xterm"}, check=True)
    assert b"Copying (KiB)" in os.read(terminal, 4096)
    os.close(terminal)
    os.close(stderr)
