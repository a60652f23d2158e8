# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Small made-up layouts whose figures can be worked out by hand, and trees of awkward entries."""

import functools
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import seekscope
from seekscope.analyses.assessment import Assessment
from seekscope.capture.manifest import Disk, FileSystemInfo, Geometry, Manifest, Segment
from seekscope.capture.reader import Capture
from seekscope.capture.schema import frame
from seekscope.capture.tree import Tree
from tests.support.needs import need_tools

BLOCK = 4096
GROUP = 1 << 27
PARTITION = 1 << 45  # Far enough to break 32-bit sector arithmetic.
ODD_NAMES = [
    b"\xff\xfe", b"new\nline", b"tab\there", b"\x1b[31m", b"[red]", b"<b>", b"=1+1", b"-rf",
    b"back\\slash", b"n" * 255, "é".encode()[:1], b"it's \"quoted\"",
]  # fmt: skip
NOBODY = 65534


def rows(table, records):
    columns = dict.fromkeys(key for record in records for key in record)
    return frame(table, {key: [record.get(key) for record in records] for key in columns})


def made_up(entries, **tables):
    """`entries` are (path, inode number, [(block, blocks)...], more columns), depth first.

    A path that ends in / is a directory. Each group has 100 inodes, in a table at its start.
    """
    files, extents, ids = [], [], {}
    for path, ino, runs, *more in entries:
        more = dict(*more)
        parent, _, name = path.rstrip("/").rpartition("/")
        ids[path.rstrip("/")] = file = len(files)
        kind, logical = "dir" if path.endswith("/") else "file", 0
        for block, blocks, *flags in runs:
            extents.append({
                "file": file, "role": "dir" if kind == "dir" else "data", "logical": logical,
                "offset": block * BLOCK, "length": blocks * BLOCK, "flags": int(sum(flags)),
            })  # fmt: skip
            logical += blocks * BLOCK
        files.append({
            "parent": ids[parent] if file else None, "name": os.fsencode(name), "kind": kind,
            "depth": path.rstrip("/").count("/"), "ino": ino, "size": logical, "flags": 0,
            "group": ino // 100, "inode_offset": ino // 100 * GROUP + ino % 100 * 256, **more,
        })  # fmt: skip
    filesystem = FileSystemInfo(
        type="ext4",
        size=4 * GROUP,
        block_bytes=BLOCK,
        geometry=Geometry(groups=4, group_bytes=GROUP, inodes_per_group=100),
        segments=[Segment(offset=0, length=4 * GROUP, disk=0, disk_offset=PARTITION)],
    )
    disks = [Disk(name="sda", size=2 * PARTITION)]
    manifest = Manifest(source="scan", filesystem=filesystem, disks=disks)
    tables |= {"files": files, "extents": extents}
    made = {table: rows(table, records) for table, records in tables.items() if records}
    return Assessment(Capture.from_tables(manifest, made))


def paths_of(capture):
    files = capture.table("files")
    paths = Tree(files)
    return [paths.path(row) for row in range(files.height)]


def awkward_tree(top):
    """Every kind of entry and of name."""
    (top / "empty").mkdir(parents=True)
    (top / "locked/inner").mkdir(parents=True)
    (top / "locked/inner/data").write_bytes(b"d" * 10_000)
    (top / "zero").touch()
    os.link(top / "locked/inner/data", top / "hard")
    os.symlink("loop", top / "loop")
    os.symlink("/", top / "escape")
    os.symlink("x" * 200, top / "long")
    os.mkfifo(top / "fifo")
    for name in ODD_NAMES:
        (top / os.fsdecode(name)).mkdir()
        (top / os.fsdecode(name) / os.fsdecode(name)).write_bytes(name)
    os.utime(top / "locked/inner", (1e9, 1e9))
    (top / "locked").chmod(0o550)
    return top


def as_nobody(*arguments):
    """Run seekscope as an ordinary user."""
    command = [*_nobodys_python(), "-m", "seekscope", *arguments]
    return subprocess.run(command, capture_output=True, cwd="/")


@functools.cache
def _nobodys_python():
    need_tools("setpriv")
    user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "env"]
    user.append(f"PYTHONPATH={Path(seekscope.__file__).parents[1]}:{sysconfig.get_path('purelib')}")
    # Root's own interpreter may lie in its home directory.
    for python in (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"):
        check = [*user, python, "-c", "import msgspec, seekscope"]
        if subprocess.run(check, capture_output=True, cwd="/").returncode == 0:
            return [*user, python]
    pytest.skip("needs a checkout and an interpreter that other users can read")
