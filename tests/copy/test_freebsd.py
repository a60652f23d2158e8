# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`seekscope copy` on a FreeBSD machine, on memory disks."""

import contextlib
import os
import time

import pytest

from seekscope.base.errors import SeekscopeError
from seekscope.base.programs import Program
from seekscope.copy.copier import copy_tree
from tests.support.freebsd import host, on_machine

pytestmark = pytest.mark.freebsd

NEW_DISK = """
    top=$(mktemp -d /tmp/copy.XXXXXX) disk=$(mdconfig -t swap -s 64m)
    newfs -Un /dev/$disk >/dev/null && mount -o "$1" /dev/$disk $top && echo $top $disk
    mkdir -p $top/t/sub && echo text >$top/t/sub/file
"""
RELEASE = """
    mount -p | awk -v below="$1/" 'index($2, below) == 1 { print $2 }' | xargs -n 1 umount -f
    umount -f "$1"; rmdir "$1"; mdconfig -du "$2"
"""
FILL = r"""
    cd t; mkdir empty mount; echo older >sub/older
    for name in "$(printf 'new\nline')" "$(printf '\377\376')" ' a"b\c *' -rf setuid; do
        echo "$name" >"./$name"
    done
    head -c 1000003 /dev/random >large; ln large sub/link; head -c 200000 /dev/zero >zeros
    echo island | dd of=sparse bs=1m seek=200 status=none; truncate -s 300m sparse hole
    ln -s sub symlink; ln -s "$(printf '/absent\377')" dangling; mkfifo fifo
    chown -h 1234:5678 . setuid sub dangling; chmod 6755 setuid; chmod 3775 sub; chmod 751 .
    for name in . large sub dangling; do
        setextattr -h user note "of $name" $name; setextattr -h system secret x $name
    done
    eval "$1"
    touch -hd 2001-02-03T04:05:06.123456789 . sub large dangling
    chflags schg large; chflags uappnd,nodump zeros; chflags uchg empty; chflags hidden setuid
    cd ..; eval "$2"
"""
# By mount option: ACLs for the tree, and one on its parent that must not be inherited.
ACLS = {
    "acls": (
        "mknod device c 1 3\n"  # UFS has no devices where it has NFSv4 ACLs.
        "setfacl -m u:4321:r-x . sub zeros fifo setuid; setfacl -dm u::rwx,g::rx,o::,u:87:rx sub",
        "setfacl -dm u::rwx,g::rx,o::,u:99:rwx .",
    ),
    "nfsv4acls": (
        "setfacl -a0 u:4321:rx::allow . zeros setuid; setfacl -a0 u:87:rx:fd:allow sub",
        "setfacl -a0 u:99:rwx:fd:allow .",
    ),
}
SNAPSHOT = """
    cd "$1" && find -s . -exec sh -c 'for f; do
        stat -f "%N %Sp %u %g %Fm %Sf %l %Y" "$f"
        [ -L "$f" ] || getfacl -nq "$f"
        [ ! -c "$f" ] || { stat -f %r "$f"; continue; }
        for space in user system; do
            for name in $(lsextattr -hq $space "$f"); do
                case $name in *.acl*) ;; *) echo $name; getextattr -hqx $space $name "$f" ;; esac
            done
        done
        [ ! -f "$f" ] || { stat -f "%z %b" "$f"; md5 <"$f"; }
    done' sh {} +
"""


@contextlib.contextmanager
def memory_disk(options="acls"):
    """Yield the mount point of a new UFS that holds the small tree "t"."""
    top, disk = on_machine(NEW_DISK, options).decode().split()
    try:
        yield top
    finally:
        on_machine(RELEASE, top, disk)


@pytest.fixture
def top():
    with memory_disk() as top:
        yield top


def shell(top, script, *arguments):
    return os.fsdecode(on_machine(f"set -e; cd {top}\n{script}", *arguments))


def leftovers(top):
    return shell(top, f"ls; mount -t nullfs | grep '^{top}/t on /tmp/seekscope' || :").split()


