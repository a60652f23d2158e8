# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Labels and blame, on made-up recordings."""

import pytest

from seekscope.analyses import attribution as labels
from seekscope.analyses.assessment import Assessment
from seekscope.analyses.attribution import analyse_labels
from seekscope.analyses.blame import analyse_blame
from seekscope.capture import writer
from seekscope.capture.reader import open_capture
from seekscope.capture.schema import IoFlag
from seekscope.report.report import show_report
from tests.support.layouts import BLOCK, PARTITION, made_up

TREE = [
    ("/", 2, [(10, 1)]),
    ("/src/", 3, [(1000, 1)]),
    ("/src/main.c", 4, [(2000, 4)]),
    ("/log", 5, [(3000, 2)]),
]


def request(time, block, **more):
    sector = (PARTITION + block * BLOCK) // 512
    return {"time": time, "disk": 0, "sector": sector, "sectors": 8, "op": "read", **more}


def blocks(time, ino, block, count=1, event="blocks", comm=b"kworker/u4:0"):
    place = {"offset": block * BLOCK, "length": count * BLOCK}
    return {"time": time, "event": event, "ino": ino, "role": "data", "comm": comm, **place}


def created(time, ino, name, comm, parent=2):
    return {
        "time": time,
        "event": "inode",
        "ino": ino,
        "parent": parent,
        "name": name,
        "comm": comm,
    }


def named(assessment):
    labeller = assessment.of(analyse_labels)
    rows = labeller.label(assessment.capture.table("io")).select("file", "label").rows()
    return [label if file is None else labeller.path(file) for file, label in rows]


def test_every_kind_of_place_gets_its_label():
    io = [
        request(1, 2003),
        request(2, 2004),
        request(3, 1000),
        request(4, 0),
        request(5, 50),
        request(6, 60, comm=b"jbd2/sda1-8"),
        request(7, 60, flags=int(IoFlag.METADATA)),
        request(8, -1),
    ]
    regions = [{"offset": 50 * BLOCK, "length": BLOCK, "label": "block bitmap"}]
    assessment = made_up(TREE, io=[*io, request(9, 0, op="flush", sectors=0)], regions=regions)
    assert named(assessment)[:-1] == [
        b"src/main.c", "unknown", b"src", "inodes", "block bitmap", "journal", "other metadata",
        "other file systems",
    ]  # fmt: skip
    blame = assessment.of(analyse_blame)
    assert (blame.requests, blame.unknown_share) == (7, 1 / 7)
    assert [(share.name, share.requests) for share in blame.directories] == [("src", 2)]


REUSE = [
    blocks(10, 9, 3000, event="free_blocks"),
    created(20, 5, b"temp", b"cc", parent=3),
    blocks(21, 5, 2999, 3),
    blocks(30, 5, 2999, 3, event="free_blocks"),
    {"time": 31, "event": "free_inode", "ino": 5},
    created(40, 5, b"log.new", b"syslogd"),
    blocks(41, 5, 3000, 2),
]
REUSE_IO = [request(5, 3000), request(6, 3001), request(25, 3001), request(45, 3000)]


def test_reused_blocks_and_inode_numbers_go_to_their_holder_at_the_time():
    assessment = made_up(TREE, io=REUSE_IO, allocs=REUSE)
    assert named(assessment) == [b"<inode 9>", "unknown", b"src/temp", b"log"]
    blame = assessment.of(analyse_blame)
    assert {share.name: share.placed_by for share in blame.files} == {
        "<inode 9>": None,
        "src/temp": "cc",
        "log": "syslogd",
    }
    assert {share.name for share in blame.placers} == {"cc", "syslogd"}


def test_the_size_of_parts_changes_nothing(tmp_path, monkeypatch):
    assessment = made_up(TREE, io=REUSE_IO, allocs=REUSE)
    monkeypatch.setattr(writer, "PART_ROWS", 2)
    writer.save_capture(assessment.capture, tmp_path / "a.seek")
    with open_capture(tmp_path / "a.seek") as capture:
        assert Assessment(capture).of(analyse_blame) == assessment.of(analyse_blame)
        monkeypatch.setattr(labels, "_MAX_EVENTS", 4)
        limited = Assessment(capture)
        assert named(limited)[-1] == "unknown"
        assert limited.of(analyse_blame).named_seconds == pytest.approx(30e-9)


def test_without_a_scan_names_come_from_the_tracer(capsys):
    names = [
        {"time": 1, "parent": 2, "name": b"etc", "ino": 7},
        {"time": 2, "parent": 7, "name": b"[red]\x1b", "ino": 8},
        {"time": 3, "parent": 7, "name": b"..", "ino": 2},
    ]
    assessment = made_up([], io=[request(5, 77, ino=8), request(6, 99, ino=0)], names=names)
    assert named(assessment) == [b"<inode 2>/etc/[red]\x1b", "unknown"]
    show_report(assessment, details=True)
    assert r"<inode 2>/etc/[red]\x1b" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("mount_point", "recorded", "paths"),
    [
        ("/srv", "/srv", [b".", b"etc", b"etc/passwd"]),
        ("/srv", "/srv/etc", [b"/srv", b".", b"passwd"]),
        ("/", "/", [b".", b"etc", b"etc/passwd"]),
        ("/", "/home", [b"/", b"/etc", b"/etc/passwd"]),
    ],
)
def test_without_a_scan_the_root_directory_is_the_mount_point(mount_point, recorded, paths):
    names = [
        {"time": 1, "parent": 2, "name": b"etc", "ino": 7},
        {"time": 2, "parent": 7, "name": b"passwd", "ino": 8},
    ]
    assessment = made_up([], io=[request(5, 77, ino=ino) for ino in (2, 7, 8)], names=names)
    assessment.manifest.filesystem.mount_point, assessment.manifest.path = mount_point, recorded
    assert named(assessment) == paths


def test_no_blame_where_addresses_cannot_be_matched(capsys):
    assessment = made_up(TREE, io=[request(1, 2000)])
    assessment.manifest.filesystem.type = "btrfs"
    assessment.manifest.filesystem.segments = []
    assert assessment.of(analyse_blame) is None
    show_report(assessment, details=True)
    assert "where btrfs's chunks lie" in " ".join(capsys.readouterr().out.split())
