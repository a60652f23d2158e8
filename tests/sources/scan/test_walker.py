# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The walker, on whatever file system holds the temporary directory."""

import functools
import os
import random
import subprocess
import time

import pytest

from seekscope.base.errors import SeekscopeError
from seekscope.base.limits import MAX_DEPTH
from seekscope.capture.schema import FileFlag
from seekscope.portable.scanner.mapper import Mapper
from seekscope.portable.scanner.walker import Walker
from seekscope.portable.scanner.wire import Tag
from seekscope.portable.scanner.workers import run_tasks
from seekscope.sources.scan import scan
from seekscope.sources.scan.program import ScanOptions, read_output, run_scanner
from seekscope.sources.scan.scan import list_tree
from seekscope.sources.scan.tree import build_tree
from tests.support.layouts import awkward_tree, paths_of


def find(top):
    found = subprocess.check_output(["find", ".", "-print0"], cwd=top).split(b"\0")[:-1]
    return [path.removeprefix(b"./") for path in found]


def test_rows_are_in_the_order_of_find(tmp_path):
    draw, directories = random.Random(0), [awkward_tree(tmp_path / "top")]
    # Enough to start workers.
    for number in range(900):
        directories.append(draw.choice(directories[:4]) / f"d{number}")
        directories[-1].mkdir()
    for number in range(900):
        (draw.choice(directories) / f"f{number}").touch()
    for number in range(8200):  # Too many for one batch.
        os.link(directories[0] / "zero", directories[5] / str(number))
    capture = list_tree(directories[0]).capture
    paths, files = paths_of(capture), capture.table("files")
    assert paths == find(directories[0])
    statuses = [os.lstat(directories[0] / os.fsdecode(path)) for path in paths]
    assert files["ino"].to_list() == [status.st_ino for status in statuses]
    assert files["depth"].to_list()[1:] == [path.count(b"/") + 1 for path in paths[1:]]
    assert (files["flags"] & int(FileFlag.LINK) != 0).sum() == 8201
    assert dict(files["kind"].value_counts().rows())["other"] == 1


def test_no_atime_changes(tmp_path):
    top = awkward_tree(tmp_path / "top")
    entries = [top / os.fsdecode(path) for path in find(top)]
    for entry in entries:
        os.utime(entry, (1e9, 2e9), follow_symlinks=False)
    list_tree(top)
    assert {entry.lstat().st_atime for entry in entries} == {1e9}


def deepen(top, levels, name):
    fd = os.open(top, os.O_RDONLY)
    for _ in range(levels):
        os.mkdir(name, dir_fd=fd)
        inner = os.open(name, os.O_RDONLY, dir_fd=fd)
        os.close(fd)
        fd = inner
    os.close(os.open("leaf", os.O_CREAT, dir_fd=fd))
    os.close(fd)


def test_paths_may_be_longer_than_the_kernel_takes(tmp_path):
    deepen(tmp_path, 40, "n" * 255)
    capture = list_tree(tmp_path).capture
    assert paths_of(capture)[-1] == (b"n" * 255 + b"/") * 40 + b"leaf"
    assert capture.manifest.skipped == {}


@pytest.mark.extended
def test_depth_has_a_limit(tmp_path):
    deepen(tmp_path, MAX_DEPTH + 1, "d")
    try:
        assert list_tree(tmp_path / "d").capture.table("files")["depth"][-2] == MAX_DEPTH
        with pytest.raises(SeekscopeError, match="deeper than the limit of 4,096"):
            list_tree(tmp_path)
    finally:
        subprocess.run(["rm", "-rf", tmp_path / "d"], check=True)


def test_entries_that_change_under_the_scan_are_counted_and_never_followed(tmp_path):
    top, outside = tmp_path / "top", tmp_path / "outside"
    for directory in (top / "swapped", top / "gone", outside):
        directory.mkdir(parents=True)
    for file in ("top/removed", "top/piped", "top/stays", "outside/secret"):
        (tmp_path / file).touch()
    root = os.open(top, os.O_RDONLY)
    # At this rate, files wait until the directories are done.
    frames = Walker(Mapper(root), set(), workers=1, rate=20, max_depth=9).frames()
    written = [next(frames) for _ in range(3)]  # The root, its name and its listing.
    (top / "removed").unlink()
    (top / "gone").rmdir()
    (top / "piped").unlink()
    os.mkfifo(top / "piped")
    (top / "swapped").rmdir()
    (top / "swapped").symlink_to(outside)
    (tmp_path / "frames").write_bytes(b"".join([*written, *frames, Tag.END + bytes(8)]))
    os.close(root)
    with open(tmp_path / "frames", "rb") as stream:
        tree = build_tree(read_output(stream, "top", None))
    assert sorted(tree.files["name"]) == [b"", b"piped", b"stays"]
    assert tree.skipped == {"files that vanished": 3}


def test_a_tree_whose_files_give_no_extents_is_not_scored(tmp_path, monkeypatch):
    (tmp_path / "file").write_bytes(b"x")
    monkeypatch.setattr(scan, "run_scanner", functools.partial(run_scanner, mapped=False))
    with pytest.raises(SeekscopeError, match="has no disk layout"):
        scan.scan_tree(tmp_path)


def test_the_rate_limit_holds_and_progress_ends_at_the_total(tmp_path):
    for number in range(29):
        (tmp_path / str(number)).touch()
    seen, began = [], time.monotonic()
    run_scanner(tmp_path, ScanOptions(rate=60, idle=True, space=False), lambda *at: seen.append(at))
    assert time.monotonic() - began >= 0.5  # A loaded machine only makes it longer.
    assert seen[-1] == (30, 30)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_dead_worker_is_an_error():
    with pytest.raises(OSError, match="worker process died"):
        list(run_tasks(lambda number: os._exit(1) if number == 5 else number, 9, 2))