@pytest.mark.parametrize(("acls", "destination"), [("acls", "t.new"), ("nfsv4acls", "t.deep/d/d")])
def test_everything_survives(cli, acls, destination):
    with memory_disk(acls) as top:
        shell(top, FILL, *ACLS[acls])
        before = shell(top, SNAPSHOT, "t").splitlines()
        shell(top, "mount -t tmpfs none t/mount; echo other >t/mount/file")

        outcome = cli("copy", f"{top}/t", f"{top}/{destination}", "--host", host())

        assert outcome.err.startswith(f"{top}/t/mount is another mount"), outcome.err
        assert f"Copied {15 + (acls == 'acls')} files and 4 directories" in outcome.out
        assert leftovers(top) == ["t", destination.split("/")[0]]
        shell(top, "umount t/mount")
        (commands,) = [line for line in outcome.out.splitlines() if line.startswith("    ")]
        inode = shell(top, f"stat -f %i {destination}")
        assert shell(top, f"{commands}; stat -Lf %i t") == inode
        for tree in ("t", "t.old"):
            assert shell(top, SNAPSHOT, tree).splitlines() == before


@pytest.mark.parametrize(
    ("setup", "tree", "destination", "phrase"),
    [
        (":", "t/sub/file", "new", "cannot open the directory"),
        ("ln -s absent new", "t", "new", "already exists"),
        ("ln -s t/sub link", "t", "link/a/b", "inside the tree"),
        ("mkdir alias; mount -t nullfs t/sub alias", "t", "alias/new", "inside the tree"),
        ("timeout 2 nc -lU t/socket || :", "t", "new", "t/socket is a socket"),
        ("chflags uchg t", "t", "new", "forbid renaming"),
        ("head -c 35000000 /dev/zero >t/large", "t", "new", "MiB is free"),
        ("cd t; for i in $(seq 6); do n=$(printf %0200d 0); mkdir $n; cd -P $n; done 2>&1 || :",
         "t", "new", "too long"),
    ],
)  # fmt: skip
def test_refusals_write_nothing(cli, top, setup, tree, destination, phrase):
    shell(top, setup)
    before = shell(top, "stat -f %Fc ."), leftovers(top)
    cli("copy", f"{top}/{tree}", f"{top}/{destination}", "--host", host()).assert_refused(phrase)
    assert (shell(top, "stat -f %Fc ."), leftovers(top)) == before


@pytest.mark.parametrize("path", ["t/sub/file", "jail/file"])
def test_a_writer_is_named(cli, top, path):
    shell(top, "mkdir jail; mount -t nullfs t/sub jail")
    with Program(["sh", "-c", f"exec 3>>{top}/{path}; echo $$; exec cat"], host()) as writer:
        pid = int(writer.stdout.readline())
        outcome = cli("copy", f"{top}/t", f"{top}/new", "--host", host())
    outcome.assert_refused(f"process {pid} (cat) has {top}/t/sub/file open")


def copy_and_meanwhile(top, act):
    waiting = [act]
    shell(top, "cd t; seq 2003 | xargs touch; head -c 20000000 /dev/random >large; chflags schg 1")
    copy_tree(f"{top}/t", f"{top}/a/b", host(), lambda *_: waiting and waiting.pop()())


def test_a_change_during_the_copy_fails_it(top):
    with pytest.raises(SeekscopeError, match="t/sub/file changed during the copy"):
        copy_and_meanwhile(top, lambda: shell(top, "echo more >>t/sub/file"))
    assert leftovers(top) == ["t"]


def test_a_destination_that_would_lose_an_acl_fails(cli, top):
    shell(top, "setfacl -m u:4321:r-x t/sub/file; mkdir other; mount -t tmpfs none other")
    cli("copy", f"{top}/t", f"{top}/other/new", "--host", host()).assert_refused("cannot copy")
    assert shell(top, "ls other") == ""


def test_a_cut_connection_leaves_nothing(top):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        copy_and_meanwhile(top, interrupt)
    deadline = time.monotonic() + 120
    while (names := leftovers(top)) != ["t"]:
        assert "a" not in names
        assert time.monotonic() < deadline, names
